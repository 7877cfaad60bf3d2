"""What a pool's servers are like, and how one of its `nodes` differs."""

from dataclasses import dataclass

from kubewright.importers.kube_hetzner.flags import arguments, pairs_of
from kubewright.importers.kube_hetzner.k3s_config import OwnSettings
from kubewright.importers.kube_hetzner.module import Module, filled, is_on
from kubewright.importers.naming import free_name
from kubewright.importers.settings import Settings
from kubewright.importers.source import Document

LONGHORN_PATH = "/var/longhorn"
_SYSTEM_RESERVED = "system-reserved=cpu=250m,memory=300Mi"
_RESERVED = {
    "control-plane": ("kube-reserved=cpu=250m,memory=1500Mi,ephemeral-storage=1Gi", _SYSTEM_RESERVED),
    "worker": ("kube-reserved=cpu=50m,memory=300Mi,ephemeral-storage=1Gi", _SYSTEM_RESERVED),
}
_NOT_INHERITED = ("swap_size", "zram_size", "kubelet_args", "selinux", "placement_group_compat_idx")
# What a node says to be without what its pool has.
_WITHOUT = {"volumes": {}, "floating_ip": False, "machine_backups": False, "public_ipv4": True, "public_ipv6": True}


@dataclass(frozen=True, kw_only=True)
class Shared:
    """The module's settings that reach every pool."""

    own: OwnSettings
    kubelet_args: dict[str, str]
    kubelet_args_of: dict[str, dict[str, str]]
    images: dict[str, str]
    has_placement_groups: bool
    has_nat: bool
    longhorn_filesystem: str | None  # None without Longhorn.


def shared_settings(module: Module, own: OwnSettings) -> Shared:
    settings = module.settings
    of_roles = {"control-plane": "k3s_control_plane_kubelet_args", "worker": "k3s_agent_kubelet_args"}
    return Shared(
        own=own,
        kubelet_args=arguments(settings, "k3s_global_kubelet_args"),
        kubelet_args_of={role: arguments(settings, key) for role, key in of_roles.items()},
        images={kind: settings.text(f"microos_{kind}_snapshot_id", "microos") for kind in ("x86", "arm")},
        has_placement_groups=is_on(settings, "enable_placement_groups", "placement_group_disable"),
        has_nat=settings.has("nat_router"),
        longhorn_filesystem=settings.text("longhorn_fstype", "ext4") if settings.flag("enable_longhorn") else None,
    )


def alike(shared: Shared, role: str, pool: Settings) -> Document:
    return _fixed(shared, role, pool, pool)


def with_nodes(shared: Shared, role: str, pool: Settings, nodes: dict[str, Settings]) -> Document:
    common = _fixed(shared, role, pool, pool)
    listed = dict[str, Document]()
    pool.idle("In kube-hetzner, too, it does not reach the entries of nodes.", *_NOT_INHERITED)
    common = {key: value for key, value in common.items() if key not in ("os", "kubernetes", "placement_group")}
    common |= filled({"labels": _labels(shared, role, pairs_of(pool.texts("labels", [])), {})})
    common |= {} if shared.has_placement_groups else {"placement_group": False}
    for key, node in nodes.items():
        own = _fixed(shared, role, pool, node)
        changes = {name: x for name, x in _WITHOUT.items() if name in common} | own
        changes["labels"] = {k: x for k, x in own.get("labels", {}).items() if common.get("labels", {}).get(k) != x}
        changes = {name: x for name, x in changes.items() if x != common.get(name, {} if name == "labels" else None)}
        if not node.flag("append_index_to_node_name", True):
            if any("node_name" in other for other in listed.values()):
                node.unsupported("append_index_to_node_name", "Only one node can have the pool's name. Set node_name.")
            else:
                changes["node_name"] = ""  # The pool's, once that is settled.
        listed[free_name(key, listed, "node", 8)] = changes
    return common | {"nodes": listed}


def autoscaled(
    shared: Shared,
    pool: Settings,
    labels: dict[str, str],
    taints: list[str],
    public: list[bool],
    kubelet_args: dict[str, str],
) -> Document:
    os = _os(pool)
    return filled(
        _server(shared, pool, pool)
        | _addresses(shared, public)
        | {"labels": _labels(shared, "worker", labels, os), "annotations": pool.pairs("annotations")}
        | {"taints": _taints(shared, "worker", taints), "os": os}
        | _kubelet(shared, "worker", pool, kubelet_args)
    )


