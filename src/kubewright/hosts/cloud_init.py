"""What a cloud's machine is told at its first boot: only how kubewright gets in."""

from collections.abc import Sequence
from typing import Any

from kubewright.hosts.batch import sh
from kubewright.hosts.session import script
from kubewright.spec.writing import to_yaml

# Not `ssh_pwauth`: on MicroOS that would make a file of one line, which hides the system's whole sshd_config.
_NO_PASSWORDS = {
    "path": "/etc/ssh/sshd_config.d/10-kubewright.conf",
    "permissions": "0644",
    "content": "PasswordAuthentication no\nKbdInteractiveAuthentication no\n",
}


def user_data(*, hostname: str, user: str, port: int, public_keys: Sequence[str], is_immutable: bool) -> str:
    account: dict[str, Any] = {"name": user, "lock_passwd": True, "ssh_authorized_keys": [*map(str.strip, public_keys)]}
    if user != "root":
        # With a group of its own, a name like `admin` would clash with one that the image has.
        account |= {"sudo": "ALL=(ALL) NOPASSWD:ALL", "shell": "/bin/bash", "no_user_group": True}
    config: dict[str, Any] = {
        "hostname": hostname,
        "preserve_hostname": False,
        "users": [account],
        "disable_root": user != "root",
        "chpasswd": {"expire": False},  # sshd runs no command for a user whose password has expired.
        "package_update": False,
        "package_upgrade": False,
        "write_files": [_NO_PASSWORDS],
    }
    commands = []
    if is_immutable:
        # The root is read-only, and /var is the last partition.
        config |= {"growpart": {"devices": ["/var"]}, "resize_rootfs": False}
        commands.append(["btrfs", "filesystem", "resize", "max", "/var"])
    if port != 22:
        commands.append(["bash", "-c", _moving_sshd(port)])
    return "#cloud-config\n" + to_yaml(config | ({"runcmd": commands} if commands else {}))


def _moving_sshd(port: int) -> str:
    """By the same code that moves it later. The port opens last, so a login on it finds all the rest done."""
    # `listen_on` only adds a label, which fails for a port that the policy gives to another service.
    relabel = f"! has semanage || {sh('semanage', 'port', '-m', '-t', 'ssh_port_t', '-p', 'tcp', port)} || true"
    return "\n".join([script("prelude.sh"), script("login.sh"), relabel, sh("listen_on", port), ""])
