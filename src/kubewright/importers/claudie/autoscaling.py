"""Nodes of a mesh cannot autoscale. A cluster that is wholly at Hetzner can do without the mesh."""

from collections.abc import Sequence

from kubewright.importers.claudie.manifest import Blueprint
from kubewright.importers.source import Document
from kubewright.importers.tables import carried
from kubewright.spec.hetzner_checks import MOST_ATTACHMENTS

WITHOUT_MESH = (
    "keeps its autoscaler, so it has no mesh: the nodes share Hetzner's private network, Cilium encrypts the pods'"
    " traffic, and the balancers, one for the API among them, are Hetzner's. It cannot gain a second provider later."
)


def bounds_of(pool: Blueprint) -> tuple[int, int] | None:
    if pool.is_static or not isinstance(given := pool.settings.peek("autoscaler"), dict):
        return None
    if not (given.keys() <= {"min", "max"} and all(str(value).isdecimal() for value in given.values())):
        return None
    least, most = (int(given.get(key, 0)) for key in ("min", "max"))
    return (least, most) if least <= most and most else None


def most_nodes(pool: Blueprint) -> int:
    return bounds[1] if (bounds := bounds_of(pool)) else pool.settings.number("count", 0)


def fits_one_network(pools: Sequence[Blueprint], balancers: int) -> bool:
    is_one_site = len({(pool.account, pool.site) for pool in pools if pool.cloud == "hetzner"}) == 1
    is_at_hetzner = is_one_site and all(pool.cloud == "hetzner" for pool in pools)
    return is_at_hetzner and sum(map(most_nodes, pools)) + balancers <= MOST_ATTACHMENTS


def oldest_minor(pools: Sequence[Blueprint]) -> int:
    """Of Kubernetes, whose autoscaler can serve these."""
    return 34 if len({pool.settings.text("image") for pool in pools if bounds_of(pool)}) > 1 else 33


def size(pool: Blueprint, role: str, *, may_autoscale: bool) -> Document:
    settings = pool.settings
    count = pool.settings.number("count", 0)
    if not (bounds := bounds_of(pool)):
        settings.unsupported(
            "autoscaler", f"It needs a max above 0, and a min up to that. The pool has count: {count}."
        )
        return {"count": count}
    settings.idle("Claudie's autoscaler decides how many there are.", "count")
    if may_autoscale and role == "worker":
        settings.carry("autoscaler", carried("pools.*.autoscale"))
        return {"autoscale": dict(zip(("min", "max"), bounds, strict=True))}
    count = 0 if role == "worker" else max(bounds[0], 1)
    settings.unsupported(
        "autoscaler",
        f"Only workers outside a mesh autoscale, so {pool.name} has count: {count} in place of {bounds[0]} to"
        f" {bounds[1]} nodes. Set the count that you need.",
    )
    return {"count": count}