def _fixed(shared: Shared, role: str, pool: Settings, node: Settings) -> Document:
    """`node` is the pool itself, where that has a count."""
    labels = pairs_of([*pool.texts("labels", []), *node.texts("labels", [])])
    public = [
        is_on(node, *keys, default=is_on(pool, *keys))
        for keys in ((f"enable_public_ipv{family}", f"disable_ipv{family}") for family in (4, 6))
    ]
    os = _os(node)
    entries = {
        **_server(shared, pool, node),
        **_addresses(shared, public),
        "machine_backups": node.flag("backups", pool.flag("backups", False)) or None,
        "placement_group": _placement_group(shared, role, pool, node),
        "floating_ip": _floating_ip(pool, node),
        "volumes": _volumes(shared, pool, node),
        "labels": _labels(shared, role, labels, os),
        "annotations": pool.pairs("annotations") | node.pairs("annotations"),
        "taints": _taints(shared, role, [*pool.texts("taints", []), *node.texts("taints", [])]),
        "os": os,
    }
    return filled(entries | _kubelet(shared, role, node, shared.kubelet_args_of[role]))


def _server(shared: Shared, pool: Settings, node: Settings) -> Document:
    machine = node.text("server_type", pool.text("server_type", "")).lower()
    image = shared.images["arm" if machine.startswith("cax") else "x86"]
    return {"machine": machine, "location": node.text("location", pool.text("location", "")), "image": image}


def _addresses(shared: Shared, public: list[bool]) -> Document:
    families = () if shared.has_nat else zip((4, 6), public, strict=True)
    return {f"public_ipv{family}": False for family, is_public in families if not is_public}


def _os(node: Settings) -> Document:
    selinux = None if node.flag("selinux", True) else "permissive"
    return filled({"swap": node.text("swap_size"), "zram": node.text("zram_size"), "selinux": selinux})


def _labels(shared: Shared, role: str, labels: dict[str, str], os: Document) -> dict[str, str]:
    of_swap = {"node.kubernetes.io/server-swap": "enabled"} if "swap" in os else {}
    return of_swap | labels | shared.own.roles[role].labels


def _taints(shared: Shared, role: str, taints: list[str]) -> list[str]:
    return list(dict.fromkeys(x.strip() for x in (*taints, *shared.own.roles[role].taints) if x.strip()))


def _kubelet(shared: Shared, role: str, node: Settings, of_role: dict[str, str]) -> Document:
    """Here the pool's own have the least say."""
    own = arguments(node, "kubelet_args", _RESERVED[role])
    wanted = own | shared.kubelet_args | of_role | shared.own.roles[role].kubelet_args
    return {"kubernetes": filled({"kubelet_args": wanted})}


def _placement_group(shared: Shared, role: str, pool: Settings, node: Settings) -> str | bool | None:
    name = node.text("placement_group", pool.text("placement_group", ""))
    index = node.number(_NOT_INHERITED[-1], 0)
    if not shared.has_placement_groups:
        return False
    return free_name(name, (), "group", 30) if name else f"{role}-group-{index + 1}" if index else None


def _floating_ip(pool: Settings, node: Settings) -> Document | bool | None:
    if not node.flag("floating_ip", pool.flag("floating_ip", False)):
        node.idle("There is no floating address.", "floating_ip_rdns")
        return None
    name = node.text("floating_ip_rdns", pool.text("floating_ip_rdns", ""))
    return {"reverse_dns": name} if name else True


def _volumes(shared: Shared, pool: Settings, node: Settings) -> Document | None:
    if not shared.longhorn_filesystem:
        node.idle("Without enable_longhorn, kube-hetzner makes no volume either.", "longhorn_volume_size")
        return None
    size = node.number("longhorn_volume_size", pool.number("longhorn_volume_size", 0))
    mount = node.text("longhorn_mount_path", pool.text("longhorn_mount_path", LONGHORN_PATH))
    volume = {"size": size, "mount": mount, "filesystem": shared.longhorn_filesystem}
    return {"longhorn": volume} if 10 <= size <= 10240 else None
