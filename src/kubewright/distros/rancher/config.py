"""The files under /etc/rancher: our settings, then the user's."""

from typing import Any

from kubewright.distros import proxy
from kubewright.distros.base import Layout, kubelet_args
from kubewright.distros.rancher import pki
from kubewright.distros.rancher.product import Product
from kubewright.distros.texts import yaml
from kubewright.hosts.batch import File
from kubewright.hosts.containerd import registry_secret
from kubewright.hosts.way_out import environment_file
from kubewright.spec.dns_names import api_names
from kubewright.spec.kubernetes_keys import Bundled
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import Node
from kubewright.spec.rancher_config import merge
from kubewright.spec.values import version_numbers
from kubewright.spec.wiring import Wiring

Settings = dict[str, Any]


def bundled(spec: ClusterSpec, wiring: Wiring) -> Bundled:
    """Without those whose place an add-on takes."""
    parts = spec.kubernetes.bundled or Bundled()
    has_place = {
        "network_policy": wiring.has_built_in_flannel,
        "kube_proxy": not wiring.replaces_kube_proxy,
        "cloud_controller": not wiring.cloud_controller,
    }
    return parts.model_copy(update={name: x and getattr(parts, name) is not False for name, x in has_place.items()})


def switches(parts: Bundled, *names: str) -> Settings:
    return {f"disable-{name.replace('_', '-')}": True for name in names if not getattr(parts, name)}


def agreed_by_user(product: Product, layout: Layout) -> Settings:
    return {key: value for key in product.keys.cluster_wide if (value := layout.spec.kubernetes.config.get(key))}


def of_servers(product: Product, layout: Layout, node: Node, own: Settings) -> Settings:
    spec, record, member = layout.spec, layout.record, layout.record.nodes[node.name]
    names = [*layout.api_names, member.api_host, *member.public_addresses, record.join_address]
    settings: Settings = {
        "agent-token": layout.secrets["agent-password"],
        # The other nodes would otherwise be sent to the external address.
        "advertise-address": member.node_addresses[0],
        "tls-san": list(dict.fromkeys(filter(None, [*names, *(spec.kubernetes.tls_names or ()), *api_names(spec)]))),
        "cluster-cidr": ",".join(spec.network.pods),
        "service-cidr": ",".join(spec.network.services),
        **own,
    }
    if authentication := spec.kubernetes.authentication:
        # Given this file, anonymous requests are no longer shut out. The flag and the file may not both speak of them.
        anonymous = ["anonymous-auth=false"] * ("anonymous" not in authentication)
        settings["kube-apiserver-arg"] = [f"authentication-config={_authentication_path(product)}", *anonymous]
    return settings


def of_users(product: Product, layout: Layout, node: Node) -> Settings:
    users = merge(layout.spec.kubernetes.config, *(layer.config for layer in node.kubernetes))
    return {key: users[key] for key in sorted(users) if node.is_control_plane or key in product.keys.every_node}


def lasting(product: Product, layout: Layout, node: Node, own: Settings) -> Settings:
    """The keys whose change restarts the node."""
    member = layout.record.nodes[node.name]
    families = {":" in text for text in layout.spec.network.pods}
    ours: Settings = {
        "node-name": node.name,
        "node-ip": ",".join(member.node_addresses),
        "node-external-ip": ",".join(text for text in member.public_addresses if (":" in text) in families),
        "kubelet-arg": [f"{name}={value}" for name, value in kubelet_args(layout, node).items()],
        "selinux": node.os.selinux == "enforcing",
        **own,
    }
    return merge({key: value for key, value in ours.items() if value}, of_users(product, layout, node))


def way_in(product: Product, layout: Layout, node: Node, *, founds: bool) -> Settings:
    """It has no `server` for the one that founds the cluster."""
    password, planes = layout.secrets["server-password"], layout.record.control_planes
    peers = sorted((not x.joined, name, x.node_addresses[0]) for name, x in planes.items() if name != node.name)
    if founds or not peers:
        return {"token": password}
    token = pki.server_token(layout.secrets) if node.is_control_plane else layout.secrets["join-token"]
    return {"server": product.server_url(peers[0][2]), "token": token}


def _authentication_path(product: Product) -> str:
    return f"{product.folder}/authentication.yaml"


def _registries(product: Product, layout: Layout) -> Settings:
    # The embedded registry shares only the images of registries that are listed here.
    mirrors: Settings = {"*": {}} if layout.spec.kubernetes.config.get("embedded-registry") else {}
    configs: Settings = {}
    for name, registry in sorted(layout.spec.kubernetes.registries.items()):
        if registry.mirrors:
            rewrites = {"rewrite": registry.rewrites} if registry.rewrites else {}
            mirrors[name] = {"endpoint": list(registry.mirrors), **rewrites}
        access: Settings = {"tls": {"ca_file": _authority_path(product, name)}} if registry.authority else {}
        if registry.password:
            access["auth"] = {
                "username": registry.username,
                "password": registry_secret(layout.registry_secrets, name, "password"),
            }
        # A login belongs to the host that is asked, and Docker Hub's is not its name.
        configs |= dict.fromkeys([name, *["registry-1.docker.io"] * (name == "docker.io")] if access else (), access)
    return {"mirrors": mirrors, "configs": configs}


def _authority_path(product: Product, registry: str) -> str:
    return f"{product.folder}/registries/{registry}.crt"


def _environment(layout: Layout, node: Node) -> str:
    layers = (layout.spec.kubernetes.environment, *(layer.environment for layer in node.kubernetes))
    users = {name: text for layer in layers for name, text in (layer or {}).items()}
    return environment_file(proxy.for_services(layout) | users)


def beside(product: Product, layout: Layout, node: Node) -> list[File]:
    """The files that config.yaml goes with."""
    kubernetes = layout.spec.kubernetes
    files = [
        File(f"{product.folder}/registries.yaml", yaml(_registries(product, layout)), 0o600),
        File(product.environment, _environment(layout, node), 0o600),
    ]
    for name in sorted(name for name, registry in kubernetes.registries.items() if registry.authority):
        text = registry_secret(layout.registry_secrets, name, "authority")
        files.append(File(_authority_path(product, name), text + "\n"))
    if kubernetes.authentication and node.is_control_plane:
        version = "v1beta1" if () < version_numbers(layout.record.release.kubernetes) < (1, 34) else "v1"
        header = {"apiVersion": f"apiserver.config.k8s.io/{version}", "kind": "AuthenticationConfiguration"}
        files.append(File(_authentication_path(product), yaml(header | kubernetes.authentication), 0o600))
    return files
