"""The files under /etc/rancher/k3s: our settings, then the user's."""

import re
from typing import Any

from kubewright.distros.base import Layout, kubelet_args
from kubewright.distros.k3s import pki
from kubewright.distros.texts import fingerprint, yaml
from kubewright.hosts.api_address import API_PORT
from kubewright.hosts.batch import File
from kubewright.spec import k3s_config
from kubewright.spec.kubernetes_keys import Bundled
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import Node
from kubewright.spec.values import version_numbers, with_port
from kubewright.spec.wiring import Wiring

Settings = dict[str, Any]

FOLDER = "/etc/rancher/k3s"
ENVIRONMENT = f"{FOLDER}/environment"
_AUTHENTICATION = f"{FOLDER}/authentication.yaml"


def bundled(spec: ClusterSpec, wiring: Wiring) -> Bundled:
    """Without those whose place an add-on takes."""
    parts = spec.kubernetes.bundled or Bundled()
    has_place = {
        "network_policy": wiring.has_built_in_flannel,
        "kube_proxy": not wiring.replaces_kube_proxy,
        "cloud_controller": not wiring.cloud_controller,
    }
    return parts.model_copy(update={name: x and getattr(parts, name) is not False for name, x in has_place.items()})


def server_url(address: str) -> str:
    return f"https://{with_port(address, API_PORT)}"


def _switches(parts: Bundled) -> Settings:
    names = ("cloud_controller", "helm_controller", "kube_proxy", "network_policy")
    return {f"disable-{name.replace('_', '-')}": True for name in names if not getattr(parts, name)}


def agreed(layout: Layout) -> Settings:
    """What a joining server must have as the others do. Agents ask for it when they start."""
    users = {key: value for key in k3s_config.AGREED if (value := layout.spec.kubernetes.config.get(key))}
    parts = bundled(layout.spec, layout.wiring)
    return users | _switches(parts) | {"servicelb": parts.servicelb}


def _of_servers(layout: Layout, node: Node) -> Settings:
    spec, record, parts = layout.spec, layout.record, bundled(layout.spec, layout.wiring)
    own = record.nodes[node.name]
    names = [record.api_address, spec.api.floating_address, record.balancer, own.api_host, *own.public_addresses]
    names.append(record.join_address)
    manifests = ("coredns", "local_storage", "metrics_server", "servicelb", "traefik")
    settings: Settings = {
        "agent-token": layout.secrets["agent-password"],
        # k3s would otherwise send the other nodes to the external address.
        "advertise-address": own.node_addresses[0],
        "tls-san": list(dict.fromkeys(filter(None, [*names, *(spec.kubernetes.tls_names or ())]))),
        "cluster-cidr": ",".join(spec.network.pods),
        "service-cidr": ",".join(spec.network.services),
        "secrets-encryption": True,
        "disable": [name.replace("_", "-") for name in manifests if not getattr(parts, name)],
        **_switches(parts),
    }
    if record.plugin == "routes":
        # The ranges are in the store, so that the routes exist before the nodes do.
        settings |= {"flannel-backend": "none", "kube-controller-manager-arg": ["allocate-node-cidrs=false"]}
    elif not layout.wiring.has_built_in_flannel:
        settings["flannel-backend"] = "none"
    else:
        settings["flannel-backend"] = "wireguard-native" if spec.network.wireguard else "vxlan"
        settings["flannel-ipv6-masq"] = any(":" in text for text in spec.network.pods)
    if authentication := spec.kubernetes.authentication:
        # Given this file, k3s no longer shuts out anonymous requests. The flag and the file may not both speak of them.
        anonymous = ["anonymous-auth=false"] * ("anonymous" not in authentication)
        settings["kube-apiserver-arg"] = [f"authentication-config={_AUTHENTICATION}", *anonymous]
    return settings


def _lasting(layout: Layout, node: Node) -> Settings:
    """The keys whose change restarts the node."""
    own, families = layout.record.nodes[node.name], {":" in text for text in layout.spec.network.pods}
    ours: Settings = {
        "node-name": node.name,
        "node-ip": ",".join(own.node_addresses),
        "node-external-ip": ",".join(text for text in own.public_addresses if (":" in text) in families),
        "kubelet-arg": [f"{name}={value}" for name, value in kubelet_args(layout, node).items()],
        "selinux": node.os.selinux == "enforcing",
        **(_of_servers(layout, node) if node.is_control_plane else {}),
    }
    users = k3s_config.merge(layout.spec.kubernetes.config, *(layer.config for layer in node.kubernetes))
    if not node.is_control_plane:
        users = {key: value for key, value in users.items() if key in k3s_config.EVERY_NODE}
    return k3s_config.merge({key: value for key, value in ours.items() if value}, dict(sorted(users.items())))


