"""`google/cluster` and its pools."""

from kubewright.importers.kubestack import reading
from kubewright.importers.kubestack.gke_network import nat_of, ranges_of
from kubewright.importers.kubestack.workspace import Workspace
from kubewright.importers.settings import Settings
from kubewright.importers.source import Document

_DEFAULT, _EXCLUSION = "default_node_pool.", "cluster_maintenance_exclusion."
_REGIONS_ZONES = 3
_SCOPE = "https://www.googleapis.com/auth/"
_SCOPES = (
    *("devstorage.read_only", "logging.write", "monitoring"),
    *("servicecontrol", "service.management.readonly", "trace.append"),
)
_CHANNELS = reading.same("rapid", "regular", "stable", "extended") | {"unspecified": "none"}
_IMAGES = {"cos_containerd": "cos", "cos": "cos", "ubuntu_containerd": "ubuntu", "ubuntu": "ubuntu"}
_WAITING = {"no_upgrades": "all", "no_minor_upgrades": "minor", "no_minor_or_node_upgrades": "minor-and-nodes"}
_METADATA = {
    **dict.fromkeys(("gke_metadata", "gke_metadata_server", "mode_unspecified", "unspecified"), "pod"),
    **dict.fromkeys(("gce_metadata", "expose"), "node"),
}


def document(space: Workspace) -> Document:
    old = space.old
    given = space.provider("google", "credentials", "project", "region", "zone")
    own = _settings(old)
    zones = reading.words(old, "cluster_node_locations")
    pools = {"default": _pool(old, _DEFAULT, zones, own)}
    for module, pool in space.pools():
        name = reading.name_of(pool.text("name", module.label.rpartition("node_pool_")[2]), pools)
        pools[name] = _pool(pool, "", reading.words(pool, "node_locations") or zones, own)
        pools[name]["gke"] |= {"service_account": pool.text("service_account_email"), "gpu": _gpu(pool)}
    has_private = any(
        not x["public_ipv4"] if x["public_ipv4"] is not None else own["private_nodes"] for x in pools.values()
    )
    nodes, network = ranges_of(old, own["control_plane_range"], pools)
    provider = {
        "type": "google",
        "project": old.text("project_id"),
        "region": old.text("region"),
        "credentials": space.login(given, "credentials"),
        "network": nodes and {"range": nodes},
    }
    return {
        "protect": old.flag("deletion_protection", True),
        "kubernetes": {
            "distribution": "gke",
            "version": reading.version(old, "cluster_min_master_version"),
            "gke": own | {"nat": nat_of(old, has_private=has_private)},
        },
        "providers": {"cloud": provider},
        "network": network,
        "api": {"allow": reading.allowed(space.source, old, "master_authorized_networks_config_cidr_blocks")},
        "pools": pools,
        "domain": reading.domain(old),
    }


def _settings(old: Settings) -> Document:
    logs, metrics = (reading.words(old, f"{key}_config.enable_components") for key in ("logging", "monitoring"))
    is_unread = old.flag("enable_private_endpoint") is None and old.peek("enable_private_endpoint") not in (None, "")
    return {
        "channel": reading.choice(old, "cluster_release_channel", _CHANNELS, "stable"),
        "maintenance_start": old.text("cluster_daily_maintenance_window_start_time"),
        "maintenance_exclusions": _exclusions(old),
        "private_nodes": old.flag("enable_private_nodes", True),
        "private_endpoint": old.flag("enable_private_endpoint", is_unread),
        "control_plane_range": old.text("master_cidr_block", "172.16.0.32/28"),
        "dataplane_v2": False,
        "network_policy": True,
        "intranode_visibility": old.flag("enable_intranode_visibility"),
        "workload_identity": not old.flag("disable_workload_identity", False),
        "service_account": {"roles": ["roles/logging.logWriter", "roles/monitoring.metricWriter"]},
        "secrets_key": old.text("cluster_database_encryption_key_name"),
        "logs": logs and [x.lower() for x in logs],
        "metrics": metrics and [x.lower() for x in metrics],
        "addons": {"http_load_balancing": False, "gcs_fuse_csi": old.flag("enable_gcs_fuse_csi_driver")},
        "extra": {"enable_tpu": True} if old.flag("enable_tpu") else None,
    }


