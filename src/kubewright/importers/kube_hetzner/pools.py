"""The three lists of node pools, as one map."""

import re
from collections.abc import Iterator

from kubewright.importers.kube_hetzner import machines
from kubewright.importers.kube_hetzner.flags import arguments, pairs_of
from kubewright.importers.kube_hetzner.k3s_config import OwnSettings
from kubewright.importers.kube_hetzner.module import Module, filled, is_on
from kubewright.importers.kube_hetzner.shortening import merged_by_location
from kubewright.importers.naming import free_name
from kubewright.importers.settings import Settings
from kubewright.importers.source import Document
from kubewright.spec.node_groups import LONGEST_NAME, group_name

_LISTS = {"control_plane_nodepools": "control-plane", "agent_nodepools": "worker"}
_EMPTY = "The pool has no nodes, and is left out. No pool depends on another's place in a list here."
_OF_AUTOSCALED = (
    *("autoscaler_labels", "autoscaler_taints", "k3s_autoscaler_kubelet_args"),
    *("autoscaler_disable_ipv4", "autoscaler_disable_ipv6"),
    *("autoscaler_enable_public_ipv4", "autoscaler_enable_public_ipv6"),
)
_NOT_SOLD_EVERYWHERE = re.compile(r"cx\d[12]|cpx\d1")


def pools_of(module: Module, own: OwnSettings) -> Document:
    settings = module.settings
    pools = dict[str, Document]()
    shared = machines.shared_settings(module, own)
    for name, pool in merged_by_location([*_fixed(module, shared), *_autoscaled(module, shared)]):
        places = pool["location"] if isinstance(pool["location"], list) else [pool["location"]]
        room = LONGEST_NAME - len(group_name(module.name, "", max(places, key=len)))
        longest = max(room, 3) if "autoscale" in pool else 52 - len(module.name)
        pools[free_name(name, pools, "pool", longest)] = pool
    is_prefixed = settings.flag("use_cluster_name_in_node_name", True)
    for name, pool in ((name, pool) for name, pool in pools.items() if "autoscale" not in pool):
        pool |= {} if is_prefixed else {"node_name": name}
        for node in (node for node in pool.get("nodes", {}).values() if "node_name" in node):
            node["node_name"] = f"{module.name}-{name}" if is_prefixed else name
    _make_odd(module, pools)
    _note_old_types(module, pools)
    return pools


def _fixed(module: Module, shared: machines.Shared) -> Iterator[tuple[str, Document]]:
    is_schedulable = module.settings.flag("allow_scheduling_on_control_plane") or None
    for key, role in _LISTS.items():
        for pool in module.settings.sections(key):
            name = pool.text("name", role)
            count = pool.number("count")
            nodes = pool.named_sections("nodes")
            if count == 0 and not nodes:
                pool.idle(_EMPTY)
            elif _is_whole(module, pool, name, max(count or 0, 0) or len(nodes)):
                of_role = {"role": role, "schedulable": is_schedulable} if role == "control-plane" else {}
                own = machines.with_nodes(shared, role, pool, nodes) if nodes else machines.alike(shared, role, pool)
                yield name, filled(of_role | {"count": None if nodes else count}) | own


def _autoscaled(module: Module, shared: machines.Shared) -> Iterator[tuple[str, Document]]:
    settings, has_any = module.settings, False
    for pool in settings.sections("autoscaler_nodepools"):
        name = pool.text("name", "autoscaled")
        least = pool.number("min_nodes", 0)
        most = pool.number("max_nodes")
        if most == 0:
            pool.idle(_EMPTY)
        elif _is_whole(module, pool, name, most):
            has_any = True
            taints = [*settings.texts("autoscaler_taints", []), *filter(None, map(_taint, pool.sections("taints")))]
            labels = pairs_of(settings.texts("autoscaler_labels", [])) | pool.pairs("labels")
            public = [is_on(settings, f"autoscaler_enable_public_ipv{x}", f"autoscaler_disable_ipv{x}") for x in (4, 6)]
            own = machines.autoscaled(shared, pool, labels, taints, public, arguments(settings, _OF_AUTOSCALED[2]))
            yield name, {"autoscale": {"min": least, "max": most}} | own
    if not has_any:
        settings.idle("No pool is autoscaled.", *_OF_AUTOSCALED)


def _taint(taint: Settings) -> str | None:
    key = taint.text("key")
    value = taint.text("value", "")
    effect = taint.text("effect")
    return f"{key}{'=' * bool(value)}{value}:{effect}" if key and effect else None


def _is_whole(module: Module, pool: Settings, name: str, size: int | None) -> bool:
    facts = {"size": size, "server_type": pool.text("server_type"), "location": pool.text("location")}
    if lacking := [key for key, value in facts.items() if not value]:
        module.note(f"The pool {name} is left out: its {' and '.join(lacking)} cannot be told. Add it under pools.")
    return not lacking


def _make_odd(module: Module, pools: Document) -> None:
    planes = {name: pool for name, pool in pools.items() if pool.get("role")}
    total = sum(pool.get("count") or len(pool["nodes"]) for pool in planes.values())
    if total % 2 == 0 and (name := next((name for name, pool in planes.items() if "count" in pool), None)):
        pools[name]["count"] += 1
        module.note(f"The pool {name} has one more node: {total} control planes are no safer than {total - 1}.")


def _note_old_types(module: Module, pools: Document) -> None:
    servers = (pool | node for pool in pools.values() for node in pool.get("nodes", {"": {}}).values())
    types = {x["machine"] for x in servers if x["location"] not in ("ash", "hil")}
    if old := sorted(filter(_NOT_SOLD_EVERYWHERE.fullmatch, types)):
        module.note(f"Hetzner may no longer sell {', '.join(old)} there. If so, plan names the types that it does.")
