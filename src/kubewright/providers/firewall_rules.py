"""What a cloud's firewall lets through between the nodes and the outside."""

from collections.abc import Iterable, Mapping

from kubewright.spec.cloud_keys import Firewall
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import inherit, mesh_of
from kubewright.spec.values import API_PORT
from kubewright.spec.wiring import wiring_of
from kubewright.store.records import ClusterRecord

ANYWHERE = ("0.0.0.0/0", "::/0")
Traffic = tuple[str, str, str | None]  # The direction, the protocol, and the port or ports.
_RESTRICTED = (("icmp", None), ("tcp", "53"), ("udp", "53"), ("tcp", "80"), ("tcp", "443"), ("udp", "123"))


def open_ranges(
    spec: ClusterSpec, record: ClusterRecord, ssh_ports: Iterable[int], more: Mapping[Traffic, Iterable[str]]
) -> dict[Traffic, list[str]]:
    """With `egress: open` there is no rule for the way out. The file's own rules replace all others."""
    settings = spec.firewall or Firewall()
    found: dict[Traffic, Iterable[str]] = {("in", "tcp", str(x)): spec.ssh.allow or ANYWHERE for x in sorted(ssh_ports)}
    if record.api_is_direct:
        found["in", "tcp", str(API_PORT)] = ANYWHERE if spec.api.allow is None else spec.api.allow
    found["in", "icmp", None] = ANYWHERE * (mesh_of(spec) is None if settings.icmp is None else settings.icmp)
    found |= {("out", protocol, port): ANYWHERE for protocol, port in _RESTRICTED}
    found |= more
    for rule in wiring_of(spec).firewall:
        key = rule.direction, rule.protocol, rule.port
        found[key] = (*found.get(key, ()), *rule.ranges)
    found = {key: ranges for key, ranges in found.items() if key[0] == "in" or settings.egress == "restricted"}
    own: dict[Traffic, list[str]] = {}
    for rule in settings.rules.values():
        own.setdefault((rule.direction, rule.protocol, rule.port), []).extend(rule.ranges)
    return {key: sorted(set(ranges)) for key, ranges in (found | own).items() if ranges}


def of_every_machine(
    spec: ClusterSpec, record: ClusterRecord, ssh_ports: Iterable[int], more: Mapping[Traffic, Iterable[str]]
) -> dict[Traffic, list[str]]:
    """For a cloud where all machines share one firewall. `of_balancer_pools` has the rest."""
    firewall = spec.firewall or Firewall()
    rules = {key: rule for key, rule in firewall.rules.items() if rule.pools is None}
    shared = spec.model_copy(update={"firewall": firewall.model_copy(update={"rules": rules})})
    has_api = bool(record.control_planes) or any(pool.role == "control-plane" for pool in spec.pools.values())
    serving = record.model_copy(update={"api_is_direct": record.api_is_direct and has_api})
    return open_ranges(shared, serving, ssh_ports, more)


def of_balancer_pools(spec: ClusterSpec) -> dict[str, dict[Traffic, list[str]]]:
    """On any other pool, such a port would be a way around the balancer."""
    found: dict[str, dict[Traffic, list[str]]] = {x: {} for x, pool in spec.pools.items() if pool.role == "balancer"}
    for rule in (spec.firewall or Firewall()).rules.values():
        for pool in found.keys() & set(rule.pools or ()) if rule.ranges else ():
            traffic = rule.direction, rule.protocol, rule.port
            found[pool][traffic] = sorted({*found[pool].get(traffic, ()), *rule.ranges})
    return found


def openings(spec: ClusterSpec, record: ClusterRecord) -> dict[str, dict[Traffic, list[str]]]:
    """By pool, for a cloud whose firewall tells them apart. A port stays open until the last node has left it."""
    ports = {name: {inherit(spec.ssh, pool.ssh).port} for name, pool in spec.pools.items()}
    planes = {name for name, pool in spec.pools.items() if pool.role == "control-plane"}
    for node in record.nodes.values():
        ports.setdefault(node.pool, set()).add(node.ssh.port)
    planes |= {node.pool for node in record.control_planes.values()}
    found = {}
    firewall = spec.firewall or Firewall()
    for pool, own in sorted(ports.items()):
        rules = {key: rule for key, rule in firewall.rules.items() if pool in (rule.pools or (pool,))}
        narrowed = spec.model_copy(update={"firewall": firewall.model_copy(update={"rules": rules})})
        serving = record.model_copy(update={"api_is_direct": record.api_is_direct and pool in planes})
        found[pool] = open_ranges(narrowed, serving, own, {})
    return found
