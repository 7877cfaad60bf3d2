"""Mistakes in a file for GKE."""

import itertools
import re
from collections.abc import Iterator
from ipaddress import ip_network
from typing import Any

from kubewright.spec.cloud_keys import Provider
from kubewright.spec.extra import extra_faults
from kubewright.spec.machine_ranges import given_or_usual_ranges, node_range
from kubewright.spec.managed.gke_keys import Gke, GkePool
from kubewright.spec.managed.naming import cloud_name
from kubewright.spec.model import ClusterSpec, Pool
from kubewright.spec.nodes import largest_size_of, size_of
from kubewright.spec.problems import Doubts, Fault, KeyPath, dotted, quoted, suggest

# By section: what it acts on beside the keys that all three take.
TAKES = {"Provider": ("project", "credentials"), "Network": ("pods",), "Pool": ("max_surge", "public_ipv4")}
# The resources that take `extra`, and what it may not set. It is merged into a block that is named with a dot.
OWN_ARGUMENTS = {
    "google_container_cluster": (
        *("id", "name", "location", "project", "network", "subnetwork", "networking_mode", "ip_allocation_policy"),
        *("min_master_version", "node_version", "release_channel", "maintenance_policy", "resource_labels"),
        *("deletion_protection", "deletion_policy", "enable_autopilot", "cluster_ipv4_cidr", "node_locations"),
        *("initial_node_count", "remove_default_node_pool", "node_config", "node_pool", "default_max_pods_per_node"),
        *("private_cluster_config", "control_plane_endpoints_config", "master_authorized_networks_config"),
        *("datapath_provider", "enable_cilium_clusterwide_network_policy", "network_policy", "dns_config"),
        *("enable_intranode_visibility", "gateway_api_config", "workload_identity_config", "enable_shielded_nodes"),
        *("confidential_nodes", "database_encryption", "binary_authorization", "cluster_autoscaling"),
        *("logging_config", "monitoring_config", "logging_service", "monitoring_service"),
        *(f"addons_config.{x}" for x in ("horizontal_pod_autoscaling", "http_load_balancing", "dns_cache_config")),
        *(f"addons_config.{x}_csi_driver_config" for x in ("gce_persistent_disk", "gcp_filestore", "gcs_fuse")),
        *(f"addons_config.{x}_config" for x in ("gke_backup_agent", "config_connector", "ray_operator")),
        "addons_config.network_policy_config",
    ),
    "google_container_node_pool": (
        *("id", "name", "name_prefix", "cluster", "location", "project", "version", "deletion_policy", "autoscaling"),
        *("node_count", "initial_node_count", "node_locations", "max_pods_per_node", "management", "upgrade_settings"),
        *(f"network_config.{x}" for x in ("enable_private_nodes", "create_pod_range", "pod_ipv4_cidr_block")),
        *(f"node_config.{x}" for x in ("machine_type", "image_type", "disk_size_gb", "disk_type", "spot", "tags")),
        *(f"node_config.{x}" for x in ("preemptible", "labels", "taint", "service_account", "oauth_scopes")),
        *(f"node_config.{x}" for x in ("guest_accelerator", "shielded_instance_config", "workload_metadata_config")),
        *(f"node_config.{x}" for x in ("ephemeral_storage_local_ssd_config", "resource_labels", "metadata")),
    ),
    "google_compute_router": ("id", "name", "project", "region", "network", "description", "deletion_policy"),
}
IMAGES = {"cos": "COS_CONTAINERD", "ubuntu": "UBUNTU_CONTAINERD"}

_OWN = ("kubernetes", "gke")
DISKS = ("pd-balanced", "pd-standard", "pd-ssd", "hyperdisk-balanced")
_CONFIDENTIAL = ("n2d", "c2d", "c3d", "c4d")
_WITH_GPUS = ("n1", "g2", "g4", "a2", "a3", "a4", "a4x")


def gke_of(spec: ClusterSpec) -> Gke:
    return spec.kubernetes.gke or Gke()


def is_private(spec: ClusterSpec, pool: Pool) -> bool:
    return gke_of(spec).private_nodes if pool.public_ipv4 is None else not pool.public_ipv4


def has_nat(spec: ClusterSpec) -> bool:
    own = gke_of(spec)
    return own.nat is not False and bool(own.iap_proxy or any(is_private(spec, x) for x in spec.pools.values()))


