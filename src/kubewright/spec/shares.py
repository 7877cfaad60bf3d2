"""The file as one provider sees it, so that no provider has to know of the others."""

from collections.abc import Iterator

from kubewright.spec.cloud_keys import Firewall, FirewallRule
from kubewright.spec.dns_names import tofus_zones
from kubewright.spec.kubernetes_keys import Network
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import mesh_of, provider_name, providers_in_use, role_count
from kubewright.spec.values import API_PORT


def target_pools(spec: ClusterSpec, balancer: str) -> set[str]:
    """Those that a balancer leads to."""

    def of_role(role: str) -> set[str]:
        return {name for name, pool in spec.pools.items() if pool.role == role}

    usual = of_role("worker" if role_count(spec, "worker") else "control-plane")
    named = {pool for port in (spec.balancers or {})[balancer].ports.values() for pool in port.pools or usual}
    return (named & spec.pools.keys()) | (of_role("control-plane") if spec.api.balancer == balancer else set())


def providers_behind(spec: ClusterSpec, balancer: str) -> set[str]:
    """A cloud's balancer belongs to the provider of its targets. The checks refuse one with several."""
    return {provider_name(spec, spec.pools[pool]) or "" for pool in target_pools(spec, balancer)}


def written_share_of(spec: ClusterSpec, name: str) -> ClusterSpec:
    """With nothing that the user did not write, for the checks."""
    used = providers_in_use(spec)
    mesh = mesh_of(spec)
    pools = {key: pool for key, pool in spec.pools.items() if provider_name(spec, pool) == name}
    balancers = {
        key: balancer
        for key, balancer in (spec.balancers or {}).items()
        if not balancer.pool and min(providers_behind(spec, key), default=min(used)) == name
    }
    network: dict[str, object] = {"mesh": mesh or False}
    if name in used and used[name].type != "static" and any(x.type == "static" for x in used.values()):
        network["nodes"] = ()
    if mesh:  # The pods' addresses stay inside it.
        network |= {key: getattr(Network(), key) for key in ("pods", "services") if getattr(spec.network, key)[1:]}
    firewall = spec.firewall
    if firewall:
        rules = {key: x for key, x in firewall.rules.items() if x.pools is None or pools.keys() & set(x.pools)}
        firewall = firewall.model_copy(update={"rules": rules})
    changes = {
        "providers": {name: spec.providers[name]},
        "pools": pools,
        "balancers": balancers or None,
        "api": spec.api if spec.api.balancer in balancers else spec.api.model_copy(update={"balancer": None}),
        "network": spec.network.model_copy(update=network),
        "firewall": firewall,
        "dns": tofus_zones(spec) if name in used else None,
    }
    return spec.model_copy(update=changes)


def share_of(spec: ClusterSpec, name: str) -> ClusterSpec:
    """Its firewall also has rules for the mesh and for its balancer pools, unless the user has their like."""
    share = written_share_of(spec, name)
    if share.firewall is False or (firewall := share.firewall or Firewall()).existing:
        return share
    taken = {(rule.direction, rule.protocol, rule.port) for rule in firewall.rules.values()}
    derived = {key: x for key, x in _rules(spec, share) if (x.direction, x.protocol, x.port) not in taken}
    if not derived:
        return share
    return share.model_copy(update={"firewall": firewall.model_copy(update={"rules": firewall.rules | derived})})


def _rules(spec: ClusterSpec, share: ClusterSpec) -> Iterator[tuple[str, FirewallRule]]:
    """Their keys are no valid names, so they meet none of the user's."""
    if mesh := mesh_of(spec):
        yield "_mesh", FirewallRule(protocol="udp", port=str(mesh.port))
        if spec.firewall and spec.firewall.egress != "open":  # A peer behind NAT may be at any port.
            yield "_mesh-out", FirewallRule(direction="out", protocol="udp", port="1-65535")
    for key, balancer in (spec.balancers or {}).items():
        if not (pools := tuple(pool for pool in balancer.pool or () if pool in share.pools)):
            continue
        ports = {name: (port.protocol, port.port, port.allow) for name, port in balancer.ports.items()}
        if key == spec.api.balancer:
            ports["_api"] = "tcp", API_PORT, spec.api.allow
        for name, (protocol, port, allow) in ports.items():
            rule = FirewallRule(protocol=protocol, port=str(port), pools=pools)
            yield f"_{key}-{name}", rule if allow is None else rule.model_copy(update={"ranges": allow})
