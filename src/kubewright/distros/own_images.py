"""Each distribution's own images, and where its nodes keep those of a bundle."""

import json
from dataclasses import replace

from kubewright.distros.kubeadm import images as of_kubeadm
from kubewright.distros.rke2.installing import image_archives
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
    if release.distribution == "rke2":
        return image_archives(spec, release, architecture)
    program = upstream.k3s_program(release, architecture)
    return [replace(program, path=f"{program.path.rpartition('/')[0]}/k3s-airgap-images-{architecture}.tar.zst")]


def settings(spec: ClusterSpec) -> str:
    """What in the file decides the names of kubeadm's. A bundle notes it, to tell later that it no longer fits."""
    return json.dumps(of_kubeadm.settings(spec), sort_keys=True) if spec.kubernetes.distribution == "kubeadm" else ""
