"""Each distribution's own images, and where its nodes keep those of a bundle."""

import json
from dataclasses import replace

from kubewright.distros.kubeadm import images as of_kubeadm
from kubewright.hosts.images import ImageStore
from kubewright.spec.model import ClusterSpec
from kubewright.tools import upstream
from kubewright.tools.upstream import Download, Release


def store(spec: ClusterSpec) -> ImageStore:
    name = spec.kubernetes.distribution
    return ImageStore(None if name == "kubeadm" else f"/var/lib/rancher/{name}/agent/images")


def archives(spec: ClusterSpec, release: Release, architecture: str) -> list[Download]:
    """Those that its makers publish with each release."""
    if release.distribution == "kubeadm":
        return []
    program = upstream.k3s_program(release, architecture)
    return [replace(program, path=f"{program.path.rpartition('/')[0]}/k3s-airgap-images-{architecture}.tar.zst")]


def settings(spec: ClusterSpec) -> dict[str, str]:
    """What in the file decides which they are, by the key to name when a bundle was made with something else."""
    if spec.kubernetes.distribution == "kubeadm":
        return {"the images' names in kubernetes.config": json.dumps(of_kubeadm.settings(spec), sort_keys=True)}
    return {}
