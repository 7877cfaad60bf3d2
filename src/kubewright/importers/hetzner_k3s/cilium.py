"""Cilium, from its settings or from a file of values."""

import re
from ipaddress import ip_network
from typing import get_args

from kubewright.errors import InputError
from kubewright.importers.chart_values import with_secrets_apart, yaml_map
from kubewright.importers.hetzner_k3s.layouts import Config
from kubewright.importers.hetzner_k3s.table import TABLE
from kubewright.importers.reading import text_of
from kubewright.importers.settings import Settings
from kubewright.importers.source import Document, Source
from kubewright.spec.catalogue.cilium import HubbleMetric

_METRICS = "dns,drop,tcp,flow,port-distribution,icmp,http"
_PATH = "helm_values_path"


def cilium(old: Config, network: Document, private_range: str | None) -> Document | None:
    cni = old.root.section("networking").section("cni")
    own = cni.section("cilium")
    if network["plugin"] != "cilium":
        own.idle("The pod network is not Cilium.")
        cni.idle("The pod network is not Cilium.", "cilium_egress_gateway")
        return None
    version = {"version": own.text("chart_version", "").strip().removeprefix("v") or None}
    if (values := _values_file(own, old.source)) is not None:
        why = "The file of values takes its place."
        cni.idle(why, "cilium_egress_gateway")
        own.idle(why, *set(TABLE.keys_under("networking.cni.cilium")) - {_PATH, "chart_version"})
        return version | with_secrets_apart(old.source, values, "cilium")
    if own.text("encryption_type", "wireguard") != "wireguard":
        own.unsupported("encryption_type", "The file uses WireGuard. IPsec needs its key as a Secret, and values.")
    hubble, of_hubble = _hubble(own)
    protocol = own.text("tunnel_protocol")
    host = own.text("k8s_service_host")
    port = own.number("k8s_service_port")
    values = {
        "encryption": {"nodeEncryption": True} if network["wireguard"] else None,
        "tunnelProtocol": protocol != "vxlan" and protocol,
        "k8sServiceHost": host != "127.0.0.1" and host,
        "k8sServicePort": port != 6444 and port,
        "hubble": of_hubble,
        "resources": _asking(own.text("agent_memory_request", "512Mi")),
        "operator": {
            "replicas": own.number("operator_replicas", 1),
            "resources": _asking(own.text("operator_memory_request", "128Mi")),
        },
    }
    return version | {
        "routing": _routing(own, network["pods"], private_range),
        "egress_gateway": cni.flag("cilium_egress_gateway"),
        **hubble,
        "values": {key: value for key, value in values.items() if value},
    }


def _asking(memory: str) -> Document:
    return {"requests": {"memory": memory}}


def _values_file(own: Settings, source: Source) -> Document | None:
    if not (path := own.text(_PATH)):
        return None
    try:
        holder = Settings(TABLE, {_PATH: text_of(source.folder / path)}, "networking.cni.cilium")
    except (InputError, ValueError):
        own.unsupported(_PATH, f"{path} cannot be read from the input's folder. Copy it into addons.cilium.values.")
        return None
    if not (values := yaml_map(holder, _PATH)):
        own.unsupported(_PATH, f"{path} is not one map of values. Correct it and import again.")
    return values or None


def _hubble(own: Settings) -> tuple[Document, Document]:
    """The add-on's keys, and the chart's `hubble`."""
    if not own.flag("hubble_enabled", True):
        own.idle("Hubble is off.", "hubble_metrics", "hubble_relay_enabled", "hubble_ui_enabled")
        return {}, {}
    metrics = re.findall("[^{}, ]+", ",".join(own.texts("hubble_metrics", [_METRICS])))
    values: Document = {x: {"enabled": False} for x in ("relay", "ui") if not own.flag(f"hubble_{x}_enabled", True)}
    if "relay" in values:
        values["ui"] = {"enabled": False}  # The chart refuses the interface without the relay.
    if set(metrics) <= set(get_args(HubbleMetric)):
        return {"hubble": True, "hubble_metrics": metrics}, values
    return {"hubble": True}, values | {"metrics": {"enabled": metrics}}


def _routing(own: Settings, pods: str, private_range: str | None) -> str | None:
    if (mode := own.text("routing_mode")) != "native":
        return mode
    try:
        inner = ip_network(pods)
        outer = ip_network(private_range or "")
        if outer.overlaps(inner) and outer.prefixlen < inner.prefixlen:
            return mode
    except ValueError:
        pass
    own.unsupported("routing_mode", "The file uses a tunnel. native needs a private network around network.pods.")
    return None
