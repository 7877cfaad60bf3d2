"""Mistakes in a file for AKS."""

from collections.abc import Iterator
from typing import Any

from kubewright.spec.azure_checks import provider_faults, size_and_zone_faults
from kubewright.spec.cloud_checks import given
from kubewright.spec.extra import extra_faults, schema_of
from kubewright.spec.managed.aks_derived import bar_to_system, settings_of, system_pools
from kubewright.spec.managed.aks_keys import IMAGES, AksPool
from kubewright.spec.managed.aks_network_checks import network_faults
from kubewright.spec.managed.naming import cloud_name
from kubewright.spec.model import ClusterSpec, Pool
from kubewright.spec.nodes import largest_size_of
from kubewright.spec.problems import Doubts, Fault, KeyPath, quoted, suggest

CLUSTER, POOL = "azurerm_kubernetes_cluster", "azurerm_kubernetes_cluster_node_pool"
# By section: what it acts on beside the keys that all three take.
TAKES: dict[str, tuple[str, ...]] = {
    "Provider": ("subscription", "resource_group"),
    "Network": ("pods",),
    "Pool": ("max_surge", "public_ipv4"),
}
# The resources that take `extra`, and what it may not set.
OWN_ARGUMENTS: dict[str, tuple[str, ...]] = {
    CLUSTER: (
        *("name", "location", "resource_group_name", "tags", "default_node_pool", "kubernetes_version", "sku_tier"),
        *("dns_prefix", "dns_prefix_private_cluster", "private_cluster_enabled", "api_server_access_profile"),
        *("identity", "service_principal", "oidc_issuer_enabled", "workload_identity_enabled", "oms_agent"),
        *("azure_active_directory_role_based_access_control", "local_account_disabled", "azure_policy_enabled"),
        *("automatic_upgrade_channel", "node_os_upgrade_channel", "workload_autoscaler_profile"),
    ),
    POOL: (
        *("name", "kubernetes_cluster_id", "tags", "mode", "vm_size", "zones", "os_sku", "os_type", "max_pods"),
        *("os_disk_size_gb", "os_disk_type", "node_count", "auto_scaling_enabled", "min_count", "max_count"),
        *("node_labels", "node_taints", "priority", "eviction_policy", "spot_max_price", "vnet_subnet_id"),
        *("node_public_ip_enabled", "orchestrator_version", "upgrade_settings", "temporary_name_for_rotation"),
        *("windows_profile", "timeouts"),
    ),
}
_OWN_OF_NETWORK = (
    *("network_plugin", "network_plugin_mode", "network_policy", "network_data_plane", "outbound_type"),
    *("pod_cidr", "pod_cidrs", "service_cidr", "service_cidrs", "dns_service_ip", "ip_versions", "load_balancer_sku"),
)
_AKS = ("kubernetes", "aks")


def faults(spec: ClusterSpec, doubts: Doubts, provider: str) -> Iterator[Fault]:
    yield from provider_faults(("providers", provider), spec.providers[provider], most_tags=40)
    yield from _cluster_faults(spec, doubts)
    yield from _extra_faults(spec)
    yield from network_faults(spec, doubts, provider)
    systems = system_pools(spec)
    for name, pool in spec.pools.items():
        yield from _machine_faults(("pools", name), pool, is_system=name in systems)
        yield from _mode_faults(("pools", name), pool, doubts, is_system=name in systems)
    is_known = not (doubts.about("pools", "*") or any(doubts.about("pools", name, "*") for name in spec.pools))
    if is_known and not systems and any(map(largest_size_of, spec.pools.values())):
        fix = "Add a pool that always has a node, is not of spot machines and has no taint."
        yield Fault(("pools",), "AKS needs a system pool, and none of these can be one.", fix)


