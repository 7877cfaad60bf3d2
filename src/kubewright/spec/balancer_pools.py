"""What follows from the balancers that run on a pool of the cluster's own."""

from collections.abc import Iterator
from typing import NamedTuple

from kubewright.spec.cloud_keys import Balancer, BalancerPort
from kubewright.spec.model import ClusterSpec, Role
from kubewright.spec.nodes import role_count
from kubewright.spec.problems import KeyPath
from kubewright.spec.values import API_PORT

_OF_THE_API = ("api", "balancer")


class Served(NamedTuple):
    path: KeyPath  # Where the file asks for it.
    balancer: Balancer
    port: BalancerPort
    role: Role  # Of its targets, unless the port names their pools.

    @property
    def is_api(self) -> bool:
        return self.path == _OF_THE_API

    def leads_to(self, pool: str, role: Role) -> bool:
        return pool in self.port.pools if self.port.pools else role == self.role


def pools_of(spec: ClusterSpec) -> dict[str, tuple[str, ...]]:
    """By the balancer's key, for those that have any."""
    return {key: balancer.pool for key, balancer in sorted((spec.balancers or {}).items()) if balancer.pool}


def api_pools_of(spec: ClusterSpec) -> tuple[str, ...]:
    """Those that front the API."""
    return pools_of(spec).get(spec.api.balancer or "", ())


def ports_of(spec: ClusterSpec, pool: str) -> Iterator[Served]:
    """All that the pool's nodes listen on, the API first."""
    usual: Role = "worker" if role_count(spec, "worker") else "control-plane"
    balancers = {key: x for key, x in sorted((spec.balancers or {}).items()) if pool in (x.pool or ())}
    if front := balancers.get(spec.api.balancer or ""):
        yield Served(
            _OF_THE_API, front, BalancerPort.model_construct(port=API_PORT, allow=spec.api.allow), "control-plane"
        )
    for key, balancer in balancers.items():
        for name, port in sorted(balancer.ports.items()):
            yield Served(("balancers", key, "ports", name), balancer, port, usual)
