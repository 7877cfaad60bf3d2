"""The keys of config.yaml that are k3s's own."""

from kubewright.distros.base import Layout
from kubewright.distros.rancher import config
from kubewright.distros.rancher.config import Settings
from kubewright.distros.rancher.product import Product
from kubewright.hosts.mesh import LINK
from kubewright.spec import k3s_config
from kubewright.spec.nodes import Node
from kubewright.spec.values import API_PORT

K3S = Product(
    name="k3s",
    keys=k3s_config.KEYS,
    server_unit="k3s",
    agent_unit="k3s-agent",
    join_port=API_PORT,
    dns_deployment="coredns",
    start_seconds="300",
)
_SWITCHES = ("cloud_controller", "helm_controller", "kube_proxy", "network_policy")


def agreed(layout: Layout) -> Settings:
    parts = config.bundled(layout.spec, layout.wiring)
    return config.agreed_by_user(K3S, layout) | config.switches(parts, *_SWITCHES) | {"servicelb": parts.servicelb}


def lasting(layout: Layout, node: Node) -> Settings:
    own = config.of_servers(K3S, layout, node, _of_servers(layout)) if node.is_control_plane else {}
    return config.lasting(K3S, layout, node, own)


def _of_servers(layout: Layout) -> Settings:
    spec = layout.spec
    record = layout.record
    parts = config.bundled(layout.spec, layout.wiring)
    manifests = ("coredns", "local_storage", "metrics_server", "servicelb", "traefik")
    settings: Settings = {
        "secrets-encryption": True,
        "disable": [name.replace("_", "-") for name in manifests if not getattr(parts, name)],
        **config.switches(parts, *_SWITCHES),
    }
    if record.plugin == "routes":
        # The ranges are in the store, so that the routes exist before the nodes do.
        settings |= {"flannel-backend": "none", "kube-controller-manager-arg": ["allocate-node-cidrs=false"]}
    elif not layout.wiring.has_built_in_flannel:
        settings["flannel-backend"] = "none"
    else:
        settings["flannel-backend"] = "wireguard-native" if spec.network.wireguard else "vxlan"
        settings["flannel-ipv6-masq"] = any(":" in text for text in spec.network.pods)
    return settings


def way_in(layout: Layout, node: Node, *, founds: bool) -> Settings:
    settings = config.way_in(K3S, layout, node, founds=founds)
    if "server" not in settings:
        settings = {"cluster-init": True} | settings
    if layout.wiring.has_built_in_flannel:
        settings["flannel-iface"] = LINK if layout.record.mesh else layout.interfaces.get(node.name, "<interface>")
    return settings
