"""k3s's own keys, which kube-hetzner takes as maps and as command lines. Many have a key of their own here."""

from dataclasses import dataclass, field
from typing import Any

from kubewright.importers.chart_values import yaml_map
from kubewright.importers.kube_hetzner.flags import arguments, command_line, pairs_of
from kubewright.importers.kube_hetzner.module import Module
from kubewright.importers.secret_signs import script_has_secret
from kubewright.importers.source import Document
from kubewright.spec import k3s_config
from kubewright.spec.rancher_config import one_or_more

_PLACES = {
    "control-plane": ("control_planes_custom_config", "k3s_exec_server_args"),
    "worker": ("agent_nodes_custom_config", "k3s_exec_agent_args"),
}
_PARTS = ("traefik", "servicelb", "local-storage", "metrics-server", "coredns", "network-policy", "helm-controller")
_ALIASES = {"kube-controller-arg": "kube-controller-manager-arg"}
# kubewright has these so anyway.
_GIVEN = {"secrets-encryption": "true", "disable-cloud-controller": "true", "flannel-backend": "vxlan"}


@dataclass
class OfRole:
    config: Document = field(default_factory=dict)
    kubelet_args: dict[str, str] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    taints: list[str] = field(default_factory=list)


@dataclass
class OwnSettings:
    roles: dict[str, OfRole] = field(default_factory=lambda: {role: OfRole() for role in _PLACES})
    config: Document = field(default_factory=dict)
    tls_names: list[str] = field(default_factory=list)
    disabled: set[str] = field(default_factory=set)  # Keys of `kubernetes.bundled`.
    snapshots: Document = field(default_factory=dict)
    has_wireguard: bool = False


def own_settings(module: Module) -> OwnSettings:
    settings = module.settings
    own = OwnSettings()
    for role, (of_map, of_line) in _PLACES.items():
        for key, entries in ((of_map, yaml_map(settings, of_map).items()), (of_line, command_line(settings, of_line))):
            lost = [_with_advice(name) for name, value in entries if not _is_taken(own, role, name, value)]
            if lost:
                why = "kubewright decides them itself, k3s has no such key there, or they hold a secret"
                settings.unsupported(key, f"These are left out, since {why}: {', '.join(dict.fromkeys(lost))}.")
    for name, value in arguments(settings, "kube_apiserver_args").items():
        own.config.setdefault("kube-apiserver-arg", []).append(f"{name}={value}")
    return own


def _with_advice(name: str) -> str:
    if name not in (*k3s_config.SHAPES, *k3s_config.OWNED) and not name.replace("-", "").isalpha():
        return "a word that is no flag"
    return f"{name} (use {instead})" if (instead := k3s_config.OWNED.get(name)) else name


def _is_taken(own: OwnSettings, role: str, name: str, value: Any) -> bool:
    name = _ALIASES.get(name, name)
    of_role = own.roles[role]
    is_server = role == "control-plane"
    texts = [str(item).lower() if isinstance(item, bool) else str(item) for item in one_or_more(value)]
    if value is None or texts == [_GIVEN.get(name)]:
        return True
    if is_server and name.startswith(("etcd-s3", "etcd-snapshot-retention", "etcd-snapshot-schedule-cron")):
        own.snapshots[name] = value
    elif any(script_has_secret(text) for text in texts):
        return False
    elif name == "kubelet-arg":
        of_role.kubelet_args |= pairs_of(texts, "true")
    elif name == "node-label":
        of_role.labels |= pairs_of(texts)
    elif name == "node-taint":
        of_role.taints += texts
    elif name in k3s_config.EVERY_NODE:
        _add(of_role.config, name, value, texts)
    else:
        return is_server and _is_taken_of_servers(own, name, value, texts)
    return True


def _is_taken_of_servers(own: OwnSettings, name: str, value: Any, texts: list[str]) -> bool:
    words = [word.strip() for text in texts for word in text.split(",")]
    if name == "tls-san":
        own.tls_names += words
    elif name == "disable" and set(words) <= set(_PARTS):
        own.disabled |= {word.replace("-", "_") for word in words}
    elif (part := name.removeprefix("disable-")) in _PARTS:
        own.disabled |= {part.replace("-", "_")} if words == ["true"] else set()
    elif (name, words) == ("flannel-backend", ["wireguard-native"]):
        own.has_wireguard = True
    elif name in k3s_config.SERVERS_ONLY:
        _add(own.config, name, value, texts)
    else:
        return False
    return True


def _add(config: Document, name: str, value: Any, texts: list[str]) -> None:
    if k3s_config.SHAPES[name] == "list":
        config[name] = [*config.get(name, ()), *texts]
    else:
        config[name] = {"true": True, "false": False}.get(str(value), value)
