"""Mistakes in the keys that all clouds share, and keys that are another cloud's."""

from collections.abc import Iterator, Mapping

from kubewright.spec.aws_checks import aws_faults
from kubewright.spec.azure_checks import azure_faults
from kubewright.spec.base import Section
from kubewright.spec.cloud_keys import Server
from kubewright.spec.cloud_values import machine_types
from kubewright.spec.dns_checks import dns_faults
from kubewright.spec.google_checks import google_faults
from kubewright.spec.hetzner_checks import hetzner_faults
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import hosts_of, provider_name, providers_in_use, servers_of, stems_of
from kubewright.spec.problems import Doubts, Fault, KeyPath, dotted, quoted, shown, suggest
from kubewright.spec.shares import providers_behind, written_share_of
from kubewright.spec.values import API_PORT

_CHECKS = {"hetzner": hetzner_faults, "aws": aws_faults, "google": google_faults, "azure": azure_faults}
# By section: the keys that that cloud acts on, and not all do.
_OWN_KEYS = {
    "hetzner": {
        "Provider": ("token", "nat", "ssh_keys", "reverse_dns", "protect"),
        "Server": ("subnet", "public_ipv6", "machine_backups", "placement_group", "volumes", "floating_ip"),
        "FloatingIp": ("reverse_dns",),
        "Balancer": ("machine", "location", "algorithm"),
    },
    "aws": {
        "Provider": ("profile", "access_key", "secret_key", "account", "key_pair"),
        "ProviderNetwork": ("subnets", "stack", "name", "subnet_names", "subnet_ranges", "extra"),
        "Server": (
            *("disk", "spot", "private_ip", "floating_ip", "target_groups", "security_groups"),
            *("cloud_init", "extra", "instance_profile"),
        ),
        "Balancer": ("subnets", "name", "extra"),
        "BalancerPort": ("protocol", "allow"),
        "Firewall": ("name", "extra"),
    },
    "google": {
        "Provider": ("project", "credentials"),
        "Server": ("disk", "spot", "gpu", "volumes", "extra"),
        "FirewallRule": ("pools",),
    },
    "azure": {
        "Provider": ("subscription", "resource_group"),
        "Server": ("disk", "spot", "gpu", "volumes", "cloud_init", "extra"),  # Its own checks refuse `gpu`.
        "FirewallRule": ("pools",),
    },
}
_OF_OTHERS = {
    "Provider": ("project", "credentials", "subscription", "resource_group"),
    "Server": ("gpu",),
    "BalancerPort": ("sticky",),
    "FirewallRule": ("pools",),
}


def given(path: KeyPath, section: Section | None, *, but: tuple[str, ...] = ()) -> Iterator[KeyPath]:
    """The keys that differ from their defaults, so that what `config` prints stays valid."""
    for key, field in type(section).model_fields.items() if section else ():
        if key not in but and getattr(section, key) != field.default:
            yield (*path, key)