def faults(spec: ClusterSpec, doubts: Doubts, provider: str) -> Iterator[Fault]:
    yield from provider_faults(("providers", provider), spec.providers[provider], doubts, "GKE", "kubernetes.gke.zone")
    if not doubts.about("name") and not re.fullmatch(r"[a-z].{0,39}", name := cloud_name(spec)):
        yield Fault(("name",), f"GKE does not take the name {name}.", "Begin with a letter, and use up to 40 in all.")
    is_known = not any(path[:2] == _OWN for path in doubts.paths)
    yield from _conflicts(spec) if is_known else ()
    yield from _zone_faults(spec, spec.providers[provider].region or "")
    if is_known and not (doubts.about("network", "*") or doubts.about("providers", provider, "network", "*")):
        yield from _range_faults(spec, provider)
    own = gke_of(spec)
    yield from _extra((*_OWN, "extra"), own.extra, "google_container_cluster")
    yield from _extra((*_OWN, "nat", "router"), own.nat.router if own.nat else None, "google_compute_router")
    for name, pool in spec.pools.items():
        if not (doubts.about("pools", name, "*") or doubts.about("pools", name, "gke", "*")):
            yield from _pool_faults(("pools", name), pool, own)


def provider_faults(path: KeyPath, provider: Provider, doubts: Doubts, title: str, zone_key: str) -> Iterator[Fault]:
    if provider.project is None and not doubts.about(*path, "project"):
        yield Fault(path, f"{title} needs a project.", "Add project, with its id.")
    elif provider.project and not re.fullmatch(r"([a-z0-9.-]+:)?[a-z][-a-z0-9]*", provider.project):
        yield Fault((*path, "project"), f"{quoted(provider.project)} is not a project's id.", "Write one like shop-42.")
    if re.search(r"\d-[a-z]$", provider.region or ""):
        yield Fault((*path, "region"), "This is a zone.", f"Write its region, and name it as {zone_key}.")
    elif provider.region and not re.fullmatch(r"[a-z]+-[a-z]+\d+", provider.region):
        yield Fault((*path, "region"), "This is not a region of Google's.", "Write one like europe-west1.")
    if provider.network is False:
        yield Fault((*path, "network"), f"{title} needs a network.", "Remove this, or name one as existing.")
    brought = str((provider.network and provider.network.existing) or "")
    if brought and not re.fullmatch(rf"projects/{re.escape(provider.project or '')}/global/networks/[-\w]+", brought):
        fix = f"Write projects/{provider.project}/global/networks/NAME."
        yield Fault(
            (*path, "network", "existing"), "This is not a network of the project. A Shared VPC is not supported.", fix
        )
    for key, value in (provider.labels or {}).items():
        if not re.fullmatch(r"(?!kubewright-|goog)[a-z][-a-z0-9_]{0,62}=[-a-z0-9_]{0,63}", f"{key}={value}"):
            fix = "Use up to 63 lower-case letters, digits, '-' and '_', and not kubewright- or goog at the start."
            yield Fault((*path, "labels", key), "Google does not take this label.", fix)


