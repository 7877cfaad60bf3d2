"""Mistakes in pools of the role `balancer`, and in the balancers that run on them."""

from collections.abc import Iterator

from kubewright.spec.balancer_pools import api_pools_of, ports_of
from kubewright.spec.base import Section
from kubewright.spec.cloud_checks import given
from kubewright.spec.cloud_keys import Balancer
from kubewright.spec.model import ClusterSpec, Pool
from kubewright.spec.nodes import inherit, mesh_of, provider_name, servers_of, size_of
from kubewright.spec.problems import Doubts, Fault, KeyPath, dotted, quoted, shown, suggest

_ON_A_POOL = ("pool", "algorithm", "health_check", "ports")
_OF_KUBERNETES = ("labels", "annotations", "taints", "kubernetes", "schedulable", "autoscale")


def balancer_faults(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    for key, balancer in (spec.balancers or {}).items():
        if balancer.pool:
            yield from (fault for name in balancer.pool for fault in _pool_fits(spec, doubts, key, name))
            yield from _keys_take_effect(spec, doubts, key, balancer)
    for name, pool in spec.pools.items():
        if pool.role == "balancer":
            yield from _pool_faults(spec, doubts, name, pool)
            yield from _ports_are_free(spec, name, pool)
            yield from _targets_are_known(spec, name)
    if api_pools_of(spec):
        yield from _api_faults(spec)


def _pool_fits(spec: ClusterSpec, doubts: Doubts, key: str, name: str) -> Iterator[Fault]:
    path = ("balancers", key, "pool")
    pool = spec.pools.get(name)
    if pool is None and not doubts.about("pools", name):
        yield Fault(path, f"There is no pool {quoted(name)}.", suggest(name, spec.pools))
    elif pool and pool.role != "balancer" and not doubts.about("pools", name, "role"):
        yield Fault(path, f"The pool {shown(name)} runs Kubernetes.", "Name one with role: balancer.")
    elif pool and key == spec.api.balancer and not size_of(pool) and not doubts.about("pools", name, "*"):
        yield Fault(path, f"The pool {shown(name)} has no node to lead to the API.", "Give it one.")


def _keys_take_effect(spec: ClusterSpec, doubts: Doubts, key: str, balancer: Balancer) -> Iterator[Fault]:
    path = ("balancers", key)
    for where in given(path, balancer, but=_ON_A_POOL):
        fix = "Set it on the pool." if where[-1] in ("machine", "location") else "Remove it."
        yield Fault(where, "This is for a cloud's balancer, and has no effect with pool.", fix, in_key=True)
    ports = balancer.ports
    is_all_sticky = ports and all(port.sticky for port in ports.values()) and key != spec.api.balancer
    if is_all_sticky and balancer.algorithm != "round_robin" and not doubts.about(*path, "ports", "*"):
        yield Fault((*path, "algorithm"), "All its ports are sticky, so the client's address decides.", "Remove it.")
    for name in (name for name, port in ports.items() if port.protocol == "udp" and port.proxy_protocol):
        yield Fault((*path, "ports", name, "proxy_protocol"), "A pool sends it over TCP only.", "Remove it.")


def _pool_faults(spec: ClusterSpec, doubts: Doubts, name: str, pool: Pool) -> Iterator[Fault]:
    path = ("pools", name)
    sections: dict[KeyPath, Section] = {path: pool}
    sections |= {(*path, "hosts", key): host for key, host in (pool.hosts or {}).items()}
    sections |= {(*path, "nodes", key): node for key, node in (pool.nodes or {}).items()}
    for where in (where for pair in sections.items() for where in given(*pair) if where[-1] in _OF_KUBERNETES):
        fix = "Use count." if where[-1] == "autoscale" else "Remove it."
        yield Fault(where, "A balancer pool runs no Kubernetes, so this has no effect.", fix, in_key=True)
    for where, server in servers_of(spec):
        if where[:2] == path and "microos" in (server.image or "").lower():
            yield Fault((*where, "image"), "A balancer needs a system that takes packages.", "Choose another.")
    provider = spec.providers.get(provider_name(spec, pool) or "")
    if provider and provider.type == "hetzner" and provider.network is False and not mesh_of(spec):
        yield Fault(path, "With no private network, the firewall hides its targets.", "Set network.mesh: true.")
    is_named = any(
        name in (x.pool or ()) or doubts.about("balancers", key, "pool") for key, x in (spec.balancers or {}).items()
    )
    if not (is_named or doubts.about("balancers", "*")):
        yield Fault(path, "No balancer runs on this pool.", f"Add one, like balancers: {{front: {{pool: {name}}}}}.")


def _ports_are_free(spec: ClusterSpec, name: str, pool: Pool) -> Iterator[Fault]:
    logins = [inherit(spec.ssh, pool.ssh, host.ssh) for host in (pool.hosts or {}).values()]
    taken = {("tcp", ssh.port): "SSH" for ssh in logins or [inherit(spec.ssh, pool.ssh)]}
    if mesh := mesh_of(spec):
        taken["udp", mesh.port] = "The mesh"
    for served in ports_of(spec, name):
        port = served.port
        own = "The API" if served.is_api else dotted(served.path)
        if (other := taken.setdefault((port.protocol, port.port), own)) != own:
            message = f"{other} has {port.protocol.upper()} port {port.port} of the pool {shown(name)} already."
            yield Fault(served.path if served.is_api else (*served.path, "port"), message, "Move one of them.")


def _targets_are_known(spec: ClusterSpec, name: str) -> Iterator[Fault]:
    for served in ports_of(spec, name):
        for target, pool in spec.pools.items():
            if not served.leads_to(target, pool.role):
                continue
            if pool.role == "balancer":
                yield Fault((*served.path, "pools"), f"{shown(target)} is a balancer pool.", "Name a pool of nodes.")
            elif pool.autoscale:
                message = f"A pool's targets change only at apply, and {shown(target)} is autoscaled."
                yield Fault(served.path, message, "Set pools to those with a count, or use the cloud's balancer.")


def _api_faults(spec: ClusterSpec) -> Iterator[Fault]:
    if spec.api.floating_address:
        yield Fault(("api", "floating_address"), "api.balancer leads to the API too.", "Keep one of them.")
    if any(pool.autoscale and pool.role == "worker" for pool in spec.pools.values()):
        message = "Autoscaled nodes need a way to the API that outlives the nodes of a balancer pool."
        yield Fault(("api", "balancer"), message, "Name a balancer of the cloud's.")
