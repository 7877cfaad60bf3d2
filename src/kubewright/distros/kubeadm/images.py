"""Which images kubeadm runs. Only the program itself knows etcd's and CoreDNS's tags, so a bundle asks it."""

from typing import Any

from kubewright.distros.texts import yaml
from kubewright.spec.model import ClusterSpec
from kubewright.tools.upstream import pause_tag

_HEADER = {"apiVersion": "kubeadm.k8s.io/v1beta4"}
_ONLY_ON_CONTROL_PLANES = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd")


def settings(spec: ClusterSpec) -> dict[str, Any]:
    """Those of the file's that name an image."""

    def naming(section: dict[str, Any]) -> dict[str, Any]:
        return {key: section[key] for key in ("imageRepository", "imageTag") if key in section}

    own = spec.kubernetes.config.get("ClusterConfiguration", {})
    etcd = own.get("etcd", {}).get("local", {})
    return naming(own) | {"dns": naming(own.get("dns", {})), "etcd": {"local": naming(etcd)}}


def question(spec: ClusterSpec, version: str) -> str:
    """For `kubeadm config images list`. The node is made up, or kubeadm would look for one on this machine."""
    node = {"localAPIEndpoint": {"advertiseAddress": "192.0.2.1"}, "nodeRegistration": {"name": "node"}}
    cluster = {"kubernetesVersion": f"v{version}", **settings(spec)}
    return yaml(_HEADER | {"kind": "InitConfiguration"} | node, _HEADER | {"kind": "ClusterConfiguration"} | cluster)


def names(spec: ClusterSpec, version: str, answer: str) -> dict[str, bool]:
    """Each with whether only control planes need it."""
    pause = f"{settings(spec).get('imageRepository', 'registry.k8s.io')}/pause:{pause_tag(version)}"
    return {x: x.rpartition("/")[2].partition(":")[0] in _ONLY_ON_CONTROL_PLANES for x in (*answer.split(), pause)}