def _conflicts(spec: ClusterSpec) -> Iterator[Fault]:
    own = gke_of(spec)
    addons = gke_of(spec).addons
    needs: list[tuple[KeyPath, object, bool, str]] = [
        (("network_policy",), own.network_policy, not own.dataplane_v2, "dataplane_v2: false"),
        (("dataplane_metrics",), own.dataplane_metrics, own.dataplane_v2, "dataplane_v2"),
        (("dataplane_metrics",), own.dataplane_metrics, own.managed_prometheus, "managed_prometheus"),
        (("dataplane_relay",), own.dataplane_relay, own.dataplane_v2, "dataplane_v2"),
        (("clusterwide_policies",), own.clusterwide_policies, own.dataplane_v2, "dataplane_v2"),
        (("gateway_api",), own.gateway_api, addons.http_load_balancing, "addons.http_load_balancing"),
        (("iap_proxy",), own.iap_proxy, own.private_endpoint, "private_endpoint"),
        (("iap_proxy",), own.iap_proxy, own.nat is not False, "nat"),
        (("iap_proxy",), own.iap_proxy, not own.dns_endpoint, "dns_endpoint: false"),
        (("nat",), own.nat, has_nat(spec), "a pool of private nodes"),
        (("addons", "config_connector"), addons.config_connector, own.workload_identity, "workload_identity"),
        (("addons", "gcs_fuse_csi"), addons.gcs_fuse_csi, own.workload_identity, "workload_identity"),
        (("managed_prometheus",), own.managed_prometheus, bool(own.metrics), "metrics"),
    ]
    for path, is_set, is_met, what in needs:
        if is_set and not is_met:
            yield Fault((*_OWN, *path), f"This needs {what}.", "Change one of the two.")
    for key, components in (("logs", own.logs), ("metrics", own.metrics)):
        if components and "system_components" not in components:
            yield Fault((*_OWN, key), "GKE sends others only along with system_components.", "Add it.")
    if own.gateway_api and getattr(spec.addons, "gateway-api", None):
        yield Fault(("addons", "gateway-api"), "GKE's gateway_api brings these kinds itself.", "Keep one of them.")
    if (account := own.service_account) and account.existing and account.roles != type(account)().roles:
        message = "kubewright does not change an account of yours."
        yield Fault((*_OWN, "service_account", "roles"), message, "Remove it.")
    for name, exclusion in own.maintenance_exclusions.items():
        if exclusion.end <= exclusion.start:
            yield Fault((*_OWN, "maintenance_exclusions", name, "end"), "This is not after start.", "Correct it.")
        if exclusion.scope != "all" and own.channel == "none":
            yield Fault((*_OWN, "maintenance_exclusions", name, "scope"), "This needs a channel.", "Remove it.")
    for text in spec.api.allow or ():
        if (
            ":" in text
            or (own.private_endpoint and ip_network(text).is_global)
            or (own.private_endpoint and text.endswith("/0"))
        ):
            what = "IPv4 only" if ":" in text else "only private ranges for a private endpoint"
            yield Fault(("api", "allow"), f"GKE takes {what}, and not {text}.", "Remove it.")


def _zone_faults(spec: ClusterSpec, region: str) -> Iterator[Fault]:
    named: dict[KeyPath, tuple[str, ...]] = {("pools", x, "location"): y.location or () for x, y in spec.pools.items()}
    named[(*_OWN, "zone")] = tuple(filter(None, [gke_of(spec).zone]))
    for path, zones in named.items():
        for zone in (zone for zone in zones if not re.fullmatch(rf"{region}-[a-z]", zone)):
            yield Fault(path, f"{quoted(zone)} is not a zone of {region}.", f"Write one like {region}-b.")


def _range_faults(spec: ClusterSpec, name: str) -> Iterator[Fault]:
    own = gke_of(spec)
    provider = spec.providers[name]
    several: dict[KeyPath, tuple[str | None, ...]] = {
        ("network", "pods"): spec.network.pods,
        ("network", "services"): spec.network.services,
        ("providers", name, "network", "range"): given_or_usual_ranges(provider),
        **{(*_OWN, key): (getattr(own, key),) for key in ("control_plane_range", "proxy_range", "psc_range")},
        (*_OWN, "iap_proxy", "range"): (own.iap_proxy.range if own.iap_proxy else None,),
        **{("pools", key, "gke", "pods"): (pool.gke.pods,) for key, pool in spec.pools.items() if pool.gke},
    }
    ranges = [(path, ip_network(text)) for path, texts in several.items() for text in texts if text]
    for path in (path for path, network in ranges if network.version == 6):
        yield Fault(path, "This release runs GKE on IPv4 alone.", "Remove the IPv6 range.")
    for (first, taken), (path, network) in itertools.combinations(ranges, 2):
        if network.overlaps(taken):
            yield Fault(path, f"{network} overlaps {dotted(first)} ({taken}).", "Give each a range of its own.")
    if own.control_plane_range and not own.control_plane_range.endswith("/28"):
        yield Fault((*_OWN, "control_plane_range"), "GKE takes only a /28.", "Write one like 172.16.0.32/28.")
    if not 16 <= ip_network(spec.network.services[0]).prefixlen <= 28 and ":" not in spec.network.services[0]:
        yield Fault(("network", "services"), "GKE takes from /16 to /28.", "Correct it.")
    # A node takes the smallest block with two addresses for each pod.
    pools = [(largest_size_of(pool), pool.gke or GkePool()) for pool in spec.pools.values()]
    needed = sum(size << (2 * (x.max_pods or own.max_pods) - 1).bit_length() for size, x in pools if not x.pods)
    if needed > ip_network(spec.network.pods[0]).num_addresses:
        fix = f"Use a /{32 - (needed - 1).bit_length()} or larger, or lower max_pods."
        yield Fault(("network", "pods"), "This is too small for the pools at their largest.", fix)
    if sum(size for size, _ in pools) + 4 > ip_network(node_range(provider)).num_addresses:
        message = "This is too small for the pools at their largest."
        yield Fault(("providers", name, "network", "range"), message, "Set a larger range.")


