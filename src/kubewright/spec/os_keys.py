"""The file's keys for the machines' operating system."""

import base64
import binascii
import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, PlainValidator, WithJsonSchema

from kubewright.spec import values
from kubewright.spec.base import Section
from kubewright.spec.problems import quoted
from kubewright.spec.values import invalid

MAX_DNS_SERVERS = 3
_MEBIBYTES = {"M": 1, "G": 1024, "T": 1024**2}


def mebibytes(size: str) -> int:
    return int(size[:-1]) * _MEBIBYTES[size[-1]]


def _size(value: Any) -> str | Literal[False]:
    if values.is_false(value):
        return False
    if not (match := re.fullmatch(r"([1-9][0-9]{0,5}[MGT])i?", str(value))):
        raise invalid(f"{quoted(value)} is not a size.", "Write a whole number and M, G or T, like 512M or 4G.")
    return match[1]


def _dns_servers(servers: tuple[str, ...]) -> tuple[str, ...]:
    if len(servers) > MAX_DNS_SERVERS:
        raise invalid(f"The kubelet takes at most {MAX_DNS_SERVERS} DNS servers.", "Remove the others.")
    if any(server.startswith("127.") or server in ("::1", "::", "0.0.0.0") for server in servers):
        raise invalid("Pods cannot reach a DNS server on the host's loopback.", "Give an address on the network.")
    return servers


def _tries(count: int) -> int:
    if count < 2:
        raise invalid("One try is too few: a key with a certificate takes two.", "Use 2 or more.")
    return count


def _public_key(text: str) -> str:
    # It is never shown, because it may be the private half.
    fix = "Paste the one line of a .pub file, like ssh-ed25519 AAAA... name, with no options before it."
    wrong = invalid("This is not an SSH public key.", fix)
    match = re.fullmatch(r"([-a-z0-9@.]{1,64}) +([A-Za-z0-9+/=]+)( .*)?", text.strip())
    if not match or not match[0].isprintable():
        raise wrong
    try:
        content = base64.b64decode(match[2], validate=True)
    except binascii.Error:
        raise wrong from None
    if not content.startswith(len(match[1]).to_bytes(4) + match[1].encode()):
        raise wrong
    return match[0]


def _package(text: str) -> str:
    # To apt, a last '-' means that the package is to be removed.
    if not re.fullmatch(r"[A-Za-z0-9]([-+.\w]{0,127}[+\w])?", text, re.ASCII):
        raise invalid(f"{quoted(text)} is not a package's name.", "Write one name an entry, with no version.")
    return text


def _command(text: str) -> str:
    if not text.strip() or "\0" in text:
        raise invalid("This is not a command.", "Write a line for bash, or remove the entry.")
    return text


Size = Annotated[
    str | Literal[False], PlainValidator(_size), WithJsonSchema({"title": "size", "type": ["string", "boolean"]})
]
Commands = tuple[Annotated[str, AfterValidator(_command)], ...]


class Os(Section):
    """The operating system of a node. Inherited key by key: cluster, then pool, then host or node."""

    swap: Size | None = Field(None, description="A swap file, like `4G`. `false` drops an inherited one.")
    zram: Size | None = Field(None, description="Compressed swap in memory, used first. `false` as for `swap`.")
    selinux: Literal["enforcing", "permissive"] | None = Field(None, description="For a system that has SELinux.")
    dns_servers: Annotated[tuple[values.Ip, ...], AfterValidator(_dns_servers)] | None = Field(
        None, description="At most 3. They take the place of the host's own."
    )
    harden_ssh: bool | None = Field(None, description="No passwords, and no agent or X11 forwarding.")
    ssh_max_auth_tries: Annotated[values.PositiveCount, AfterValidator(_tries)] | None = Field(
        None, description="sshd's `MaxAuthTries`. At least 2. On `static` it needs `ssh.private_key`."
    )
    authorized_keys: tuple[Annotated[str, AfterValidator(_public_key)], ...] | None = Field(
        None, description="More public keys for `ssh.user`."
    )
    automatic_updates: bool | None = Field(
        None, description="Switches the system's own updates on or off. They never reboot a node."
    )
    packages: tuple[Annotated[str, AfterValidator(_package)], ...] | None = Field(
        None, description="From the system's own repositories."
    )
    iscsi: bool | None = Field(None, description="Installs and starts iscsid, for a storage driver of your own.")
    before_install: Commands | None = Field(
        None, description="For bash, as root, before Kubernetes is installed. They run again when the list changes."
    )
    before_start: Commands | None = Field(None, description="Likewise, once it is installed and before it starts.")
    after_install: Commands | None = Field(None, description="Likewise, once the node has joined.")
