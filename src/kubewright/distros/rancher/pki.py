"""The cluster's secrets. The first server takes the authorities that it finds as it starts, and keeps them in etcd."""

import base64
import re
import secrets
from collections.abc import Mapping

from kubewright.digests import digest
from kubewright.distros import authorities
from kubewright.errors import InputError
from kubewright.hosts.batch import File

ADMINS = "kubewright:cluster-admins"
# The secret's name, and the file's under server/tls.
_AUTHORITIES = {"ca": "server-ca"} | {
    name: name for name in ("client-ca", "request-header-ca", "etcd/server-ca", "etcd/peer-ca")
}
NAMES = (
    *(f"{name}.{end}" for name in _AUTHORITIES for end in ("crt", "key")),
    *("server-password", "agent-password", "join-token", "encryption-key"),
)


def generate(product: str) -> dict[str, str]:
    made = authorities.generate({name: f"{product}-{path.replace('/', '-')}" for name, path in _AUTHORITIES.items()})
    made |= {"server-password": secrets.token_hex(24), "agent-password": secrets.token_hex(24)}
    # Only backups use this key. The server makes the one for Secrets, and seals it in etcd with its password.
    key = base64.b64encode(secrets.token_bytes(32)).decode()
    return made | {"join-token": token(made, "node", made["agent-password"]), "encryption-key": key}


def password_in(given: str, source: str) -> str:
    """Of a bare password, or of a whole token. The digest in that is of another cluster's authority."""
    password = re.sub(r"^K10[0-9a-f]{64}::server:", "", given.strip())
    # k3s would read the first as a whole token, and the second as a bootstrap token.
    if password.startswith("K10") or re.fullmatch(r"[a-z0-9]{6}\.[a-z0-9]{16}", password):
        raise InputError(
            f"{source} holds a token, but not a server's.", fix="Use the one in server/token, or a password."
        )
    if not re.fullmatch(r"[!-~]{16,512}", password):
        what = f"The token in {source} needs 16 to 512 ASCII characters, with no space."
        raise InputError(what, fix="Make one with: openssl rand -hex 24")
    return password


def token(stored: Mapping[str, str], user: str, password: str) -> str:
    return pinned(stored, f"{user}:{password}")


def server_token(stored: Mapping[str, str]) -> str:
    return token(stored, "server", stored["server-password"])


def pinned(stored: Mapping[str, str], credentials: str) -> str:
    """With the authority's digest before them, a node sends them to no other cluster."""
    return f"K10{digest(stored['ca.crt'])}::{credentials}"


def files(stored: Mapping[str, str], folder: str) -> list[File]:
    return [
        File(f"{folder}/{path}.{end}", stored[f"{name}.{end}"], mode)
        for name, path in _AUTHORITIES.items()
        for end, mode in (("crt", 0o644), ("key", 0o600))
    ]


def node_password(stored: Mapping[str, str], name: str) -> File:
    """The cluster remembers each name's password. A random one would shut out a successor after a restore."""
    return File("/etc/rancher/node/password", digest(f"{name} {stored['server-password']}")[:32] + "\n", 0o600)
