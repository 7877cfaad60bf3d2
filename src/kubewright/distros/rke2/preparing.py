"""What RKE2 needs of a host's system. The scripts look at the host, so one plan fits every image."""

import re
from dataclasses import replace

from kubewright.distros.base import Layout
from kubewright.distros.rancher import host
from kubewright.distros.rke2.config import RKE2, own_keys
from kubewright.hosts.batch import STATE, Component, File, sh
from kubewright.hosts.session import script
from kubewright.spec.nodes import Node

_SYSTEM = script("system.sh", __package__)
_AFTER_STOP = f"{STATE}/rke2-after-stop.sh"
# What the kubelet would set by itself. Under the CIS profile it may not, and RKE2 starts only if they are so.
_CIS_KERNEL = {"vm.panic_on_oom": 0, "vm.overcommit_memory": 1, "kernel.panic": 10, "kernel.panic_on_oops": 1}
_CIS_FILE = "/etc/sysctl.d/99-zz-kubewright-cis.conf"


def system(layout: Layout) -> Component:
    keeps_firewall = own_keys(layout).keep_firewall
    wait = layout.spec.kubernetes.install.package_wait
    unwanted = "$(cloud_setup_units)" + " $(firewall_units)" * (not keeps_firewall)
    activate = [
        script("install.sh") + script("zypper.sh", __package__) + _SYSTEM,
        sh("wait_for_first_boot", wait),
        "require_exec",
        sh("add_system_packages", wait),
        f"switch_off {unwanted}",
        *["switch_back $(firewall_units)"] * keeps_firewall,
        "ignore_pod_interfaces",
        sh("keep_forwarding", *(6 if ":" in text else 4 for text in layout.spec.network.pods)),
    ]
    undo = File(f"{STATE}/undo/rke2-system", f"{script('prelude.sh')}{_SYSTEM}restore_system\n")
    return Component("rke2-system", (undo,), "\n".join(activate), f"STATE={STATE}\n{_SYSTEM}are_off {unwanted}")


def profile(layout: Layout, node: Node) -> Component:
    """It is there without a profile too, which is what takes the file away again."""
    if not own_keys(layout).profile:
        return Component("rke2-profile", ())
    file = File(_CIS_FILE, "".join(f"{key}={value}\n" for key, value in _CIS_KERNEL.items()))
    activate = [sh("sysctl", "-q", "-p", file.path)]
    checks = [sh("grep", "-qx", value, f"/proc/sys/{key.replace('.', '/')}") for key, value in _CIS_KERNEL.items()]
    if node.is_control_plane:
        activate.append(f"{_SYSTEM}add_etcd_user")
        checks += [sh("grep", "-q", "^etcd:", f"/etc/{name}") for name in ("passwd", "group")]
    return Component("rke2-profile", (file,), "\n".join(activate), "\n".join(checks))


def service(layout: Layout, node: Node) -> Component:
    # Pods wait for the node's volumes, or they would write beneath them.
    mounts = sorted(_mount_unit(volume.mount) for volume in (node.server.volumes or {}).values())
    unit = host.service(
        RKE2, layout, node, "Environment=HOME=/root", f"ExecStopPost=/bin/bash {_AFTER_STOP}", after=mounts
    )
    return replace(unit, files=(*unit.files, File(_AFTER_STOP, script("after_stop.sh", __package__))))


def _mount_unit(path: str) -> str:
    """As systemd-escape has it."""
    words = "/".join(filter(None, path.split("/"))).encode()
    escaped = re.sub(rb"^\.|[^\w:./]", lambda match: b"\\x%02x" % match[0][0], words)
    return f"{escaped.decode().replace('/', '-')}.mount"
