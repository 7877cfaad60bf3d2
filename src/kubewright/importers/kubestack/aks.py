"""`azurerm/cluster` and its pools."""

import re

from kubewright.importers.kubestack import reading
from kubewright.importers.kubestack.workspace import Workspace
from kubewright.importers.settings import Settings
from kubewright.importers.source import Document
from kubewright.spec.managed.aks_keys import CRITICAL_TAINT, NO_ZONE

_DEFAULT = "default_node_pool."
_SPOT = "kubernetes.azure.com/scalesetpriority"
_OF_NETWORK = ("vnet_address_space", "subnet_address_prefixes", "subnet_service_endpoints", "legacy_vnet_name")
_UPGRADE = ("max_surge", "drain_timeout_in_minutes", "node_soak_duration_in_minutes")
_CHANNELS = reading.same("none", "patch", "stable", "rapid", "node-image")


def document(space: Workspace) -> Document:
    old = space.old
    pools = {reading.name_of(old.text(f"{_DEFAULT}name", "default")): _default_pool(old)}
    for module, pool in space.pools():
        name = reading.name_of(pool.text("node_pool_name", module.label.rpartition("node_pool_")[2]), pools)
        pools[name] = _other_pool(space, pool)
    plugin = reading.choice(old, "network_plugin", reading.same("kubenet", "azure"), "kubenet")
    is_flat = plugin == "azure"
    domain = reading.domain(old)
    if is_flat:
        old.idle("Pods have addresses of the subnet.", "pod_cidr")
    else:
        old.idle("With kubenet, AKS makes the network, as it did for Kubestack.", *_OF_NETWORK)
    if not domain:
        old.idle("No address is reserved.", "default_ingress_ip_zones")
    own = {
        "network_plugin": plugin,
        "subnet": _subnet(old) if is_flat else None,
        "ingress_zones": (domain and reading.words(old, "default_ingress_ip_zones")) or None,
    }
    network = {"range": _ranges(old, "vnet_address_space", "10.0.0.0/8")} if is_flat else None
    return {
        "kubernetes": {
            "distribution": "aks",
            "version": reading.version(old, "kubernetes_version"),
            "aks": own | _settings(old),
        },
        "providers": {"cloud": _provider(space) | {"network": network}},
        "network": {
            "pods": None if is_flat else old.text("pod_cidr", "10.244.0.0/16"),
            "services": old.text("service_cidr", "10.0.0.0/16"),
        },
        "pools": pools,
        "domain": domain,
    }


def _provider(space: Workspace) -> Document:
    given = space.provider("azurerm", "subscription_id")
    group = space.old.text("resource_group")
    return {
        "type": "azure",
        "region": _region(space),
        "subscription": space.known_text(given, "subscription_id"),
        "resource_group": group,
        "labels": reading.pairs(space.old, "additional_metadata_labels") or None,
    }


def _region(space: Workspace) -> str:
    """Kubestack asks Azure for the resource group's. Its own command puts that into the module's name."""
    place, (_, _, last) = space.cluster.place, space.cluster.label.rpartition("_")
    if re.fullmatch(r"aks_.+_[a-z]*(north|south|east|west|central)[a-z]*\d?", space.cluster.label):
        space.source.note(f"The region {last} is from the name of {place}. Check that its resource groups are there.")
        return last
    space.source.note(f"Only Azure knows the region of {place}, which is its resource group's. Replace `unknown`.")
    return "unknown"


def _settings(old: Settings) -> Document:
    if old.flag("disable_managed_identities") is False:
        old.idle("The cluster has a managed identity.", "disable_managed_identities")
    if old.flag("legacy_vnet_name") is False:
        old.idle("The network is named as the cluster.", "legacy_vnet_name")
    identity = old.text("user_assigned_identity_id")
    return {
        "network_policy": reading.choice(old, "network_policy", reading.same("calico", "azure", "cilium"), "calico"),
        "tier": reading.choice(
            old, "sku_tier", reading.same("free", "standard", "premium") | {"paid": "standard"}, "free"
        ),
        "channel": reading.choice(old, "automatic_channel_upgrade", _CHANNELS, "none"),
        "dns_prefix": old.text("dns_prefix", "api"),
        "dns_address": old.text("dns_service_ip"),
        "identity": identity and {"existing": identity},
        "workload_identity": False,
        "logs": {"control_plane": []} if old.flag("enable_log_analytics", True) else None,
        "azure_policy": old.flag("enable_azure_policy_agent"),
        "keda": old.flag("keda_enabled"),
        "vertical_pod_autoscaler": old.flag("vertical_pod_autoscaler_enabled"),
    }


def _subnet(old: Settings) -> Document:
    return {
        "range": _ranges(old, "subnet_address_prefixes", "10.1.0.0/16"),
        "service_endpoints": reading.words(old, "subnet_service_endpoints"),
    }


