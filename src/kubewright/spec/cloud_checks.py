"""Mistakes in a cloud's keys that need no look at the cloud."""

import itertools
from collections.abc import Iterator
from ipaddress import ip_network

from kubewright.spec.base import Section
from kubewright.spec.catalogue.cilium import Cilium
from kubewright.spec.cloud_keys import Provider, Server
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import has_public_address, hosts_of, largest_size_of, provider_name, servers_of
from kubewright.spec.problems import Doubts, Fault, KeyPath, quoted, suggest

HETZNER_RANGE = "10.0.0.0/16"
MOST_ATTACHMENTS = 100
PRIVATE_RANGES = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")


def _given(path: KeyPath, section: Section | None, *, but: tuple[str, ...] = ()) -> Iterator[KeyPath]:
    """The keys that differ from their defaults, so that what `config` prints stays valid."""
    for key, field in type(section).model_fields.items() if section else ():
        if key not in but and getattr(section, key) != field.default:
            yield (*path, key)


def cloud_faults(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    for name, provider in spec.providers.items():
        if provider.type != "hetzner":
            paths = [*_given(("providers", name), provider, but=("type", "network"))]
            paths += _given(("providers", name, "network"), provider.network or None, but=("range",))
            paths += [("providers", name, "network")] * (provider.network is False)
            yield from (Fault(path, f"This has no effect on {provider.type}.", "Remove it.") for path in paths)
    logins = {("pools", name, "ssh"): pool.ssh for name, pool in spec.pools.items()}
    for path, ssh in (logins | {(*path, "ssh"): host.ssh for path, _, host in hosts_of(spec)}).items():
        if ssh.allow is not None:
            yield Fault((*path, "allow"), "One firewall serves the whole cluster.", "Move it to the top-level ssh.")
    names = {provider_name(spec, pool) or "" for pool in spec.pools.values()}
    if doubts.about("providers", "*") or not names or not names <= spec.providers.keys():
        return
    if all(spec.providers[name].type != "hetzner" for name in names):
        yield from (Fault(path, "This takes a cloud's machines.", "Remove it.") for path in _cloud_keys(spec))
    elif len(names) == 1:
        for check in (_servers, _network, _balancers, _firewall):
            yield from check(spec, doubts, min(names))


def _cloud_keys(spec: ClusterSpec) -> Iterator[KeyPath]:
    yield from ((key,) for key in ("balancers", "firewall") if getattr(spec, key) is not None)
    yield from (("api", key) for key in ("balancer", "allow") if getattr(spec.api, key) is not None)
    yield from [("ssh", "allow")] * (spec.ssh.allow is not None)
    for name, pool in spec.pools.items():
        yield from (("pools", name, key) for key in (*Server.model_fields, "nodes") if getattr(pool, key) is not None)


def _servers(spec: ClusterSpec, doubts: Doubts, name: str) -> Iterator[Fault]:
    provider = spec.providers[name]
    unused: dict[KeyPath, object] = {
        ("api", "floating_address"): spec.api.floating_address,
        ("network", "nodes"): spec.network.nodes,
    }
    yield from (Fault(path, "This has no effect on hetzner.", "Remove it.") for path in unused if unused[path])
    for path, server in servers_of(spec):
        pool = spec.pools[str(path[1])]
        for key, example in (("machine", "cx23"), ("location", "fsn1")):
            if not (getattr(server, key) or doubts.about(*path[:2], key) or doubts.about(*path, key)):
                yield Fault(path, f"A server needs a {key}.", f"Add it, like {key}: {example}.")
        if not has_public_address(provider, server, 4) and not (provider.nat or doubts.about("providers", name, "nat")):
            fix = "Give the provider nat: {}. Kubernetes' downloads need IPv4."
            yield Fault((*path, "public_ipv4"), "These nodes would have no way out.", fix)
        if server.image == "microos" and spec.kubernetes.distribution == "kubeadm":
            yield Fault((*path, "image"), "kubeadm needs a system that takes packages.", "Use distribution: k3s.")
        if (server.volumes or server.floating_ip) and pool.max_surge:
            message = "A node hands its volumes and floating address on, so it has to leave first."
            yield Fault((*path[:2], "max_surge"), message, "Remove it.")
        if server.floating_ip and not has_public_address(provider, server, 4):
            yield Fault((*path, "floating_ip"), "This needs a public address beside it.", "Add public_ipv4: true.")
        mounts = [volume.mount for volume in (server.volumes or {}).values()]
        if len(set(mounts)) != len(mounts) or len(mounts) > 16:
            yield Fault((*path, "volumes"), "A node takes 16 volumes, each in a place of its own.", "Correct them.")
    for pool_name, pool in spec.pools.items():
        if pool.nodes is not None and pool.count is not None:
            yield Fault(("pools", pool_name, "count"), "This pool is as large as its nodes.", "Remove count.")
        for key in (key for key in pool.nodes or () if f"{pool_name}-{key}" in spec.pools):
            yield Fault(
                ("pools", pool_name, "nodes", key), f"The pool {pool_name}-{key} has the same names.", "Rename one."
            )


def _network(spec: ClusterSpec, doubts: Doubts, name: str) -> Iterator[Fault]:
    provider, path = spec.providers[name], ("providers", name, "network")
    if any(":" in text for text in spec.network.pods):
        yield Fault(("network", "pods"), "Hetzner's private networks have no IPv6.", "Use an IPv4 range alone.")
    if spec.network.plugin == "routes":
        yield Fault(("network", "plugin"), "Hetzner's networks drop packets from pods' addresses.", "Use flannel.")
    if doubts.about(*path):
        return
    if provider.network is False:
        yield from _without_network(spec, provider, path)
        return
    attached = sum(map(largest_size_of, spec.pools.values())) + len(spec.balancers or ()) + bool(provider.nat)
    if attached > MOST_ATTACHMENTS:
        message = f"A private network takes {MOST_ATTACHMENTS} servers and balancers, and this has {attached}."
        yield Fault(("pools",), message, "Use k3s with network: false on the provider, and network.wireguard: true.")
    is_brought = bool(provider.network and provider.network.existing)
    ranges = [ip_network(text) for text in (provider.network and provider.network.range) or [HETZNER_RANGE]]
    whole = ranges[0]
    if (
        len(ranges) > 1
        or whole.prefixlen > 24 + 4 * is_brought
        or not any(_is_in(str(whole), x) for x in PRIVATE_RANGES)
    ):
        yield Fault((*path, "range"), "This must be one private IPv4 range, a /24 or larger.", f"Use {HETZNER_RANGE}.")
        return
    if not (provider.network and provider.network.range) and not is_brought:
        for key in (key for key in ("pods", "services") if whole.overlaps(ip_network(getattr(spec.network, key)[0]))):
            yield Fault(("network", key), f"This overlaps the machines' network, {whole}.", "Move one of them.")
    subnets = {server.subnet: (*where, "subnet") for where, server in servers_of(spec) if server.subnet}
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


def holds_pods(spec: ClusterSpec, provider: Provider) -> bool:
    """Whether Hetzner routes to the pods. Their range is then inside the network's, and only apart from its subnets."""
    cilium = dict(spec.addons or ()).get(Cilium.name)
    has_own_range = provider.type == "hetzner" and provider.network and not provider.network.existing
    return bool(has_own_range) and isinstance(cilium, Cilium) and cilium.routing == "native"


def _is_in(part: str, whole: str) -> bool:
    inner, outer = ip_network(part), ip_network(whole)
    return inner.overlaps(outer) and inner.prefixlen >= outer.prefixlen


def default_subnet(provider: Provider) -> str | None:
    """None when there is no network, or when Hetzner chooses among a brought one's."""
    given = provider.network.range if provider.network else None
    if provider.network is False or (provider.network and provider.network.existing):
        return given[0] if given else None
    return str(next(ip_network(given[0] if given else HETZNER_RANGE).subnets(new_prefix=24)))


def _without_network(spec: ClusterSpec, provider: Provider, path: KeyPath) -> Iterator[Fault]:
    if not spec.network.wireguard:
        message = "Between public addresses, the pods' traffic has to be encrypted."
        yield Fault(path, message, "Set network.wireguard: true, with k3s, cilium or calico.")
    needing: list[KeyPath] = [(*path[:2], "nat")] * bool(provider.nat) + [("api", "allow")] * bool(spec.api.allow)
    needing += [(*where, "subnet") for where, server in servers_of(spec) if server.subnet]
    needing += [("balancers", key, "public") for key, item in (spec.balancers or {}).items() if not item.public]
    yield from (Fault(where, "This needs a private network.", "Remove it.") for where in needing)


def _balancers(spec: ClusterSpec, doubts: Doubts, name: str) -> Iterator[Fault]:
    balancers = spec.balancers or {}
    if spec.api.balancer and spec.api.balancer not in balancers and not doubts.about("balancers", spec.api.balancer):
        fix = suggest(spec.api.balancer, balancers) if balancers else f"Add balancers: {{{spec.api.balancer}: {{}}}}."
        yield Fault(("api", "balancer"), f"There is no balancer {quoted(spec.api.balancer)}.", fix)
    for key, balancer in balancers.items():
        path, taken = ("balancers", key), {6443: "the API"} if key == spec.api.balancer else {}
        if balancer.existing:
            extra = _given(path, balancer, but=("existing",))
            yield from (Fault(x, "kubewright does not change a balancer of yours.", "Remove it.") for x in extra)
        if not (taken or balancer.ports or doubts.about(*path, "ports", "*") or doubts.about("api", "balancer")):
            yield Fault(path, "This balancer has nothing to do.", "Give it ports, or name it as api.balancer.")
        if balancer.health_check.timeout > balancer.health_check.interval:
            yield Fault((*path, "health_check", "timeout"), "This is longer than the interval.", "Shorten it.")
        for port_name, port in balancer.ports.items():
            if (other := taken.setdefault(port.port, port_name)) != port_name:
                yield Fault((*path, "ports", port_name, "port"), f"{other} has this port already.", "Choose another.")
            for pool in (x for x in port.pools or () if x not in spec.pools and not doubts.about("pools", x)):
                where = (*path, "ports", port_name, "pools")
                yield Fault(where, f"There is no pool {quoted(pool)}.", suggest(pool, spec.pools))


def _firewall(spec: ClusterSpec, doubts: Doubts, name: str) -> Iterator[Fault]:
    if spec.firewall is False or (spec.firewall and spec.firewall.existing):
        paths = [*_given(("firewall",), spec.firewall or None, but=("existing",))]
        paths += [
            (key, "allow") for key, section in (("ssh", spec.ssh), ("api", spec.api)) if section.allow is not None
        ]
        yield from (Fault(path, "This needs kubewright's own firewall.", "Remove it.") for path in paths)
    if spec.ssh.allow == ():
        yield Fault(("ssh", "allow"), "kubewright itself needs SSH.", "Allow the address that you run it from.")
    for key, rule in spec.firewall.rules.items() if spec.firewall else ():
        path = ("firewall", "rules", key)
        if (rule.protocol in ("tcp", "udp")) != bool(rule.port) and not doubts.about(*path, "port"):
            yield Fault(path, "TCP and UDP need a port, and the others take none.", "For all ports, write 1-65535.")
        if rule.direction == "out" and spec.firewall and spec.firewall.egress == "open":
            yield Fault(
                (*path, "direction"), "All may leave already.", "Set firewall.egress: restricted, or remove it."
            )
