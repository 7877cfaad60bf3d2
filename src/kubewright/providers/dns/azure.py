"""Azure DNS. The mark is in a record set's metadata."""

from collections.abc import Sequence

from kubewright.providers.azure.account import Account
from kubewright.providers.dns.base import Change, Json, RecordSet, SpreadsInAMinute, mark_in, plain, relative, value_of
from kubewright.spec.cloud_keys import Provider
from kubewright.spec.dns_keys import full_name
from kubewright.spec.secrets import SecretReader

_VERSION, _KEY = "2018-05-01", "kubewright"
_FIELDS = {
    "A": ("ARecords", "ipv4Address"),
    "AAAA": ("AAAARecords", "ipv6Address"),
    "CNAME": ("CNAMERecord", "cname"),
    "TXT": ("TXTRecords", "value"),
}


class AzureDns(SpreadsInAMinute):
    def __init__(self, domain: str, settings: Provider, reader: SecretReader) -> None:
        self._domain = domain
        self._account = Account(settings, reader)

    async def zones(self) -> list[str]:
        path = f"/subscriptions/{await self._account.subscription()}/providers/Microsoft.Network/dnszones"
        return [x["id"].lower() for x in await self._account.all(path, _VERSION) if plain(x["name"]) == self._domain]

    async def records(self, zone: str) -> list[RecordSet]:
        return list(map(self._read, await self._account.all(f"{zone}/recordsets", _VERSION)))

    async def change(self, zone: str, changes: Sequence[Change]) -> None:
        for old, new in changes:
            item = old or new
            assert item
            path = f"{zone}/{item.type}/{relative(item.name, self._domain)}"
            unless_changed = {"If-Match": old.raw["etag"]} if old else {"If-None-Match": "*"}
            body = {"properties": _written(new)} if new else None
            await self._account.change("PUT" if new else "DELETE", path, _VERSION, body, unless_changed)

    def _read(self, item: Json) -> RecordSet:
        kind = item["type"].rpartition("/")[2]
        said = item["properties"]
        values = frozenset(_value(kind, entry) for entry in _entries(kind, said))
        mark = mark_in((said.get("metadata") or {}).get(_KEY))
        return RecordSet(full_name(plain(item["name"]), self._domain), kind, said.get("TTL", 0), values, mark, item)


def _entries(kind: str, said: Json) -> list[Json]:
    entries = (said.get(_FIELDS[kind][0]) or []) if kind in _FIELDS else []
    return [entries] if isinstance(entries, dict) else entries


def _value(kind: str, entry: Json) -> str:
    value = entry[_FIELDS[kind][1]]
    return " ".join(f'"{piece}"' for piece in value) if kind == "TXT" else value_of(kind, value)


def _written(item: RecordSet) -> Json:
    (listed, key), before = _FIELDS[item.type], item.raw["properties"] if item.raw else {}
    known = {_value(item.type, entry): entry for entry in _entries(item.type, before)}
    entries = [known.get(x) or {key: [x.strip('"')] if item.type == "TXT" else x} for x in sorted(item.values)]
    metadata = (before.get("metadata") or {}) | ({_KEY: item.mark.text} if item.mark else {})
    return {"TTL": item.ttl, "metadata": metadata, listed: entries[0] if item.type == "CNAME" else entries}
