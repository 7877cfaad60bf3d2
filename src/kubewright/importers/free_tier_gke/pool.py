"""The one node pool."""

import re
from collections.abc import Iterator

from kubewright.importers.free_tier_gke import releases
from kubewright.importers.free_tier_gke.choices import chosen
from kubewright.importers.settings import Settings
from kubewright.importers.source import Document
from kubewright.spec.machine_keys import Disk

_ZONES_OF_A_REGION = 3
_SCOPES = [
    f"https://www.googleapis.com/auth/{name}"
    for name in (
        *("devstorage.read_only", "logging.write", "monitoring"),
        *("servicecontrol", "service.management.readonly", "trace.append"),
    )
]
_IMAGES = {"COS_CONTAINERD": None, "COS": None, "UBUNTU_CONTAINERD": "ubuntu", "UBUNTU": "ubuntu"}
_EFFECTS = {"NO_SCHEDULE": "NoSchedule", "PREFER_NO_SCHEDULE": "PreferNoSchedule", "NO_EXECUTE": "NoExecute"}
_DRIVERS = {
    "LATEST": "latest",
    "DEFAULT": "default",
    "GPU_DRIVER_VERSION_UNSPECIFIED": "default",
    "INSTALLATION_DISABLED": "none",
}


def pool(old: Settings, release: releases.Release, cluster: Document, project: str) -> Document:
    named = old.texts("node_locations", [])
    zones = list(dict.fromkeys(filter(None, (cluster["zone"], *named))))
    least, most, first = (x * (len(zones) or _ZONES_OF_A_REGION) for x in _sizes(old))
    is_spot, is_preemptible = _discount(old, release)
    policy = chosen(old, "location_policy", {"ANY": "any", "BALANCED": "balanced"}, "ANY")
    disk = old.number("disk_size_gb", 100)
    has_identity = old.flag("workload_metadata_enabled", release >= releases.WITH_WORKLOAD_IDENTITY)
    return {
        "machine": old.text("machine_type", "e2-medium" if release >= releases.WITH_MEDIUM_MACHINE else "e2-small"),
        "location": zones if named else None,
        "image": chosen(old, "image_type", _IMAGES, "COS_CONTAINERD"),
        "disk": None if disk == Disk().size else disk,
        "spot": is_spot or None,
        "autoscale": {"min": least, "max": most},
        "labels": {"mesh_id": f"proj-{project}"} if ":" not in project else None,
        "taints": list(_taints(old)),
        "gke": {
            "initial_count": first if first > least else None,
            "preemptible": is_preemptible,
            "gpu": _gpu(old.section("guest_accelerator_config")),
            "secure_boot": old.flag("shielded_vm_enable_secure_boot"),
            "integrity_monitoring": old.flag("shielded_vm_enable_integrity_monitoring"),
            "auto_upgrade": _upgrades(old, cluster["channel"]),
            "location_policy": None if is_spot == (policy == "any") else policy,
            "workload_identity": None if has_identity else False,
            "scopes": [_scope(text) for text in old.texts("oauth_scopes", _SCOPES)],
        },
        "extra": _read_only_port(old),
    }


def _sizes(old: Settings) -> tuple[int, int, int]:
    least = old.number("min_nodes", 1)
    most = old.number("max_nodes", 3)
    first = old.number("initial_node_count", 1)
    if most < max(least, 1):
        old.unsupported("max_nodes", "It is below min_nodes, or 0. Check autoscale.max, which has been raised.")
        most = max(least, 1)
    if not least <= first <= most:
        old.idle("The pool starts within its limits, where the autoscaler would take it.", "initial_node_count")
    return least, most, min(first, most)


def _discount(old: Settings, release: releases.Release) -> tuple[bool, bool]:
    """Spot and preemptible exclude each other, so the one that the input names wins over the other's default."""
    is_spot = old.flag("spot", release >= releases.WITH_SPOT and not old.flag("preemptible"))
    is_preemptible = old.flag("preemptible", release < releases.WITH_SPOT and not is_spot)
    if is_spot and is_preemptible:
        old.unsupported("preemptible", "It excludes spot, which the file has. Keep one of them.")
    return is_spot, is_preemptible and not is_spot


def _upgrades(old: Settings, channel: str) -> bool:
    if old.flag("auto_upgrade") is False and channel != "none":
        old.unsupported(
            "auto_upgrade", "A channel upgrades every pool. To stop that, set kubernetes.gke.channel: none."
        )
    return channel != "none" or old.flag("auto_upgrade", False)


def _scope(text: str) -> str:
    aliases = {"storage-ro": "devstorage.read_only", "logging-write": "logging.write"}
    return text if re.match("https?:", text) else f"https://www.googleapis.com/auth/{aliases.get(text, text)}"


def _taints(old: Settings) -> Iterator[str]:
    listed = old.value("taint") or []
    for taint in listed if isinstance(listed, list) else [listed]:
        if isinstance(taint, dict) and taint.get("key") and "value" in taint and str(taint.get("effect")) in _EFFECTS:
            value = str(taint["value"]).lower() if isinstance(taint["value"], bool) else taint["value"]
            yield f"{taint['key']}{'' if value in (None, '') else f'={value}'}:{_EFFECTS[taint['effect']]}"
        else:
            old.unsupported("taint", f"One is left out. Each needs a key, a value and one of {', '.join(_EFFECTS)}.")


def _gpu(old: Settings) -> Document | None:
    if not (count := old.number("count", 0)):
        old.idle("With a count of 0 there is no GPU.", "type", "gpu_driver_version")
        return None
    driver = chosen(old, "gpu_driver_version", _DRIVERS, "LATEST")
    return {"type": old.text("type", "nvidia-l4"), "count": count, "driver": driver}


def _read_only_port(old: Settings) -> Document | None:
    """GKE has it closed in every release that kubewright runs."""
    opened = {"node_config": {"kubelet_config": {"insecure_kubelet_readonly_port_enabled": "TRUE"}}}
    return opened if old.flag("kubelet_ro_port_enabled") else None
