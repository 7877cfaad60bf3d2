"""k3s itself: its release, its flags and its own parts."""

import re
from ipaddress import ip_address, ip_network

from kubewright.importers.hetzner_k3s.layouts import Config
from kubewright.importers.hetzner_k3s.lines import arguments, flags
from kubewright.importers.k3s_registries import registries_of
from kubewright.importers.source import Document
from kubewright.spec.values import OLDEST_MINOR

OLDEST = f"1.{OLDEST_MINOR}"
_REGISTRIES = "addons.embedded_registry_mirror.private_registry_config"
_BUNDLED = {
    "traefik": "traefik",
    "servicelb": "servicelb",
    "metrics_server": "metrics_server",
    "local_storage": "local_path_storage_class",
}
# With the flag by which hetzner-k3s opens each one's metrics to other nodes.
_COMPONENTS = {
    "kube-apiserver-arg": ("kube_api_server_args", None),
    "kube-controller-manager-arg": ("kube_controller_manager_args", "bind-address"),
    "kube-scheduler-arg": ("kube_scheduler_args", "bind-address"),
    "kube-proxy-arg": ("kube_proxy_args", "metrics-bind-address"),
}


def kubernetes(old: Config, network: Document, *, is_autoscaled: bool) -> Document:
    config: Document = {key: _component(old, *source) or None for key, source in _COMPONENTS.items()}
    if network["plugin"] == "cilium":
        old.idle("Cilium replaces kube-proxy.", "kube_proxy_args")
        del config["kube-proxy-arg"]
    config |= {
        "etcd-expose-metrics": True,
        "embedded-registry": old.flag("addons.embedded_registry_mirror.enabled", not old.is_flat) or None,
        "cluster-dns": _dns_address(old, network["services"]),
        "cluster-domain": old.text("networking.cluster_domain") or None,
    }
    switches = {key: old.flag(f"addons.{name}.enabled", False) for key, name in _BUNDLED.items()}
    return {
        "distribution": "k3s",
        "version": _version(old),
        "bundled": switches,
        "kubelet_args": flags(old.root, "kubelet_args") or None,
        "registries": registries_of(*old.at(_REGISTRIES), old.source, is_autoscaled=is_autoscaled),
        "config": config,
    }


def _version(old: Config) -> str:
    found = re.fullmatch(r"v?(1\.([1-9]\d?)(\.\d{1,2}(\+k3s\d)?)?)", old.text("k3s_version").strip())
    if found and int(found[2]) >= OLDEST_MINOR:
        return found[1]
    instead = f"kubewright runs releases from {OLDEST} on, and the file has that. Check your workloads against it."
    old.unsupported("k3s_version", instead)
    if not old.root.has("k3s_version"):
        old.source.note(f"The input has no k3s_version, so the file has {OLDEST}.")
    return OLDEST


def _component(old: Config, key: str, binding: str | None) -> list[str]:
    own = arguments(old.root, key)
    return own if not binding or any(x.startswith(f"{binding}=") for x in own) else [f"{binding}=0.0.0.0", *own]


def _dns_address(old: Config, services: str) -> list[str] | None:
    """k3s takes the tenth of the services' range unasked."""
    if not (text := old.text("networking.cluster_dns")):
        return None
    try:
        address = ip_address(text)
        whole = ip_network(services)
        if address in whole:
            return None if address == whole.network_address + 10 else [text]
    except ValueError:
        pass
    old.unsupported("networking.cluster_dns", "It is not in network.services, so k3s takes the tenth address there.")
    return None
