"""Reads a host's certificates, and says when each is due."""

import base64
import contextlib
import re
from collections.abc import Iterator, Mapping
from datetime import timedelta
from pathlib import PurePosixPath
from typing import Any

from cryptography import x509

from kubewright.distros.base import Certificate, Holder, Layout
from kubewright.distros.kubeadm import config

_MARGIN = timedelta(days=90)
_UNITS = {"h": 3600, "m": 60, "s": 1}


def _margin(validity: str) -> timedelta:
    """A user's short validity would otherwise be due again at once."""
    seconds = sum(float(number) * _UNITS[unit] for number, unit in re.findall(r"([\d.]+)([hms])", validity))
    return min(_MARGIN, timedelta(seconds=seconds) / 4) if seconds else _MARGIN


def read(sections: Mapping[str, str], validity: str) -> Iterator[Certificate]:
    for line in sections.get("certificates", "").splitlines():
        path, _, encoded = line.rpartition(" ")
        with contextlib.suppress(ValueError):  # Such a file is the user's own, or is being written.
            certificate = x509.load_pem_x509_certificate(base64.b64decode(encoded))
            name = path.removeprefix("/etc/kubernetes/").removeprefix("pki/").removeprefix("/var/lib/kubelet/pki/")
            if holder := _holder(name):
                expires = certificate.not_valid_after_utc
                margin = {
                    "authority": timedelta(days=365),
                    "control-plane": _margin(validity),
                    "kubelet-serving": _MARGIN,
                    # It renews this one by itself, at the latest when a tenth of its life is left.
                    "kubelet-client": (expires - certificate.not_valid_before_utc) / 12,
                }[holder]
                yield Certificate(name, holder, expires, expires - margin)


def bootstrap(layout: Layout) -> dict[str, Any]:
    """The kubeconfig with which a kubelet that has no certificate asks for one."""
    (cluster,) = config.discovery(layout)["clusters"]
    return config.discovery(layout) | {
        "clusters": [cluster | {"name": "cluster"}],
        "users": [{"name": "token", "user": {"token": layout.secrets["join-token"]}}],
        "contexts": [{"name": "bootstrap", "context": {"cluster": "cluster", "user": "token"}}],
        "current-context": "bootstrap",
    }


def _holder(name: str) -> Holder | None:
    if PurePosixPath(name).name in ("ca.crt", "front-proxy-ca.crt"):
        return "authority"
    if name.endswith(".conf") or re.fullmatch(
        r"(apiserver.*|front-proxy-client|etcd/(server|peer|health.*))\.crt", name
    ):
        return "control-plane"
    kubelets: dict[str, Holder] = {"kubelet.crt": "kubelet-serving", "kubelet-client-current.pem": "kubelet-client"}
    return kubelets.get(name)
