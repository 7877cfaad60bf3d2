"""Mistakes in a file for Hetzner that need no look at Hetzner."""

import itertools
from collections.abc import Iterator
from ipaddress import ip_network

from pydantic import TypeAdapter, ValidationError

from kubewright.spec import values
from kubewright.spec.catalogue.cilium import Cilium
from kubewright.spec.cloud_keys import Provider, Server
from kubewright.spec.cloud_values import name_tag
from kubewright.spec.machine_checks import (
    overlap_faults,
    volume_faults,
)
from kubewright.spec.machine_ranges import PRIVATE_RANGES, USUAL_RANGE, given_or_usual_ranges, node_range
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import has_public_address, largest_size_of, mesh_of, servers_of
from kubewright.spec.problems import Doubts, Fault, KeyPath, dotted, quoted

MOST_ATTACHMENTS = 100


def hetzner_faults(spec: ClusterSpec, doubts: Doubts, name: str) -> Iterator[Fault]:
    for check in (_values, _servers, _network):
        yield from check(spec, doubts, name)


def _values(spec: ClusterSpec, doubts: Doubts, name: str) -> Iterator[Fault]:
    """Values that only AWS takes."""
    provider = spec.providers[name]
    yield from _labels(("providers", name, "labels"), provider.labels)
    yield from _labels(("providers", name, "nat", "labels"), provider.nat.labels if provider.nat else None)
    brought = {("providers", name, "network"): provider.network, ("firewall",): spec.firewall}
    for path, item in (brought | {("balancers", key): x for key, x in (spec.balancers or {}).items()}).items():
        if item and isinstance(item.existing, str) and not name_tag(item.existing):
            fix = "Write the number in Hetzner's console, or Name=NAME."
            yield Fault((*path, "existing"), f"{quoted(item.existing)} is not an id.", fix)
    if spec.firewall and spec.firewall.egress == "closed":
        yield Fault(("firewall", "egress"), "Hetzner's firewall cannot close the way out.", "Use restricted.")
    for key, rule in spec.firewall.rules.items() if spec.firewall else ():
        if rule.protocol == "all":
            yield Fault(("firewall", "rules", key, "protocol"), "Hetzner has no rule for all.", "Write one for each.")


def _labels(path: KeyPath, labels: dict[str, str] | None) -> Iterator[Fault]:
    if not labels:
        return
    try:
        TypeAdapter(values.Labels).validate_python(labels)
    except ValidationError as failure:
        for error in failure.errors():
            yield Fault((*path, error["loc"][0]), error["ctx"]["message"], error["ctx"]["fix"])


def _servers(spec: ClusterSpec, doubts: Doubts, name: str) -> Iterator[Fault]:
    provider = spec.providers[name]
    for path, server in servers_of(spec):
        pool = spec.pools[str(path[1])]
        for key, example in (("machine", "cx23"), ("location", "fsn1")):
            if not (getattr(server, key) or doubts.about(*path[:2], key) or doubts.about(*path, key)):
                yield Fault(path, f"A server needs a {key}.", f"Add it, like {key}: {example}.")
        if not has_public_address(provider, server, 4) and not (provider.nat or doubts.about("providers", name, "nat")):
            yield from _without_ipv4(spec, doubts, provider, path, server)
        if server.image == "microos" and spec.kubernetes.distribution == "kubeadm":
            yield Fault((*path, "image"), "kubeadm needs a system that takes packages.", "Use distribution: k3s.")
        yield from volume_faults(spec, path, server)
        if server.floating_ip and not server.volumes and pool.max_surge:
            message = "A node hands its floating address on, so it has to leave first."
            yield Fault((*path[:2], "max_surge"), message, "Remove it.")
        if server.floating_ip and not has_public_address(provider, server, 4):
            yield Fault((*path, "floating_ip"), "This needs a public address beside it.", "Add public_ipv4: true.")
        if len(server.volumes or ()) > 16:
            yield Fault((*path, "volumes"), "A node takes 16 volumes.", "Remove some.")


def has_only_ipv6(provider: Provider, server: Server) -> bool:
    """With no NAT router either, so that kubewright reaches it at that address."""
    public = [has_public_address(provider, server, family) for family in (4, 6)]
    return provider.type == "hetzner" and provider.nat is None and public == [False, True]


def _without_ipv4(
    spec: ClusterSpec, doubts: Doubts, provider: Provider, path: KeyPath, server: Server
) -> Iterator[Fault]:
    install, where, nat = spec.kubernetes.install, (*path, "public_ipv4"), "Give the provider nat: {}"
    if not has_only_ipv6(provider, server):
        yield Fault(where, "These nodes would have no way out, nor kubewright a way in.", f"{nat}.")
    elif provider.network is False:
        yield Fault(where, "With no private network, the nodes talk between their IPv4 addresses.", "Remove it.")
    elif mesh_of(spec) or spec.pools[str(path[1])].autoscale:
        yield Fault(where, "Nodes of a mesh or of an autoscaled pool need a way out by IPv4.", f"{nat}.")
    elif not (install.mirror or install.proxy or install.bundle or doubts.about("kubernetes", "install", "*")):
        fix = f"{nat}, or set mirror, proxy or bundle under kubernetes.install."
        yield Fault(where, "These nodes would have no way out to Kubernetes' downloads, which need IPv4.", fix)
    elif spec.ssh.allow and not any(":" in text for text in spec.ssh.allow):
        yield Fault(("ssh", "allow"), f"{dotted(path)} has only IPv6, so this lets nobody in.", "Add such a range.")


