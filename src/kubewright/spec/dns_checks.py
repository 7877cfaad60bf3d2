"""Mistakes in `dns`."""

from collections.abc import Iterator

from kubewright.spec.cloud_keys import Provider
from kubewright.spec.dns_keys import Record, Zone, certified_names, full_name
from kubewright.spec.dns_names import ACCESS, dns_providers, is_tofus, pools_behind, provider_of_zone, zone_providers
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import largest_size_of, providers_in_use
from kubewright.spec.problems import Doubts, Fault, KeyPath, dotted, listed, quoted, suggest
from kubewright.spec.shares import written_share_of

_MOST_ANSWERS, _LONGEST_NAME = 100, 253
_TTLS = {"hetzner": (60, 2**31 - 1), "cloudflare": (60, 86400)}


def leads_to_host(spec: ClusterSpec, record: Record) -> bool:
    """A balancer of AWS has a name, and no lasting address."""
    shares = (written_share_of(spec, name) for name, x in providers_in_use(spec).items() if x.type == "aws")
    return any(record.balancer in (share.balancers or {}) for share in shares)


def dns_faults(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    keeping = zone_providers(spec).keys() - providers_in_use(spec).keys()
    for name, provider in spec.providers.items():
        if provider.type == "cloudflare" or (provider.type in ACCESS and name in keeping):
            yield from _without_pools(("providers", name), provider)
    taken: dict[tuple[str, str | None], KeyPath] = {}
    for domain, zone in (spec.dns or {}).items():
        if not doubts.about("dns", domain, "provider"):
            yield from _provider(spec, ("dns", domain), zone)
        for key, record in zone.records.items():
            path = ("dns", domain, "records", key)
            for name, where in ((key, path), *((x, (*path, "alternative_names")) for x in record.alternative_names)):
                whole = full_name(name, domain)
                in_key = where is path
                if name == domain or name.endswith(f".{domain}"):
                    fix = f"Write {quoted(name.removesuffix(domain).removesuffix('.') or '@')}."
                    yield Fault(where, "The zone's name is added to this.", fix, in_key=in_key)
                elif len(whole) > _LONGEST_NAME:
                    yield Fault(where, "With the zone's name, this is too long.", "Shorten it.", in_key=in_key)
                elif (first := taken.setdefault((whole, zone.existing), where)) is not where:
                    yield Fault(where, f"{dotted(first)} has {whole} already.", "Remove one.", in_key=in_key)
            if not doubts.about(*path, "*"):
                yield from _target(spec, doubts, path, record)
                yield from _limits(spec, path, zone, record)
        if not (zone.records or certified_names(domain, zone) or doubts.about("dns", domain, "*")):
            yield Fault(("dns", domain), "This zone has no names.", "Add records, like {k8s: {balancer: api}}.")


def _without_pools(path: KeyPath, provider: Provider) -> Iterator[Fault]:
    for key, value in provider:
        if value is not None and key not in ("type", *ACCESS[provider.type]):
            yield Fault((*path, key), "This has no effect on a provider that only keeps DNS.", "Remove it.")
    if provider.type == "google" and not provider.project:
        yield Fault(path, "Cloud DNS needs the zone's project.", "Add project: ID.")
    if provider.type == "aws" and bool(provider.access_key) != bool(provider.secret_key):
        yield Fault(path, "access_key and secret_key go together.", "Set both, or neither.")
    if provider.type == "azure" and not (provider.endpoint or "https://").startswith("https://"):
        yield Fault((*path, "endpoint"), "Azure takes only https.", "Correct it.")


def _provider(spec: ClusterSpec, path: KeyPath, zone: Zone) -> Iterator[Fault]:
    name = provider_of_zone(spec, zone)
    able = dns_providers(spec)
    add = "Add one to providers, like names: {type: cloudflare}."
    if name is None and able:
        yield Fault(path, "Several providers could keep this zone.", f"Set provider to one of: {listed(able)}.")
    elif name is None:
        yield Fault(path, "No provider can keep DNS records.", add)
    elif name not in able:
        what = f"{name} cannot keep DNS records." if name in spec.providers else f"There is no provider {quoted(name)}."
        yield Fault((*path, "provider"), what, suggest(name, able) if able else add)


def _target(spec: ClusterSpec, doubts: Doubts, path: KeyPath, record: Record) -> Iterator[Fault]:
    if bool(record.balancer) == bool(record.pool) or (record.node and not record.pool):
        yield Fault(path, "A record leads to one balancer or one pool.", "Write {balancer: NAME} or {pool: NAME}.")
    elif record.balancer:
        if record.balancer not in (spec.balancers or {}) and not doubts.about("balancers", record.balancer):
            fix = suggest(record.balancer, spec.balancers) if spec.balancers else "Add it under balancers."
            yield Fault((*path, "balancer"), f"There is no balancer {quoted(record.balancer)}.", fix)
        elif _is_never_looked_up(spec, record):
            message = "Outside AWS, kubewright looks up a balancer of yours only for the API."
            yield Fault((*path, "balancer"), message, "Keep this record yourself.")
    elif record.pool and not doubts.about("pools", record.pool, "*"):
        if (pool := spec.pools.get(record.pool)) is None:
            yield Fault((*path, "pool"), f"There is no pool {quoted(record.pool)}.", suggest(record.pool, spec.pools))
        elif pool.autoscale:
            yield Fault((*path, "pool"), "A record cannot follow nodes that the autoscaler makes.", "Use a balancer.")
        elif record.node and record.node not in (names := pool.hosts or pool.nodes or {}):
            fix = suggest(record.node, names) if names else "Give the pool nodes, in place of count."
            yield Fault((*path, "node"), f"The pool has no node {quoted(record.node)}.", fix)
        elif not record.node and largest_size_of(pool) >= _MOST_ANSWERS:
            yield Fault((*path, "pool"), f"A name takes fewer than {_MOST_ANSWERS} nodes.", "Use a balancer.")


def _limits(spec: ClusterSpec, path: KeyPath, zone: Zone, record: Record) -> Iterator[Fault]:
    provider = spec.providers.get(provider_of_zone(spec, zone) or "")
    if provider is None:
        return
    if is_tofus(spec, zone, record):
        if not pools_behind(spec, record) and record.ttl != Record().ttl:
            yield Fault((*path, "ttl"), "An alias of a balancer always lives 60 s.", "Remove it.")
        return
    least, most = _TTLS.get(provider.type, (1, 2**31 - 1))
    if not least <= record.ttl <= most:
        yield Fault((*path, "ttl"), f"{provider.type} takes {least} to {most}.", "Choose one of those.")
    if "@" in (path[-1], *record.alternative_names) and provider.type != "cloudflare" and leads_to_host(spec, record):
        message = "A balancer of AWS takes a CNAME, which cannot be at the top of a zone."
        yield Fault(path, message, 'Use a name other than "@", or a balancer pool.')


def _is_never_looked_up(spec: ClusterSpec, record: Record) -> bool:
    balancer = (spec.balancers or {}).get(record.balancer or "")
    is_brought = bool(balancer and balancer.existing)
    return is_brought and record.balancer != spec.api.balancer and not leads_to_host(spec, record)
