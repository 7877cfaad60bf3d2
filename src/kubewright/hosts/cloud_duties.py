"""What a cloud leaves to the host: its volumes, its floating addresses and its way out."""

import re
from collections.abc import Sequence

from kubewright.hosts.batch import Component, sh
from kubewright.hosts.undoing import (
    ONCE,
    installing,
    script_service,
    starting,
    undoable,
)

HETZNER_DNS = ("185.12.64.1", "185.12.64.2")


def volume(name: str, device: str, mount: str, filesystem: str, size: int) -> Component:
    """`filesystem` is ext4 or xfs, and `size` is in GiB."""
    tools = "xfs_growfs:xfsprogs" if filesystem == "xfs" else "resize2fs:e2fsprogs"
    for_fstab = re.sub(r"[\s\\]", lambda match: f"\\{ord(match[0]):03o}", mount, flags=re.ASCII)
    activate = [*installing(tools), sh("mount_volume", name, device, mount, for_fstab, filesystem, size)]
    check = f"{sh('mountpoint', '-q', mount)}\n{sh('grep', '-qF', f',x-kubewright.{name} ', '/etc/fstab')}"
    undo = [sh("unmount_volume", name), "systemctl daemon-reload"]
    return undoable(f"volume-{name}", ["os_volume.sh"], activate, undo, check, packages=[tools])


def floating_ip(address: str, name: str = "floating-ip") -> Component:
    """A node with several gives each a `name`."""
    scripts = ["os_network.sh"]
    files = script_service(name, "A floating address", scripts, sh("hold_address", name, address), *ONCE)
    check = f'test -n "$({sh("ip", "-o", "address", "show", "dev", "lo", "to", address)})"'
    return undoable(name, scripts, [starting(name)], [sh("release_address", name)], check, files)


def default_route(gateway: str, dns_servers: Sequence[str] = HETZNER_DNS) -> Component:
    """It has to come before all that downloads. `dns_servers` are used only while the host has no others."""
    name = "default-route"
    scripts = ["os_network.sh"]
    keep = sh("keep_route", gateway, *dns_servers)
    files = script_service(name, "The way out", scripts, keep, "Restart=always", "RestartSec=2", after="network.target")
    failure = sh("fail", f"There is no way to the gateway {gateway}.", "Check that the private network is attached.")
    wait = f"wait_until 60 {sh('has_route', gateway)} || {{ unit_log kubewright-{name}; {failure}; }}"
    route = sh("ip", "-4", "route", "show", "default", "via", gateway)
    check = f'systemctl -q is-active kubewright-{name}\ntest -n "$({route})"'
    return undoable(name, scripts, [starting(name), wait], ["remove_route"], check, files)


def nat_router(network_range: str) -> Component:
    name, scripts = "nat-router", ["os_network.sh"]
    start = sh("start_nat", network_range)
    retry = ("Restart=on-failure", "RestartSec=2")
    after = "network-online.target nftables.service"
    files = script_service(name, "NAT for the private network", scripts, start, *ONCE, *retry, after=after)
    check = "nft list table inet kubewright-nat\ngrep -qx 1 /proc/sys/net/ipv4/ip_forward"
    return undoable(name, scripts, [*installing("nft:nftables"), starting(name)], ["stop_nat"], check, files)