def _ranges(old: Settings, key: str, default: str) -> str:
    first, *others = reading.words(old, key) or [default]
    if others:
        old.unsupported(key, "The file has only the first range. For more, bring a subnet as network.existing.")
    return first


def _default_pool(old: Settings) -> Document:
    reading.only(old, f"{_DEFAULT}type", "virtualmachinescalesets", "Every pool is a scale set.")
    pool = _pool(old, _DEFAULT, scales=not old.has("agent_pool_profile_count"))
    if "autoscale" in pool:
        old.idle("The autoscaler decides, from min_count on.", f"{_DEFAULT}node_count")
    surge, upgrade = _upgrade(old, f"{_DEFAULT}upgrade_settings.")
    return pool | {
        "disk": old.number(f"{_DEFAULT}os_disk_size_gb", 30),
        "taints": [CRITICAL_TAINT] * old.flag(f"{_DEFAULT}only_critical_addons", False),
        "max_surge": surge,
        "aks": {"mode": "system", "max_pods": old.number("max_pods"), "upgrade": upgrade},
    }


def _other_pool(space: Workspace, old: Settings) -> Document:
    pool = _pool(old, "")
    is_spot = old.flag("use_spot", False)
    if "autoscale" in pool and old.number("node_count") not in (None, pool["autoscale"]["min"]):
        old.unsupported("node_count", "An autoscaled pool starts at its minimum. Raise that to start with more.")
    elif "autoscale" in pool and old.number("node_count") is not None:
        old.idle("The pool starts at its minimum, which is the same.", "node_count")
    size = old.number("os_disk_size_gb")
    is_ephemeral = reading.choice(old, "os_disk_type", reading.same("managed", "ephemeral")) == "ephemeral"
    if is_ephemeral and not size:
        space.source.note(f"The ephemeral disks of {old.place} have 40 GB. Azure chose their size before: see disk.")
    surge, upgrade = (None, None) if is_spot else _upgrade(old, "upgrade_settings.")
    return pool | {
        "disk": {"size": size, "type": "ephemeral"} if is_ephemeral else size,
        "spot": is_spot or None,
        "labels": {key: value for key, value in old.pairs("node_labels").items() if key != _SPOT or not is_spot},
        "taints": old.texts("node_taints"),
        "max_surge": surge,
        "aks": {"max_pods": old.number("max_pods", 110), "upgrade": upgrade} | _spot(old, is_spot=is_spot),
    }


def _spot(old: Settings, *, is_spot: bool) -> Document:
    if not is_spot:
        old.idle("The pool is not of spot machines.", "eviction_policy", "max_spot_price")
        return {}
    for key in _UPGRADE:
        old.unsupported(f"upgrade_settings.{key}", "Azure sets the pace of a spot pool's upgrade. Do without it.")
    price = old.text("max_spot_price", "-1")
    return {
        "eviction": reading.choice(old, "eviction_policy", reading.same("delete", "deallocate")),
        "max_price": None if price == "-1" else float(price) if re.fullmatch(r"\d*\.?\d+", price) else price,
    }


def _pool(old: Settings, at: str, *, scales: bool = True) -> Document:
    """Where the typed releases require a setting, the default is the flat ones'."""
    machine = old.text(f"{at}vm_size") if old.has(f"{at}vm_size") else "Standard_B2s"
    if old.flag(f"{at}enable_auto_scaling", scales):
        least = old.number(f"{at}min_count", 1)
        size: Document = {"autoscale": {"min": least, "max": old.number(f"{at}max_count", max(least, 1))}}
    else:
        size = {"count": old.number(f"{at}node_count", 1)}
        old.idle("The pool has a fixed size.", f"{at}min_count", f"{at}max_count")
    zones = [int(x) if x.isdecimal() else x for x in reading.words(old, "availability_zones") or ()]
    return {"machine": machine, **size, "location": zones or NO_ZONE}


def _upgrade(old: Settings, at: str) -> tuple[int | None, Document | None]:
    """A surge in nodes, and the rest."""
    if not (surge := re.fullmatch(r"(\d{1,4})(%?)", old.text(f"{at}max_surge", "10%"))):
        old.unsupported(f"{at}max_surge", "It has to be a number or a percentage. Correct it and import again.")
    upgrade = {
        "surge_percent": int(surge[1]) if surge and surge[2] and surge[1] != "10" else None,
        "drain_minutes": old.number(f"{at}drain_timeout_in_minutes") or None,
        "soak_minutes": old.number(f"{at}node_soak_duration_in_minutes") or None,
    }
    return int(surge[1]) if surge and not surge[2] else None, upgrade if any(upgrade.values()) else None