def _way_in(layout: Layout, node: Node, *, founds: bool) -> Settings:
    """The keys that matter to a node that enters, or that the host keeps right by itself."""
    password, planes = layout.secrets["server-password"], layout.record.control_planes
    peers = sorted((not x.joined, name, x.node_addresses[0]) for name, x in planes.items() if name != node.name)
    settings: Settings
    if founds or not peers:
        settings = {"cluster-init": True, "token": password}
    elif node.is_control_plane:
        settings = {"server": server_url(peers[0][2]), "token": pki.token(layout.secrets, "server", password)}
    else:
        settings = {"server": server_url(peers[0][2]), "token": layout.secrets["join-token"]}
    if layout.wiring.has_built_in_flannel:
        settings["flannel-iface"] = layout.interfaces.get(node.name, "<interface>")
    return settings | ({"node-taint": list(node.taints)} if node.taints else {})


def _registries(layout: Layout) -> Settings:
    def secret(name: str, key: str) -> str:
        return layout.registry_secrets.get(f"{name} {key}", f"<secret {name} {key}>")

    mirrors: Settings = {}
    configs: Settings = {}
    for name, registry in sorted(layout.spec.kubernetes.registries.items()):
        if registry.mirrors:
            rewrites = {"rewrite": registry.rewrites} if registry.rewrites else {}
            mirrors[name] = {"endpoint": list(registry.mirrors), **rewrites}
        access: Settings = {"tls": {"ca_file": _authority_path(name)}} if registry.authority else {}
        if registry.password:
            access["auth"] = {"username": registry.username, "password": secret(name, "password")}
        # A login belongs to the host that is asked, and Docker Hub's is not its name.
        configs |= dict.fromkeys([name, *["registry-1.docker.io"] * (name == "docker.io")] if access else (), access)
    return {"mirrors": mirrors, "configs": configs}


def _authority_path(registry: str) -> str:
    return f"{FOLDER}/registries/{registry}.crt"


def _environment(layout: Layout, node: Node) -> str:
    """In double quotes systemd expands nothing, and reads a backslash before these four as an escape."""
    layers = (layout.spec.kubernetes.environment, *(layer.environment for layer in node.kubernetes))
    escaped = {name: re.sub(r'["\\`$]', r"\\\g<0>", text) for layer in layers for name, text in (layer or {}).items()}
    return "".join(f'{name}="{text}"\n' for name, text in sorted(escaped.items()))


def _beside(layout: Layout, node: Node) -> list[File]:
    kubernetes = layout.spec.kubernetes
    files = [
        File(f"{FOLDER}/registries.yaml", yaml(_registries(layout)), 0o600),
        File(ENVIRONMENT, _environment(layout, node), 0o600),
    ]
    for name in sorted(name for name, registry in kubernetes.registries.items() if registry.authority):
        text = layout.registry_secrets.get(f"{name} authority", f"<secret {name} authority>")
        files.append(File(_authority_path(name), text + "\n"))
    if kubernetes.authentication and node.is_control_plane:
        version = "v1beta1" if () < version_numbers(layout.record.release.kubernetes) < (1, 34) else "v1"
        header = {"apiVersion": f"apiserver.config.k8s.io/{version}", "kind": "AuthenticationConfiguration"}
        files.append(File(_AUTHENTICATION, yaml(header | kubernetes.authentication), 0o600))
    return files


def files(layout: Layout, node: Node, *, founds: bool) -> list[File]:
    settings = _way_in(layout, node, founds=founds) | _lasting(layout, node)
    return [File(f"{FOLDER}/config.yaml", yaml(settings), 0o600), *_beside(layout, node)]


def settings_digest(layout: Layout, node: Node) -> str:
    """Anyone on the host can read it, so a secret goes in that keeps a weak password from being guessed."""
    texts = [file.content for file in _beside(layout, node)]
    return fingerprint([_lasting(layout, node), texts, layout.secrets["server-password"]])
