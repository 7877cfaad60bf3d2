"""What follows from `dns`: who keeps each name, and where it leads."""

from kubewright.spec.cloud_keys import Provider
from kubewright.spec.dns_keys import Record, Zone, keys_by_name
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import mesh_of, providers_in_use

# The types that can keep a zone, with all that they need to reach it.
ACCESS = {
    "aws": ("region", "profile", "access_key", "secret_key", "account", "endpoint"),
    "azure": ("subscription", "endpoint"),
    "cloudflare": ("token", "endpoint"),
    "google": ("project", "credentials", "endpoint"),
    "hetzner": ("token", "endpoint"),
}


def dns_providers(spec: ClusterSpec) -> list[str]:
    return sorted(name for name, provider in spec.providers.items() if provider.type in ACCESS)


def provider_of_zone(spec: ClusterSpec, zone: Zone) -> str | None:
    able = dns_providers(spec)
    if zone.provider or len(able) == 1:
        return zone.provider or able[0]
    # A cluster that is wholly at AWS has never had to say so, whatever else the file lists.
    return None if any(spec.providers[name].type == "cloudflare" for name in able) else _only_aws(spec)


def zone_providers(spec: ClusterSpec) -> dict[str, Provider]:
    """Those that keep a zone, by their keys."""
    names = {provider_of_zone(spec, zone) for zone in (spec.dns or {}).values()}
    return {name: provider for name, provider in spec.providers.items() if name in names}


def _only_aws(spec: ClusterSpec) -> str | None:
    return None if mesh_of(spec) else next((key for key, x in providers_in_use(spec).items() if x.type == "aws"), None)


def pools_behind(spec: ClusterSpec, record: Record) -> tuple[str, ...]:
    """Those whose nodes it leads to. A cloud's balancer has none."""
    balancer = (spec.balancers or {}).get(record.balancer or "")
    return (balancer.pool or ()) if balancer else (record.pool,) if record.pool else ()


def is_tofus(spec: ClusterSpec, zone: Zone, record: Record) -> bool:
    """Such a record comes and goes with its machine. A balancer pool's must not: clients have no other way in."""
    pools = [spec.pools[x] for x in pools_behind(spec, record) if x in spec.pools]
    aws = _only_aws(spec)
    return bool(aws and provider_of_zone(spec, zone) == aws and all(pool.role != "balancer" for pool in pools))


def tofus_zones(spec: ClusterSpec) -> dict[str, Zone] | None:
    """The part of `dns` that AWS's provider of machines keeps."""
    zones = {
        domain: zone.model_copy(update={"records": records})
        for domain, zone in (spec.dns or {}).items()
        if (records := {key: x for key, x in zone.records.items() if is_tofus(spec, zone, x)})
    }
    return zones or None


def direct_records(spec: ClusterSpec, domain: str) -> dict[str, Record]:
    """All the others of a zone, by each of their whole names."""
    zone = (spec.dns or {})[domain]
    records = {name: zone.records[key] for name, key in sorted(keys_by_name(domain, zone).items())}
    return {name: record for name, record in records.items() if not is_tofus(spec, zone, record)}


def api_names(spec: ClusterSpec) -> list[str]:
    """Those that lead to the API's balancer or to control planes."""
    pools = {name for name, pool in spec.pools.items() if pool.role == "control-plane"}
    if spec.api.balancer:
        pools.update(pools_behind(spec, Record(balancer=spec.api.balancer)))
    return sorted(
        name
        for domain, zone in (spec.dns or {}).items()
        for name, key in keys_by_name(domain, zone).items()
        if pools.intersection(pools_behind(spec, record := zone.records[key]))
        or (record.balancer and record.balancer == spec.api.balancer)
    )
