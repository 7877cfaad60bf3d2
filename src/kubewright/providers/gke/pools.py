"""A pool of the file as one of GKE's."""

import math
from typing import Any

from kubewright.errors import RefusedError
from kubewright.providers.gke import names, network
from kubewright.providers.gke.cluster import account_of, constant
from kubewright.providers.google.offer import usual_zones
from kubewright.providers.managed import TAINT_EFFECTS, Wishes, pool_part
from kubewright.spec.chart_values import merge
from kubewright.spec.machine_keys import Disk
from kubewright.spec.managed.gke_checks import IMAGES, gke_of, is_private
from kubewright.spec.managed.gke_keys import GkePool, Gpu
from kubewright.spec.nodes import size_of
from kubewright.spec.values import split_taint
from kubewright.tofu.config import Block

_IN_PLACE = {"auto_repair", "auto_upgrade", "initial_count", "location_policy", "tags"}


def group_name(wishes: Wishes, name: str) -> str:
    """It follows from what differs from the defaults, so that a release with more keys replaces nothing.

    GKE could change some of these in place, but only by making each node anew, past disruption budgets.
    """
    pool = wishes.spec.pools[name]
    cluster = gke_of(wishes.spec)
    shape = pool.model_dump(include={"machine", "image", "disk", "spot", "extra"}, exclude_defaults=True)
    shape |= (pool.gke or GkePool()).model_dump(exclude=_IN_PLACE, exclude_defaults=True)
    shape |= {
        "location": sorted(pool.location or ()),
        "public": not is_private(wishes.spec, pool),
        "account": shape.pop("service_account", None) or account_of(wishes),
        "max_pods": shape.get("max_pods", cluster.max_pods),
        "workload_identity": shape.get("workload_identity", cluster.workload_identity),
    }
    return f"{name[:33].rstrip('-')}-{names.short([name, {key: value for key, value in shape.items() if value}])}"


def zones_of(wishes: Wishes, name: str) -> tuple[str, ...]:
    """GKE counts nodes by the zone. Without `location`, a pool keeps its zones, and may gain some."""
    pool, site = wishes.spec.pools[name], wishes.site
    if pool.location or site.location != site.provider.region:
        return pool.location or (site.location,)
    offered = usual_zones(site.location)
    count = 0 if pool.autoscale else size_of(pool)
    groups = {group.name for group in wishes.sight.groups if group.pool == name}
    own = groups & {group_name(wishes, name)} or groups  # A successor goes where the volumes are.
    present = sorted({zone for x in wishes.sight.found if x.node in own for zone in x.item.get("locations", ())})
    if present and count % len(present) == 0:
        return tuple(present)
    candidates = (*present, *(zone for zone in offered if zone not in present))
    for size in range(3, len(present), -1):
        if count % size == 0:
            return candidates[:size]
    what = f"The pool {name} is in {len(present)} zones, and GKE gives each the same number of nodes."
    raise RefusedError(what, fix=f"Use a multiple of {len(present)}, name its zones as location, or autoscale.")


def node_pool(wishes: Wishes, name: str, cluster: Block) -> Block:
    pool = wishes.spec.pools[name]
    zones = zones_of(wishes, name)
    own = pool.gke or GkePool()
    each = math.ceil((own.initial_count or size_of(pool)) / len(zones))
    surge = 1 if pool.max_surge is None else pool.max_surge
    arguments = {
        "name": (group := group_name(wishes, name)),
        "cluster": cluster["id"],
        "version": cluster["master_version"],
        "node_locations": zones,
        "max_pods_per_node": own.max_pods or gke_of(wishes.spec).max_pods,
        "management": {"auto_repair": own.auto_repair, "auto_upgrade": own.auto_upgrade},
        # GKE adds the two up, so with a spare node none has to be unavailable unless the file asks for more.
        "upgrade_settings": {"max_surge": surge, "max_unavailable": max(pool.max_unavailable - surge, 0)},
        "network_config": {
            "enable_private_nodes": is_private(wishes.spec, pool),
            "create_pod_range": bool(own.pods) or None,
            "pod_ipv4_cidr_block": own.pods,
        },
        "node_config": _node(wishes, name),
    }
    if pool.autoscale:
        limits = {"total_min_node_count": pool.autoscale.min, "total_max_node_count": pool.autoscale.max}
        policy = constant(own.location_policy or ("any" if pool.spot else "balanced"))
        arguments |= {"initial_node_count": each, "autoscaling": limits | {"location_policy": policy}}
    else:
        arguments["node_count"] = each
    keeps = (
        "initial_node_count",
        "network_config[0].create_pod_range",
        *["version"] * (name not in wishes.upgrades_pools),
    )
    return Block(names.POOL, group, merge(arguments, pool.extra or {}), pool_part(name), keeps)


def _node(wishes: Wishes, name: str) -> dict[str, Any]:
    pool = wishes.spec.pools[name]
    own = pool.gke or GkePool()
    disk = pool.disk or Disk()
    has_identity = gke_of(wishes.spec).workload_identity if own.workload_identity is None else own.workload_identity
    taints = (
        {"key": key, "value": value, "effect": TAINT_EFFECTS[x]} for key, value, x in map(split_taint, pool.taints)
    )
    return {
        "machine_type": pool.machine,
        "image_type": IMAGES[pool.image or "cos"],
        "disk_size_gb": disk.size,
        "disk_type": disk.type,
        "spot": bool(pool.spot),
        "preemptible": own.preemptible,
        "labels": wishes.node_labels(name),
        "resource_labels": network.labels_of(wishes),
        "taint": sorted(taints, key=str) or None,
        "tags": own.tags,
        "metadata": {"disable-legacy-endpoints": "true"},
        "service_account": own.service_account or account_of(wishes),
        "oauth_scopes": own.scopes,
        "workload_metadata_config": {"mode": "GKE_METADATA" if has_identity else "GCE_METADATA"},
        "shielded_instance_config": {
            "enable_secure_boot": own.secure_boot,
            "enable_integrity_monitoring": own.integrity_monitoring,
        },
        "ephemeral_storage_local_ssd_config": {"local_ssd_count": own.local_ssds} if own.local_ssds else None,
        "guest_accelerator": _gpu(own.gpu) if own.gpu else None,
    }


def _gpu(gpu: Gpu) -> dict[str, Any]:
    sharing = {"gpu_sharing_strategy": constant(gpu.sharing or ""), "max_shared_clients_per_gpu": gpu.clients or 2}
    driver = "INSTALLATION_DISABLED" if gpu.driver == "none" else constant(gpu.driver)
    return {
        "type": gpu.type,
        "count": gpu.count,
        "gpu_partition_size": gpu.partition,
        "gpu_driver_installation_config": {"gpu_driver_version": driver},
        "gpu_sharing_config": sharing if gpu.sharing else None,
    }
