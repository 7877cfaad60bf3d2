"""Cloud DNS. A record takes no labels, so a TXT record carries its mark. The two come and go in one change."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kubewright.digests import digest
from kubewright.errors import KubewrightError
from kubewright.providers.dns import base
from kubewright.providers.dns.base import Change, Json, RecordSet, SpreadsInAMinute, mark_in, plain, value_of
from kubewright.providers.google.account import Account
from kubewright.spec.cloud_keys import Provider
from kubewright.spec.secrets import SecretReader

_POLLS = 150


class CloudDns(SpreadsInAMinute):
    def __init__(self, domain: str, settings: Provider, reader: SecretReader) -> None:
        self._domain = domain
        self._project = settings.project
        self._account = Account(settings, reader)

    async def zones(self) -> list[str]:
        zones = await self._account.all("dns", "managedZones", "managedZones")
        return [f"{self._project}/{x['name']}" for x in zones if plain(x["dnsName"]) == self._domain]

    async def records(self, zone: str) -> list[RecordSet]:
        found = {}
        for item in await self._account.all("dns", f"{_path(zone)}/rrsets", "rrsets"):
            name = plain(item["name"])
            kind = item["type"]
            values = frozenset(value_of(kind, value) for value in item.get("rrdatas", ()))
            found[name, kind] = RecordSet(name, kind, item.get("ttl", 0), values, raw=[item])
        for marker in [x for x in found.values() if x.type == "TXT" and len(x.values) == 1]:
            match min(marker.values).strip('"').split(","):
                case [text, kind, name] if (mark := mark_in(text)) and marker.name == self._marker_name(name, kind):
                    # If the record was deleted by hand, its marker is still to be removed or used again.
                    marked = found.get((name, kind)) or RecordSet(name, kind, 0, frozenset(), raw=[])
                    found[name, kind] = replace(marked, mark=mark, raw=marked.raw + found.pop((marker.name, "TXT")).raw)
        return list(found.values())

    async def change(self, zone: str, changes: Sequence[Change]) -> None:
        body = {
            "deletions": [item for old, _ in changes if old for item in old.raw],
            "additions": [item for _, new in changes if new for item in self._written(new)],
        }
        answer = await self._account.request("POST", "dns", f"{_path(zone)}/changes", {}, body)
        for _ in range(_POLLS):
            if answer is None or answer["status"] == "done":
                break
            await base.pause(2)
            answer = await self._account.get("dns", f"{_path(zone)}/changes/{answer['id']}")
        if answer is None or answer["status"] != "done":
            raise KubewrightError(f"Cloud DNS did not change {self._domain}.", fix="Run the command again.")

    def _written(self, item: RecordSet) -> Iterator[Json]:
        values = [value + "." * (item.type == "CNAME") for value in sorted(item.values)]
        yield {"name": f"{item.name}.", "type": item.type, "ttl": item.ttl, "rrdatas": values}
        if item.mark:
            name = self._marker_name(item.name, item.type)
            text = f'"{item.mark.text},{item.type},{item.name}"'
            yield {"name": f"{name}.", "type": "TXT", "ttl": 300, "rrdatas": [text]}

    def _marker_name(self, name: str, kind: str) -> str:
        """Nothing may stand beside a CNAME, and a name below a wildcard would take a part of it away."""
        return f"_kubewright-{digest(f'{name} {kind}')[:16]}.{self._domain}"


def _path(zone: str) -> str:
    return f"managedZones/{zone.rpartition('/')[2]}"
