"""What a plan does to each node and balancer, for a diagram."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from kubewright.engine.steps import Step, kind_of
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import provider_key, providers_in_use
from kubewright.store.records import ClusterRecord

Change = Literal["kept", "added", "changed", "removed"]


@dataclass(frozen=True)
class Part:
    kind: Literal["node", "balancer"]
    name: str
    provider: str
    change: Change
    pool: str = ""


def _change(*, was: bool, stays: bool, has_steps: bool) -> Change:
    return "removed" if not stays else "added" if not was else "changed" if has_steps else "kept"


def of_machines(
    spec: ClusterSpec,
    stored: ClusterRecord | None,
    record: ClusterRecord,
    leaving: Collection[str],
    steps: Iterable[Step[Any]],
) -> tuple[Part, ...]:
    steps = list(steps)
    only = next(iter(providers_in_use(spec)))
    busy = {x.node for x in steps}
    ids = set(map(kind_of, steps))
    before = stored.nodes if stored else {}
    parts = []
    for name, node in record.nodes.items():
        change = _change(was=name in before and before[name].joined, stays=name not in leaving, has_steps=name in busy)
        parts.append(Part("node", name, node.provider or only, change, node.pool))
    wanted = spec.balancers or {}
    had = [*stored.balancers, *stored.balancer_pools] if stored else []
    for key in dict.fromkeys((*wanted, *had)):
        own = [x for x in parts if key in wanted and x.kind == "node" and x.pool in (wanted[key].pool or ())]
        has_steps = ("balancer" if key == spec.api.balancer else f"balancer:{key}") in ids
        has_steps |= any(x.name in busy for x in own)
        change = _change(was=key in had, stays=key in wanted, has_steps=has_steps)
        parts.append(Part("balancer", key, own[0].provider if own else "", change))
    return tuple(parts)


def of_managed(spec: ClusterSpec, present: Collection[str], steps: Iterable[Step[Any]]) -> tuple[Part, ...]:
    """The cloud has the nodes, so one part stands for all of a pool's. `present` are the pools that it has."""
    busy = {step.node for step in steps}
    provider = provider_key(spec)
    return tuple(
        Part(
            "node", pool, provider, _change(was=pool in present, stays=pool in spec.pools, has_steps=pool in busy), pool
        )
        for pool in dict.fromkeys((*spec.pools, *present))
    )
