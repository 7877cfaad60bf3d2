"""The pools. The one that must come with the cluster is like any other from then on."""

import re
from dataclasses import dataclass
from typing import Any

from kubewright.providers.aks.frame import Frame
from kubewright.providers.aks.kinds import CLUSTER, POOL, digest
from kubewright.providers.azure.account import Json
from kubewright.providers.managed import Group, pool_part
from kubewright.spec.managed.aks_derived import system_pools
from kubewright.spec.managed.aks_keys import CRITICAL_TAINT, IMAGES, NO_ZONE, AksPool, AksUpgrade
from kubewright.spec.model import Pool
from kubewright.spec.nodes import largest_size_of, size_of
from kubewright.tofu.config import Block, Expression

_SPOT = "kubernetes.azure.com/scalesetpriority"
# Azure fills in the last two, and the provider would replace a GPU pool over one of them.
_AT_CREATION = ("vm_size", "zones", "vnet_subnet_id", "os_disk_type", "gpu_driver", "workload_runtime")


def _fixed(pool: Pool) -> dict[str, Any]:
    """The arguments that cannot change in place. Only those that are set, so that a later key renames no pool."""
    own = pool.aks or AksPool()
    arguments = {
        "vm_size": pool.machine,
        "zones": pool.location and sorted({*pool.location} - {NO_ZONE}),
        "os_sku": pool.image and IMAGES[pool.image],
        "os_disk_size_gb": pool.disk and pool.disk.size,
        "os_disk_type": "Ephemeral" if pool.disk and pool.disk.type == "ephemeral" else None,
        "max_pods": own.max_pods,
        "node_public_ip_enabled": pool.public_ipv4 or None,
        "priority": "Spot" if pool.spot else None,
        "eviction_policy": own.eviction.capitalize() if pool.spot else None,
        "spot_max_price": own.max_price,
    }
    return {key: value for key, value in (arguments | (pool.extra or {})).items() if value is not None}


def group_of(name: str, pool: Pool) -> str:
    """Up to 12 letters and digits, with a letter first."""
    start = re.sub(r"^[^a-z]+|-", "", name)[:7] or "pool"
    return start + digest(name, _fixed(pool) | {"vm_size": (pool.machine or "").lower()})


@dataclass(frozen=True)
class Pools:
    frame: Frame
    subnet: str | None

    def groups(self) -> dict[str, Group]:
        names = {name: group_of(name, pool) for name, pool in self.frame.wishes.spec.pools.items()}
        version = self.frame.wishes.version
        return {pool: Group(name=x, pool=pool, address=f"{POOL}.{x}", version=version) for pool, x in names.items()}

    def first(self) -> dict[str, Any]:
        """The cluster's `default_node_pool`."""
        arguments = self._arguments(self._systems[0])
        taints = arguments.pop("node_taints")
        return arguments | {"only_critical_addons_enabled": CRITICAL_TAINT in taints}

    def blocks(self) -> list[Block]:
        """While the cluster is yet to be made, without the pool that comes with it."""
        comes_along = None if self.frame.wishes.sight.control_plane else self._systems[0]
        return [self._block(name) for name in sorted(self.frame.wishes.spec.pools) if name != comes_along]

    @property
    def _systems(self) -> list[str]:
        return system_pools(self.frame.wishes.spec)

    def _seen(self, name: str) -> dict[str, Json]:
        """The pool's groups, by name."""
        own = {group.name for group in self.frame.wishes.sight.groups if group.pool == name}
        return {item.name: item.item for item in self.frame.wishes.sight.found if item.node in own}

    def _block(self, name: str) -> Block:
        wishes = self.frame.wishes
        groups = self.groups()
        is_system = name in self._systems
        pool, group = wishes.spec.pools[name], groups[name].name
        arguments = self._arguments(name) | {
            "kubernetes_cluster_id": Expression(f"{CLUSTER}.main.id"),
            "mode": "System" if is_system else "User",
        }
        keeps = {*_AT_CREATION, *_fixed(pool), *["node_count"] * bool(pool.autoscale)}
        keeps |= {"upgrade_settings"} if pool.spot else set()
        # Without a version, a new pool takes the control plane's and an old one keeps its own.
        if name in wishes.upgrades_pools:
            arguments["orchestrator_version"] = Expression(f"{CLUSTER}.main.current_kubernetes_version")
            arguments["timeouts"] = {"update": "5h"}
        # AKS refuses to be without a system pool for a moment.
        steps_down = not is_system and self._seen(name).get(group, {}).get("mode") == "System"
        after = tuple(groups[other].address for other in self._systems if steps_down)
        return Block(POOL, group, arguments, pool_part(name), keeps=tuple(sorted(keeps)), after=after)

    def _arguments(self, name: str) -> dict[str, Any]:
        """Those that `default_node_pool` takes too, and the taints."""
        frame, pool = self.frame, self.frame.wishes.spec.pools[name]
        seen = self._seen(name)
        group = group_of(name, pool)
        taints = list(dict.fromkeys((*pool.taints, *[f"{_SPOT}=spot:NoSchedule"] * bool(pool.spot))))
        has = seen.get(group, {}).get("nodeTaints") or []
        # A successor begins as large as the autoscaler has made the pool, so that its pods have room.
        grown = max((item.get("count") or 0 for item in seen.values()), default=0)
        return {
            "name": group,
            "zones": frame.details.zones.get((pool.machine or "").lower()) or None,
            **_fixed(pool),
            "vnet_subnet_id": self.subnet,
            "node_count": min(max(size_of(pool), grown), largest_size_of(pool)),
            "auto_scaling_enabled": bool(pool.autoscale),
            "min_count": pool.autoscale and pool.autoscale.min,
            "max_count": pool.autoscale and pool.autoscale.max,
            "node_labels": frame.wishes.node_labels(name) | ({_SPOT: "spot"} if pool.spot else {}),
            "node_taints": has if sorted(has) == sorted(taints) else taints,
            "upgrade_settings": None if pool.spot else _pace(pool),
            "tags": frame.tags,
        }


def _pace(pool: Pool) -> dict[str, Any]:
    """The drain's limit is always there: the provider replaces a pool that loses it."""
    upgrade = (pool.aks and pool.aks.upgrade) or AksUpgrade()
    surge = f"{upgrade.surge_percent or 10}%" if pool.max_surge is None else str(pool.max_surge)
    return {
        **({"max_unavailable": str(pool.max_unavailable)} if pool.max_surge == 0 else {"max_surge": surge}),
        "drain_timeout_in_minutes": upgrade.drain_minutes,
        "node_soak_duration_in_minutes": upgrade.soak_minutes,
    }