def cloud_faults(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    for name, provider in spec.providers.items():
        if provider.type in _OWN_KEYS:
            yield from _of_other_clouds(provider.type, ("providers", name), provider)
        elif provider.type in ("local", "static"):
            paths = [*given(("providers", name), provider, but=("type", "network"))]
            paths += given(("providers", name, "network"), provider.network or None, but=("range",))
            paths += [("providers", name, "network")] * (provider.network is False)
            yield from (Fault(path, f"This has no effect on {provider.type}.", "Remove it.") for path in paths)
    logins = {("pools", name, "ssh"): pool.ssh for name, pool in spec.pools.items()}
    for path, ssh in (logins | {(*path, "ssh"): host.ssh for path, _, host in hosts_of(spec)}).items():
        if ssh.allow is not None:
            yield Fault((*path, "allow"), "One firewall serves the whole cluster.", "Move it to the top-level ssh.")
    names = {provider_name(spec, pool) or "" for pool in spec.pools.values()}
    if doubts.about("providers", "*") or not names or not names <= spec.providers.keys():
        return
    clouds = {name: provider.type for name, provider in providers_in_use(spec).items() if provider.type in _CHECKS}
    yield from (Fault(path, "This takes a cloud's machines.", "Remove it.") for path in _cloud_keys(spec, clouds))
    faults: list[Fault] = []
    for name, cloud in clouds.items():
        share = written_share_of(spec, name)
        faults += (*_of_other_clouds(cloud, (), share), *_CHECKS[cloud](share, doubts, name), *_pools(share, name))
    yield from dict.fromkeys(faults)  # Several shares have the same firewall.
    if clouds:
        yield from (*_node_names(spec), *_firewall(spec, doubts))
    yield from (*_balancers(spec, doubts), *dns_faults(spec, doubts))


def _of_other_clouds(cloud: str, path: KeyPath, value: object) -> Iterator[Fault]:
    if isinstance(value, Section):
        kind = "Server" if isinstance(value, Server) else type(value).__name__
        special = {key for keys in (*_OWN_KEYS.values(), _OF_OTHERS) for key in keys.get(kind, ())}
        for where in given(path, value, but=("providers", "kubernetes", "addons", "workloads")):
            if where[-1] in special.difference(_OWN_KEYS[cloud].get(kind, ())):
                yield Fault(where, f"This release does not support {where[-1]} on {cloud}.", "Remove it.", in_key=True)
            else:
                yield from _of_other_clouds(cloud, where, getattr(value, str(where[-1])))
    for key, item in value.items() if isinstance(value, dict) else ():
        yield from _of_other_clouds(cloud, (*path, key), item) if isinstance(item, Section) else ()


def _cloud_keys(spec: ClusterSpec, clouds: Mapping[str, str]) -> Iterator[KeyPath]:
    """Where no cloud is there to act on them."""
    if not clouds:
        yield from [("firewall",)] * (spec.firewall is not None)
        yield from (
            (key, "allow") for key, section in (("api", spec.api), ("ssh", spec.ssh)) if section.allow is not None
        )
    for key, balancer in (spec.balancers or {}).items():
        behind = providers_behind(spec, key) or set(clouds)
        yield from [("balancers", key)] * (not balancer.pool and behind.isdisjoint(clouds))
    for name, pool in spec.pools.items():
        if provider_name(spec, pool) in clouds:
            continue
        yield from (
            ("pools", name, key)
            for key in (*Server.model_fields, "nodes", "instance_profile")
            if getattr(pool, key) is not None
        )


def _pools(spec: ClusterSpec, name: str) -> Iterator[Fault]:
    unused: dict[KeyPath, object] = {
        ("api", "floating_address"): spec.api.floating_address,
        ("network", "nodes"): spec.network.nodes,
    }
    cloud = spec.providers[name].type
    yield from (Fault(path, f"This has no effect on {cloud}.", "Remove it.") for path in unused if unused[path])
    for pool_name, pool in spec.pools.items():
        if pool.nodes is not None and pool.count is not None:
            yield Fault(("pools", pool_name, "count"), "This pool is as large as its nodes.", "Remove count.")
    for path, server in servers_of(spec):
        if machine_types(server.machine)[1:]:
            yield Fault((*path, "machine"), "Only EKS takes several types of machine.", "Name one.")


def _node_names(spec: ClusterSpec) -> Iterator[Fault]:
    stems = (pair for name, pool in spec.pools.items() if pool.hosts is None for pair in stems_of(spec, name).items())
    taken: dict[str, KeyPath] = {}
    for path, stem in sorted(stems, key=lambda pair: len(pair[0])):
        if (first := taken.setdefault(stem, path)) != path:
            yield Fault(path, f"{dotted(first)} has the same names, like {shown(stem)}-1.", "Rename one.")


def _balancers(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    balancers = spec.balancers or {}
    if spec.api.balancer and spec.api.balancer not in balancers and not doubts.about("balancers", spec.api.balancer):
        fix = suggest(spec.api.balancer, balancers) if balancers else f"Add balancers: {{{spec.api.balancer}: {{}}}}."
        yield Fault(("api", "balancer"), f"There is no balancer {quoted(spec.api.balancer)}.", fix)
    for key, balancer in balancers.items():
        path = ("balancers", key)
        taken = {API_PORT: "the API"} if key == spec.api.balancer else {}
        if balancer.existing and not balancer.pool:
            extra = given(path, balancer, but=("existing",))
            yield from (Fault(x, "kubewright does not change a balancer of yours.", "Remove it.") for x in extra)
        is_named = any(x.balancer == key for zone in (spec.dns or {}).values() for x in zone.records.values())
        if not (
            taken
            or balancer.ports
            or (is_named and balancer.existing)
            or doubts.about(*path, "ports", "*")
            or doubts.about("api", "balancer")
        ):
            yield Fault(path, "This balancer has nothing to do.", "Give it ports, or name it as api.balancer.")
        if balancer.health_check.timeout > balancer.health_check.interval:
            yield Fault((*path, "health_check", "timeout"), "This is longer than the interval.", "Shorten it.")
        for port_name, port in balancer.ports.items():
            if not balancer.pool and (other := taken.setdefault(port.port, port_name)) != port_name:
                yield Fault((*path, "ports", port_name, "port"), f"{other} has this port already.", "Choose another.")
            for pool in (x for x in port.pools or () if x not in spec.pools and not doubts.about("pools", x)):
                where = (*path, "ports", port_name, "pools")
                yield Fault(where, f"There is no pool {quoted(pool)}.", suggest(pool, spec.pools))


def _firewall(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    if spec.firewall is False or (spec.firewall and spec.firewall.existing):
        paths = [*given(("firewall",), spec.firewall or None, but=("existing",))]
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
        for pool in (x for x in rule.pools or () if x not in spec.pools and not doubts.about("pools", x)):
            yield Fault((*path, "pools"), f"There is no pool {quoted(pool)}.", suggest(pool, spec.pools))
        is_open = spec.firewall and spec.firewall.egress == "open" and not doubts.about("firewall", "egress")
        if rule.direction == "out" and is_open:
            yield Fault(
                (*path, "direction"), "All may leave already.", "Set firewall.egress: restricted, or remove it."
            )