def _cluster_faults(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    aks = settings_of(spec)
    if len(name := cloud_name(spec)) > 54:
        yield Fault(("name",), f"{name} has {len(name)} characters, and AKS takes 54.", "Shorten it.")
    if aks.channel == "node-image" and aks.node_channel != "node-image":
        yield Fault((*_AKS, "node_channel"), "The channel node-image decides this too.", "Remove one of them.")
    if aks.entra and not aks.entra.admin_groups:
        yield Fault((*_AKS, "entra", "admin_groups"), "Nobody could administer the cluster.", "Name a group.")
    if aks.ingress_zones and not ((spec.domain and spec.domain.ingress) or doubts.about("domain")):
        yield Fault((*_AKS, "ingress_zones"), "No address is reserved.", "Set domain, or remove this.")
    if aks.logs and not (aks.logs.containers or aks.logs.control_plane):
        yield Fault((*_AKS, "logs"), "This logs nothing.", "Write logs: false.")
    if aks.logs and aks.logs.existing and (*_AKS, "logs", "retention") in given((*_AKS, "logs"), aks.logs):
        yield Fault((*_AKS, "logs", "retention"), "kubewright does not change a workspace of yours.", "Remove it.")


def _extra_faults(spec: ClusterSpec) -> Iterator[Fault]:
    aks = settings_of(spec)
    path = (*_AKS, "extra")
    windows = ("maintenance_window_auto_upgrade", "maintenance_window_node_os") * bool(aks.maintenance)
    yield from extra_faults(path, aks.extra, CLUSTER, (*OWN_ARGUMENTS[CLUSTER], *windows)) if aks.extra else ()
    profile: Any = (aks.extra or {}).get("network_profile") or {}
    if isinstance(profile, list):
        yield Fault((*path, "network_profile"), "This is merged with kubewright's own.", "Write a map.")
    for key in (key for key in _OWN_OF_NETWORK if isinstance(profile, dict) and key in profile):
        fix = "Remove it, or use the file's own key."
        yield Fault((*path, "network_profile", key), f"kubewright sets {key} itself.", fix, in_key=True)


def _machine_faults(path: KeyPath, pool: Pool, *, is_system: bool) -> Iterator[Fault]:
    yield from size_and_zone_faults(path, pool)
    if pool.image and pool.image not in IMAGES:
        yield Fault((*path, "image"), f"AKS has no image {quoted(pool.image)}.", suggest(pool.image, IMAGES))
    if pool.disk and pool.disk.type not in (None, "managed", "ephemeral"):
        yield Fault((*path, "disk", "type"), f"AKS has no {pool.disk.type}.", "Write managed or ephemeral.")
    if pool.disk and not 30 <= pool.disk.size <= 2048:
        yield Fault((*path, "disk"), "AKS takes disks of 30 to 2048 GB.", "Choose such a size.")
    if largest_size_of(pool) > 1000:
        yield Fault((*path, "autoscale" if pool.autoscale else "count"), "A pool has up to 1000 nodes.", "Split it.")
    for key in pool.labels:
        if key.startswith("kubernetes.azure.com/") or key in ("agentpool", "storageprofile", "storagetier"):
            yield Fault((*path, "labels", key), "AKS sets this label itself.", "Remove it.", in_key=True)
    if pool.extra:
        yield from extra_faults((*path, "extra"), pool.extra, POOL, OWN_ARGUMENTS[POOL])
    if pool.extra and is_system:
        # Any system pool may be the one that comes with the cluster.
        arguments = schema_of("azurerm")["arguments"]
        lacking = arguments[POOL].keys() - {*arguments[CLUSTER]["default_node_pool"], *OWN_ARGUMENTS[POOL]}
        for key in lacking & pool.extra.keys():
            yield Fault((*path, "extra", key), "A system pool does not take this.", "Set aks.mode: user.", in_key=True)


def _mode_faults(path: KeyPath, pool: Pool, doubts: Doubts, *, is_system: bool) -> Iterator[Fault]:
    own = pool.aks or AksPool()
    if own.mode == "system" and (why := bar_to_system(pool)):
        yield Fault((*path, "aks", "mode"), f"This cannot be a system pool: it {why}.", "Change that, or write user.")
    if not (pool.spot or doubts.about(*path, "spot")):
        for where in (x for x in given((*path, "aks"), own) if x[-1] in ("max_price", "eviction")):
            yield Fault(where, "This is for spot machines.", "Set spot: true, or remove it.", in_key=True)
    paces = [(*path, "max_surge")] * (pool.max_surge is not None) + [(*path, "aks", "upgrade")] * bool(own.upgrade)
    if pool.spot:
        yield from (Fault(x, "Azure sets the pace of a spot pool's upgrade.", "Remove it.", True) for x in paces)
    elif pool.max_surge is not None and own.upgrade and own.upgrade.surge_percent:
        yield Fault((*path, "max_surge"), "aks.upgrade.surge_percent says the same.", "Remove one of them.")
    elif pool.max_surge == 0 and is_system:
        yield Fault((*path, "max_surge"), "A system pool needs a spare node.", "Raise it, or set aks.mode: user.")