def _network(spec: ClusterSpec, doubts: Doubts, name: str) -> Iterator[Fault]:
    provider, path = spec.providers[name], ("providers", name, "network")
    if any(":" in text for text in spec.network.pods):
        yield Fault(("network", "pods"), "Hetzner's private networks have no IPv6.", "Use an IPv4 range alone.")
    if spec.network.plugin == "routes" and not mesh_of(spec):
        yield Fault(("network", "plugin"), "Hetzner's networks drop packets from pods' addresses.", "Use flannel.")
    if doubts.about(*path):
        return
    if provider.network is False:
        yield from _needing_network(spec, provider, path)
        return
    attached = sum(map(largest_size_of, spec.pools.values())) + len(spec.balancers or ()) + bool(provider.nat)
    if attached > MOST_ATTACHMENTS:
        message = f"A private network takes {MOST_ATTACHMENTS} servers and balancers, and this has {attached}."
        yield Fault(("pools",), message, without_network(spec))
    is_brought = bool(provider.network and provider.network.existing)
    ranges = [ip_network(text) for text in given_or_usual_ranges(provider)]
    whole = ranges[0]
    if (
        len(ranges) > 1
        or whole.prefixlen > 24 + 4 * is_brought
        or not any(_is_in(str(whole), x) for x in PRIVATE_RANGES)
    ):
        yield Fault((*path, "range"), "This must be one private IPv4 range, a /24 or larger.", f"Use {USUAL_RANGE}.")
        return
    if not (provider.network and provider.network.range) and not is_brought:
        yield from overlap_faults(spec, str(whole))
    subnets = {server.subnet: (*where, "subnet") for where, server in servers_of(spec) if server.subnet}
    if provider.nat and provider.nat.subnet:
        subnets.setdefault(provider.nat.subnet, ("providers", name, "nat", "subnet"))
    for key in ("pods", "services") if holds_pods(spec, provider) else ():
        own = ip_network(getattr(spec.network, key)[0])
        for text in (x for x in (default_subnet(provider), *subnets) if x and own.overlaps(ip_network(x))):
            yield Fault(("network", key), f"This overlaps the machines' subnet, {text}.", "Move one of them.")
    for text, where in () if is_brought else subnets.items():
        if not _is_in(text, str(whole)) or ip_network(text).prefixlen > 29:
            yield Fault(where, f"{text} is not a /29 or more of {whole}.", "Choose a part of the provider's network.")
    for one, other in itertools.combinations(dict.fromkeys([default_subnet(provider) or "::/128", *subnets]), 2):
        if ip_network(one).overlaps(ip_network(other)):
            yield Fault(
                subnets[other], f"{other} overlaps the subnet {one}.", "Choose another range, or that very one."
            )


def without_network(spec: ClusterSpec) -> str:
    """The way to more servers than a network takes."""
    if mesh_of(spec):
        return "Set network: false on the provider, or share the pools among several."
    return "Use k3s with network: false on the provider, and network.wireguard: true."


def holds_pods(spec: ClusterSpec, provider: Provider) -> bool:
    """Whether Hetzner routes to the pods. Their range is then inside the network's, and only apart from its subnets."""
    cilium = dict(spec.addons or ()).get(Cilium.name)
    has_own_range = provider.type == "hetzner" and provider.network and not provider.network.existing
    return bool(has_own_range) and isinstance(cilium, Cilium) and cilium.routing == "native"


def _is_in(part: str, whole: str) -> bool:
    inner = ip_network(part)
    outer = ip_network(whole)
    return inner.overlaps(outer) and inner.prefixlen >= outer.prefixlen


def default_subnet(provider: Provider) -> str | None:
    """None when there is no network, or when Hetzner chooses among a brought one's."""
    given = provider.network.range if provider.network else None
    if provider.network is False or (provider.network and provider.network.existing):
        return given[0] if given else None
    return str(next(ip_network(node_range(provider)).subnets(new_prefix=24)))


def _needing_network(spec: ClusterSpec, provider: Provider, path: KeyPath) -> Iterator[Fault]:
    if not (spec.network.wireguard or mesh_of(spec)):
        message = "Between public addresses, the pods' traffic has to be encrypted."
        yield Fault(path, message, "Set network.wireguard: true, with k3s, cilium or calico.")
    # Nodes outside a mesh, and the cloud's balancer, come to the API from public addresses.
    is_api_shut = bool(spec.api.allow and (spec.api.balancer or not mesh_of(spec)))
    needing: list[KeyPath] = [(*path[:2], "nat")] * bool(provider.nat) + [("api", "allow")] * is_api_shut
    needing += [(*where, "subnet") for where, server in servers_of(spec) if server.subnet]
    needing += [("balancers", key, "public") for key, item in (spec.balancers or {}).items() if not item.public]
    yield from (Fault(where, "This needs a private network.", "Remove it.") for where in needing)
