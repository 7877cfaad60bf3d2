"""What a cloud's machine is told at its first boot: how to get in, and for an autoscaled one how to join."""

import base64
import lzma
from collections.abc import Sequence
from email.message import EmailMessage
from typing import Any

from kubewright.digests import digest
from kubewright.hosts.batch import STATE, File, sh
from kubewright.hosts.session import script
from kubewright.spec.nodes import Node
from kubewright.spec.writing import to_yaml

# Not `ssh_pwauth`: on MicroOS that would make a file of one line, which hides the system's whole sshd_config.
_NO_PASSWORDS = {
    "path": "/etc/ssh/sshd_config.d/10-kubewright.conf",
    "permissions": "0644",
    "content": "PasswordAuthentication no\nKbdInteractiveAuthentication no\n",
}
_MOVE_SSHD = f"{STATE}/move-sshd.sh"
_LARGEST_UNPACKED = 2048
# Not cloud-init's own gzip, whose window is too small for the scripts' repetitions. cloud-init itself needs Python.
_UNPACK = """umask 077
xz -dc <"$1.xz" >"$1" ||
  python3 -c 'import lzma, sys; sys.stdout.buffer.write(lzma.open(sys.argv[1]).read())' "$1.xz" >"$1"
chmod "$2" "$1" && rm "$1.xz"
"""


def user_data(
    *,
    hostname: str | None,
    user: str,
    port: int,
    public_keys: Sequence[str],
    is_immutable: bool,
    files: Sequence[File] = (),
    packed: bool = False,
    then_start: str | None = None,
) -> str:
    """With no `hostname`, the machine takes the one that the cloud has for it."""
    account: dict[str, Any] = {"name": user, "lock_passwd": True, "ssh_authorized_keys": [*map(str.strip, public_keys)]}
    if user != "root":
        # With a group of its own, a name like `admin` would clash with one that the image has.
        account |= {"sudo": "ALL=(ALL) NOPASSWD:ALL", "shell": "/bin/bash", "no_user_group": True}
    moving = [["bash", "-c", _moving_sshd(port)]] * (port != 22)
    if moving and packed:
        files = (*files, File(_MOVE_SSHD, _moving_sshd(port)))
        moving = [["bash", _MOVE_SSHD]]
    large = [file for file in files if packed and len(file.content) > _LARGEST_UNPACKED]
    config: dict[str, Any] = {
        **({"hostname": hostname} if hostname else {}),
        "preserve_hostname": False,
        "users": [account],
        "disable_root": user != "root",
        "chpasswd": {"expire": False},  # sshd runs no command for a user whose password has expired.
        "package_update": False,
        "package_upgrade": False,
        "write_files": [_NO_PASSWORDS, *(_written(file, packed=file in large) for file in files)],
    }
    commands = []
    if is_immutable:
        # The root is read-only, and /var is the last partition.
        config |= {"growpart": {"devices": ["/var"]}, "resize_rootfs": False}
        commands.append(["btrfs", "filesystem", "resize", "max", "/var"])
    commands += (["sh", "-c", _UNPACK, "sh", file.path, f"{file.mode:o}"] for file in large)
    commands += moving
    if then_start:
        commands.append(["systemctl", "enable", "--now", "--no-block", then_start])
    return "#cloud-config\n" + to_yaml(config | ({"runcmd": commands} if commands else {}))


def first_boot(node: Node, public_keys: Sequence[str]) -> str:
    """With the pool's own `cloud_init`, if it has any."""
    own = user_data(
        hostname=node.name, user=node.ssh.user, port=node.ssh.port, public_keys=public_keys, is_immutable=False
    )
    if node.server.cloud_init is None:
        return own
    message = EmailMessage()
    message.make_mixed(boundary=f"part-{digest(own + node.server.cloud_init)[:6]}")
    for text in (own, node.server.cloud_init):
        # Unless told so, cloud-init lets a later list replace an earlier one, and with it the way in.
        merging = ["Merge-Type: list(append)+dict(no_replace,recurse_list)+str()"]
        message.add_attachment(text, "cloud-config" if text.startswith("#cloud") else "x-shellscript", headers=merging)
    return message.as_string()


def _written(file: File, *, packed: bool) -> dict[str, str]:
    entry = {"path": file.path, "permissions": f"{file.mode:04o}", "content": file.content}
    if not packed:
        return entry
    content = base64.b64encode(lzma.compress(file.content.encode(), preset=6)).decode()
    return entry | {"path": f"{file.path}.xz", "encoding": "b64", "content": content}


def _moving_sshd(port: int) -> str:
    """By the same code that moves it later. The port opens last, so a login on it finds all the rest done."""
    # `listen_on` only adds a label, which fails for a port that the policy gives to another service.
    relabel = f"! has semanage || {sh('semanage', 'port', '-m', '-t', 'ssh_port_t', '-p', 'tcp', port)} || true"
    return "\n".join([script("prelude.sh"), script("login.sh"), relabel, sh("listen_on", port), ""])
