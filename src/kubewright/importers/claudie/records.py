"""A balancer's name in DNS."""

from dataclasses import dataclass

from kubewright.importers.claudie.accounts import Account
from kubewright.importers.claudie.fleet import Fleet
from kubewright.importers.claudie.table import OTHER_CLOUD
from kubewright.importers.settings import Settings
from kubewright.importers.source import Document
from kubewright.importers.tables import not_supported, out_of_scope
from kubewright.spec.dns_keys import full_name

_TTL = 300
_IN_USE = (
    "apply refuses a DNS name that Claudie's cluster still has. Give the records other names until you have moved,"
    " and api.address with them."
)


@dataclass(frozen=True)
class Record:
    account: Account
    zone: str
    name: str
    balancer: str
    others: list[str]

    @property
    def whole_name(self) -> str:
        return full_name(self.name, self.zone)


def record_of(balancer: Settings, key: str, fleet: Fleet) -> Record | None:
    dns = balancer.section("dns")
    account = fleet.manifest.accounts.get(dns.text("provider", ""))
    zone = dns.text("dnsZone", "").lower().strip(".")
    name = _relative(dns.text("hostname", key), zone)
    yourself = f"Keep the record {name} yourself, with the addresses of `kubewright output balancer-addresses`."
    if not (account and zone):
        dns.as_a_whole(
            not_supported("It needs a dnsZone, and a provider of the manifest. Correct it and import again.")
        )
    elif not account.type:
        fleet.manifest.leave_out(account.settings, OTHER_CLOUD)
        dns.as_a_whole(out_of_scope(f"kubewright keeps no DNS at {account.kind}. {yourself}"))
    elif "." not in zone:
        fleet.manifest.leave_out(account.settings, not_supported("It is left out with its zone."))
        dns.as_a_whole(not_supported(f"{zone} is the zone's name. Write its domain as dnsZone, and import again."))
    else:
        fleet.keep_dns_at(account)
        if dns.has("hostname") or dns.has("alternativeNames"):
            fleet.variables.source.note(_IN_USE)
        others = dict.fromkeys(_relative(other, zone) for other in dns.texts("alternativeNames", []))
        return Record(account, zone, name, key, [other for other in others if other != name])
    return None


def zones_of(records: list[Record], fleet: Fleet) -> Document:
    zones: Document = {}
    for record in records:
        zone = zones.setdefault(record.zone, {"provider": fleet.provider_of(record.account), "records": {}})
        zone["records"][record.name] = {"balancer": record.balancer, "ttl": _TTL, "alternative_names": record.others}
    return zones


def _relative(name: str, zone: str) -> str:
    name = name.lower().removesuffix(".")
    return "@" if name == zone else name.removesuffix(f".{zone}")
