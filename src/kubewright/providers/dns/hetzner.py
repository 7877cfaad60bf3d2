"""The zones of a Hetzner project. The mark is in a record set's labels."""

from collections.abc import Sequence

from kubewright.providers.base import CLUSTER_LABEL, ID_LABEL
from kubewright.providers.dns.base import Change, Json, Mark, RecordSet, SpreadsInAMinute, relative, value_of
from kubewright.providers.hetzner.api import Api
from kubewright.providers.hetzner.waiting import Waiter
from kubewright.spec.cloud_keys import Provider
from kubewright.spec.dns_keys import full_name
from kubewright.spec.secrets import SecretReader

_LEAST_TTL = 60


class HetznerDns(SpreadsInAMinute):
    def __init__(self, domain: str, settings: Provider, reader: SecretReader) -> None:
        self._domain = domain
        self._api = Api(settings, reader)
        self._waiter = Waiter(self._api)

    async def zones(self) -> list[str]:
        return [str(zone["id"]) for zone in await self._api.listing("zones", name=self._domain)]

    async def records(self, zone: str) -> list[RecordSet]:
        return list(map(self._read, await self._api.listing(f"zones/{zone}/rrsets")))

    async def change(self, zone: str, changes: Sequence[Change]) -> None:
        sets = f"/zones/{zone}/rrsets"
        for old, new in changes:
            path = f"{sets}/{relative(old.name, self._domain)}/{old.type}" if old else sets
            if new is None:
                await self._ask("DELETE", path)
            elif old is None:
                labels = {CLUSTER_LABEL: new.mark.cluster, ID_LABEL: new.mark.cluster_id} if new.mark else {}
                body = {"name": relative(new.name, self._domain), "type": new.type, "ttl": max(new.ttl, _LEAST_TTL)}
                await self._ask("POST", path, body | {"labels": labels, "records": _records(new)})
            else:
                if new.values != old.values:
                    await self._ask("POST", f"{path}/actions/set_records", {"records": _records(new)})
                if new.ttl != old.ttl:
                    await self._ask("POST", f"{path}/actions/change_ttl", {"ttl": new.ttl})

    async def _ask(self, method: str, path: str, body: Json | None = None) -> None:
        await self._waiter.finish(await self._api.request(method, path, body))

    def _read(self, item: Json) -> RecordSet:
        labels = item["labels"]
        values = frozenset(value_of(item["type"], x["value"]) for x in item["records"])
        mark = Mark(labels[CLUSTER_LABEL], labels[ID_LABEL]) if {CLUSTER_LABEL, ID_LABEL} <= labels.keys() else None
        return RecordSet(full_name(item["name"], self._domain), item["type"], item["ttl"] or 0, values, mark, item)


def _records(item: RecordSet) -> list[Json]:
    """Those that stay keep their comments."""
    known = {record["value"]: record for record in (item.raw["records"] if item.raw else ())}
    return [known.get(x) or {"value": x + "." * (item.type == "CNAME")} for x in sorted(item.values)]
