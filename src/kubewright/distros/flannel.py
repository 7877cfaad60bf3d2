"""flannel, from the images of one pinned release."""

import json
from collections.abc import Sequence
from typing import Any

RELEASE = "v0.28.9"
IMAGE = f"ghcr.io/flannel-io/flannel:{RELEASE}"
PLUGIN_IMAGE = "ghcr.io/flannel-io/flannel-cni-plugin:v1.9.1-flannel3"
NAMESPACE, DAEMON_SET = "kube-flannel", "kube-flannel-ds"

_LABELS = {"app": "flannel", "k8s-app": "flannel"}
_SETTINGS = "/etc/kube-flannel"


def objects(pods: Sequence[str]) -> list[dict[str, Any]]:
    rbac = "rbac.authorization.k8s.io"
    rights = {"pods": ["get"], "nodes": ["get", "list", "watch"], "nodes/status": ["patch"]}
    rules = [{"apiGroups": [""], "resources": [resource], "verbs": verbs} for resource, verbs in rights.items()]
    privileged = {"pod-security.kubernetes.io/enforce": "privileged"}
    return [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE, "labels": privileged}},
        _object("v1", "ServiceAccount", "flannel"),
        _object(f"{rbac}/v1", "ClusterRole", "flannel", rules=rules),
        _object(
            f"{rbac}/v1",
            "ClusterRoleBinding",
            "flannel",
            roleRef={"apiGroup": rbac, "kind": "ClusterRole", "name": "flannel"},
            subjects=[{"kind": "ServiceAccount", "name": "flannel", "namespace": NAMESPACE}],
        ),
        _object("v1", "ConfigMap", "kube-flannel-cfg", data=_settings(pods)),
        _object(
            "apps/v1",
            "DaemonSet",
            DAEMON_SET,
            spec={"selector": {"matchLabels": _LABELS}, "template": {"metadata": {"labels": _LABELS}, "spec": _pod()}},
        ),
    ]


def _object(api_version: str, kind: str, name: str, **body: Any) -> dict[str, Any]:
    metadata = {"name": name, "labels": _LABELS} | ({} if kind.startswith("Cluster") else {"namespace": NAMESPACE})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}


def _settings(pods: Sequence[str]) -> dict[str, str]:
    network: dict[str, Any] = {"Backend": {"Type": "vxlan"}, "EnableIPv4": False}
    for text in pods:
        network |= {"EnableIPv6": True, "IPv6Network": text} if ":" in text else {"EnableIPv4": True, "Network": text}
    plugins = [
        {"type": "flannel", "delegate": {"hairpinMode": True, "isDefaultGateway": True}},
        {"type": "portmap", "capabilities": {"portMappings": True}},
    ]
    cni = {"name": "cbr0", "cniVersion": "0.3.1", "plugins": plugins}
    return {"net-conf.json": json.dumps(network), "cni-conf.json": json.dumps(cni)}


def _pod() -> dict[str, Any]:
    on_host = {
        "run": "/run/flannel",
        "plugins": "/opt/cni/bin",
        "networks": "/etc/cni/net.d",
        "lock": "/run/xtables.lock",
    }
    paths = on_host | {"settings": _SETTINGS}

    def container(name: str, image: str, command: list[str], *volumes: str) -> dict[str, Any]:
        mounts = [{"name": volume, "mountPath": paths[volume]} for volume in volumes]
        return {"name": name, "image": image, "command": command, "volumeMounts": mounts}

    fields = {"POD_NAME": "metadata.name", "POD_NAMESPACE": "metadata.namespace", "NODE_ADDRESS": "status.hostIP"}
    # Left alone, flannel takes the default route's interface, which need not be the one that the node uses.
    flags = ["--ip-masq", "--kube-subnet-mgr", "--iface=$(NODE_ADDRESS)"]
    daemon = container("kube-flannel", IMAGE, ["/opt/bin/flanneld", *flags], "run", "settings", "lock") | {
        "env": [{"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}} for name, path in fields.items()],
        "securityContext": {"capabilities": {"add": ["NET_ADMIN", "NET_RAW"]}},
        "resources": {"requests": {"cpu": "100m", "memory": "50Mi"}},
    }
    install_network = ["/opt/bin/install-conf", f"{_SETTINGS}/cni-conf.json", "/etc/cni/net.d/10-flannel.conflist"]
    kinds = {"lock": "FileOrCreate"}
    return {
        "hostNetwork": True,
        "priorityClassName": "system-node-critical",
        "serviceAccountName": "flannel",
        "tolerations": [{"operator": "Exists"}],  # A node without it runs no pod, whatever its taints.
        "initContainers": [
            container("install-plugin", PLUGIN_IMAGE, ["cp", "-f", "/flannel", "/opt/cni/bin/flannel"], "plugins"),
            container("install-network", IMAGE, install_network, "networks", "settings"),
        ],
        "containers": [daemon],
        "volumes": [
            {"name": "settings", "configMap": {"name": "kube-flannel-cfg"}},
            *(
                {"name": name, "hostPath": {"path": path, "type": kinds.get(name, "DirectoryOrCreate")}}
                for name, path in on_host.items()
            ),
        ],
    }
