"""Names and addresses that only one cluster, and in it only one host, may have."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from ipaddress import ip_address

from kubewright.spec.dns_keys import keys_by_name
from kubewright.spec.managed.naming import domain_of, site_of
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import hosts_of, inherit, mesh_of, provider_name, stems_of
from kubewright.spec.problems import KeyPath, shown
from kubewright.spec.values import is_name


@dataclass(frozen=True)
class Claim:
    thing: Hashable
    shown: str
    owner: str
    path: KeyPath


def claims_of(spec: ClusterSpec) -> Iterator[Claim]:
    cluster = spec.name if is_name(spec.name) else "the cluster"
    if is_name(spec.name):
        yield Claim(("cluster", spec.name), f"The name {spec.name}", "another cluster", ("name",))
    # The API's address may be one of the cluster's own hosts; a floating address may not.
    for key, address in (("address", spec.api.address), ("floating_address", spec.api.floating_address)):
        if address and (key == "address" or address != spec.api.address):
            yield Claim(("api", address), address, f"the API of {cluster}", ("api", key))
    if floating := spec.api.floating_address:
        yield Claim((None, floating, None), floating, f"the API of {cluster}", ("api", "floating_address"))
    for name, provider in spec.providers.items():
        for text in (provider.type == "local" and provider.network and provider.network.range) or ():
            yield Claim(("range", text), text, f"the network of {cluster}", ("providers", name, "network", "range"))
    for domain, zone in (spec.dns or {}).items():
        for name, key in keys_by_name(domain, zone).items():
            yield Claim(("dns", name, zone.existing), name, f"a record of {cluster}", ("dns", domain, "records", key))
    # Twice in one cluster is another check's fault.
    yield from {claim.thing: claim for claim in _server_names(spec, cluster)}.values()
    yield from _balancer_names(spec, cluster)
    yield from _managed_names(spec, cluster)
    for path, pool, host in hosts_of(spec):
        ssh = inherit(spec.ssh, pool.ssh, host.ssh)
        own = host.node_address or ()
        owner = f"the host {shown(str(path[-1]))} of {cluster}"
        site = ssh.bastion.address if ssh.bastion else None
        # Hosts behind one forwarding address are told apart by their ports, once each names its own address.
        forwarded = bool(own) and host.address not in own
        thing = (site, host.address.lower(), ssh.port if forwarded else None)
        yield Claim(thing, shown(host.address), owner, (*path, "address"))
        for address in own:
            if address != host.address:
                # In a mesh each provider is a site, whose private addresses another may have too.
                within = provider_name(spec, pool) if mesh_of(spec) and ip_address(address).is_private else site
                yield Claim((within, address, None), address, owner, (*path, "node_address"))


def _server_names(spec: ClusterSpec, cluster: str) -> Iterator[Claim]:
    """A Hetzner project, which the token stands for, has each name once."""
    for name, pool in spec.pools.items():
        provider = spec.providers.get(provider_name(spec, pool) or "")
        if provider is None or provider.type != "hetzner":
            continue
        for path, stem in stems_of(spec, name).items():
            node = (pool.nodes or {}).get(str(path[-1]), pool)
            if node.node_name or pool.node_name:
                where = (*(path if node.node_name else path[:2]), "node_name")
                yield Claim(("server", provider.token, stem), f"The name {stem}-1", f"a node of {cluster}", where)


def _balancer_names(spec: ClusterSpec, cluster: str) -> Iterator[Claim]:
    """An account at AWS has each once in a region."""
    places = frozenset((x.account, x.profile, x.access_key, x.region) for x in spec.providers.values())
    for key, balancer in (spec.balancers or {}).items():
        if name := balancer.name:
            owner = f"the balancer {key} of {cluster}"
            yield Claim(("balancer", places, name), f"The name {name}", owner, ("balancers", key, "name"))


def _managed_names(spec: ClusterSpec, cluster: str) -> Iterator[Claim]:
    """Without Kubestack's naming they are as unique as the cluster's own name."""
    providers = {provider_name(spec, pool) for pool in spec.pools.values()}
    if spec.kubestack and spec.kubernetes.is_managed and providers and providers <= spec.providers.keys():
        site = site_of(spec)
        domain = domain_of(spec)
        thing = domain or (site.service, site.provider.account, site.provider.profile, *site.place.values())
        yield Claim(("managed", thing), f"The name {site.name}", cluster, ("kubestack",))