def _pool_faults(path: KeyPath, pool: Pool, cluster: Gke) -> Iterator[Fault]:
    own = pool.gke or GkePool()
    family = (pool.machine or "").partition("-")[0]
    if not str(path[1])[0].isalpha():
        yield Fault(path, "At GKE, a pool's name begins with a letter.", "Rename it.", in_key=True)
    if pool.machine and not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)+", pool.machine):
        yield Fault((*path, "machine"), "This is not a type of Google's.", "Write one like e2-standard-4.")
    if pool.image and pool.image not in IMAGES:
        yield Fault((*path, "image"), f"GKE has no image {quoted(pool.image)}.", suggest(pool.image, IMAGES))
    if pool.disk and pool.disk.type and pool.disk.type not in DISKS:
        yield Fault((*path, "disk", "type"), "GKE has no such disk.", suggest(pool.disk.type, DISKS))
    if not pool.autoscale and size_of(pool) % (zones := len(pool.location or "1")):
        message = f"GKE gives each of the {zones} zones the same number of nodes."
        yield Fault((*path, "count"), message, f"Use a multiple of {zones}, fewer zones, or autoscale.")
    if cluster.confidential_nodes and (family not in _CONFIDENTIAL or pool.spot):
        message = f"Confidential nodes need a machine of {', '.join(_CONFIDENTIAL)}, without spot."
        yield Fault((*path, "spot" if pool.spot else "machine"), message, "Change it, or remove confidential_nodes.")
    if own.gpu and (family not in _WITH_GPUS or (own.gpu.type == "nvidia-l4") != (family == "g2")):
        message = f"{pool.machine} does not take {own.gpu.type}."
        yield Fault((*path, "gke", "gpu"), message, "Use g2-standard for nvidia-l4, or see Google's list of GPUs.")
    if (first := own.initial_count) is not None and not (
        pool.autoscale and size_of(pool) <= first <= pool.autoscale.max
    ):
        yield Fault((*path, "gke", "initial_count"), "This must lie within autoscale.", "Correct it, or remove it.")
    conflicts = {
        ("preemptible",): own.preemptible and pool.spot and "The pool is spot already.",
        ("auto_upgrade",): not own.auto_upgrade and cluster.channel != "none" and "A channel upgrades every pool.",
        ("location_policy",): own.location_policy and not pool.autoscale and "This is for autoscale.",
        ("workload_identity",): own.workload_identity and not cluster.workload_identity and "The cluster has it off.",
        ("gpu", "clients"): own.gpu and own.gpu.clients and not own.gpu.sharing and "This is for sharing.",
    }
    yield from (
        Fault((*path, "gke", *key), why, "Remove it.") for key, why in conflicts.items() if isinstance(why, str)
    )
    yield from _extra((*path, "extra"), pool.extra, "google_container_node_pool")


def _extra(path: KeyPath, extra: dict[str, Any] | None, resource: str) -> Iterator[Fault]:
    own = OWN_ARGUMENTS[resource]
    yield from extra_faults(path, extra, resource, own) if extra else ()
    for block in {name.partition(".")[0] for name in own if "." in name} & (extra or {}).keys():
        if not isinstance(inner := (extra or {})[block], dict):
            yield Fault((*path, block), "This must be a map.", "Write its entries as name: value.")
            continue
        for key in (key for key in inner if f"{block}.{key}" in own):
            fix = "Remove it, or use the file's own key."
            yield Fault((*path, block, key), f"kubewright sets {key} itself.", fix, in_key=True)