def _exclusions(old: Settings) -> Document | None:
    if not (start := old.text(f"{_EXCLUSION}start_time")):
        old.idle("Without start_time there is no exclusion.", *(_EXCLUSION + x for x in ("end_time", "name", "scope")))
        return None
    scope = reading.choice(old, f"{_EXCLUSION}scope", _WAITING)
    name = reading.name_of(old.text(f"{_EXCLUSION}name", "freeze"))
    return {name: {"start": start, "end": old.text(f"{_EXCLUSION}end_time"), "scope": scope}}


def _pool(old: Settings, at: str, zones: list[str] | None, cluster: Document) -> Document:
    """Kubestack counts nodes by the zone. Where the typed releases require a setting, the default is the flat ones'."""
    times = len(zones or ()) or _REGIONS_ZONES
    least = old.number(f"{at}min_node_count", 1)
    most = old.number(f"{at}max_node_count", max(least, 1))
    first = min(max(old.number(f"{at}initial_node_count", 1 if at else 0), least), most)
    is_private = old.flag(f"{at}network_config.enable_private_nodes", cluster["private_nodes"])
    image = reading.choice(old, f"{at}image_type", _IMAGES)
    disk = old.text(f"{at}disk_type", "pd-standard" if at else "pd-balanced")
    return {
        "machine": old.text(f"{at}machine_type") if old.peek(f"{at}machine_type") else "e2-medium",
        "autoscale": {"min": least * times, "max": most * times},
        "location": zones or None,
        "image": None if image == "cos" else image,
        "disk": {"size": old.number(f"{at}disk_size_gb", 100), "type": None if disk == "pd-balanced" else disk},
        "public_ipv4": None if is_private == cluster["private_nodes"] else not is_private,
        "labels": old.pairs(f"{at}labels"),
        "taints": reading.taints(old, f"{at}taints"),
        "gke": {"initial_count": None if first == least else first * times} | _of_gke(old, at, cluster),
    }


def _of_gke(old: Settings, at: str, cluster: Document) -> Document:
    upgrades = old.flag(f"{at}auto_upgrade", True)
    if not upgrades and cluster["channel"] != "none":
        old.unsupported(f"{at}auto_upgrade", "A channel upgrades every pool. Set kubernetes.gke.channel to none first.")
    pods = old.text(f"{at}network_config.pod_ipv4_cidr_block")
    if not (has_range := old.flag(f"{at}network_config.create_pod_range", False)):
        old.idle("No range is made for the pool.", f"{at}network_config.pod_ipv4_cidr_block")
    policy = reading.choice(
        old, f"{at}node_location_policy" if at else "location_policy", reading.same("balanced", "any")
    )
    acts_as = reading.choice(old, "node_workload_metadata_config", _METADATA)
    scopes = [x if "/" in x else _SCOPE + x for x in (*_SCOPES, *(reading.words(old, f"{at}extra_oauth_scopes") or ()))]
    return {
        "preemptible": old.flag(f"{at}preemptible"),
        "local_ssds": old.number(f"{at}ephemeral_storage_local_ssd_config.local_ssd_count"),
        "secure_boot": False,
        "auto_repair": old.flag(f"{at}auto_repair"),
        "auto_upgrade": upgrades or cluster["channel"] != "none",
        "location_policy": "any" if policy == "any" else None,
        "pods": pods if has_range else None,
        "tags": reading.words(old, f"{at}instance_tags"),
        "workload_identity": False if acts_as == "node" and cluster["workload_identity"] else None,
        "scopes": list(dict.fromkeys(scopes)),
    }


def _gpu(old: Settings) -> Document | None:
    at, strategies = "guest_accelerator.", {"time_sharing": "time-sharing", "mps": "mps"}
    gpu = {
        "type": old.text(f"{at}type"),
        "count": old.number(f"{at}count"),
        "partition": old.text(f"{at}gpu_partition_size"),
        "sharing": reading.choice(old, f"{at}gpu_sharing_config.gpu_sharing_strategy", strategies),
        "clients": old.number(f"{at}gpu_sharing_config.max_shared_clients_per_gpu"),
    }
    return gpu if gpu["type"] and gpu["count"] != 0 else None
