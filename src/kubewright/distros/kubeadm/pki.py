"""A cluster's secrets. They are made here, before any host is touched, so that no control plane is the first."""

import base64
import secrets
from collections.abc import Mapping

from cryptography.hazmat.primitives import serialization

from kubewright.distros import authorities
from kubewright.distros.base import Credentials

_AUTHORITIES = {"ca": "kubernetes", "front-proxy-ca": "front-proxy-ca", "etcd/ca": "etcd-ca"}
# Each is also its path under /etc/kubernetes/pki.
FILES = (*(f"{name}.{end}" for name in _AUTHORITIES for end in ("crt", "key")), "sa.key", "sa.pub")
NAMES = (*FILES, "join-token", "encryption-key")


def generate() -> dict[str, str]:
    key = authorities.new_key()
    public = key.public_key().public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
    return authorities.generate(_AUTHORITIES) | {
        "sa.key": authorities.pem(key),
        "sa.pub": public.decode(),
        "join-token": authorities.bootstrap_token(),
        "encryption-key": base64.b64encode(secrets.token_bytes(32)).decode(),
    }


def admin(stored: Mapping[str, str]) -> Credentials:
    return authorities.admin(stored, signer="ca", group="kubeadm:cluster-admins")
