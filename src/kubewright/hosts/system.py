"""Prepares a host's system: packages, downloaded programs and kernel settings."""

from collections.abc import Sequence

from kubewright.hosts.batch import STATE, Component, File, sh, unit
from kubewright.hosts.session import script
from kubewright.tools import upstream

# All families give these packages the name of their program.
_PACKAGES = {
    "curl": "curl",
    "tar": "tar",
    "gzip": "gzip",
    "haproxy": "haproxy",
    "iptables": "iptables",
    "nft": "nftables",
}


def packages(family: str, wait_seconds: int, *, keepalived: bool) -> Component:
    wanted = _PACKAGES | ({"keepalived": "keepalived"} if keepalived else {})
    check = "\n".join(sh("command", "-v", program) for program in wanted)
    if family == "debian":
        wanted["/etc/ssl/certs/ca-certificates.crt"] = "ca-certificates"
    install = sh("install_packages", wait_seconds, *(f"{program}:{package}" for program, package in wanted.items()))
    return Component("packages", (), f"{script('install.sh')}\nwait_for_first_boot {wait_seconds}\n{install}", check)


def programs(release: upstream.Release, architecture: str, mirror: str | None) -> Component:
    downloads = [(item, release.checksums[item.path]) for item in upstream.downloads(release, architecture)]
    listing = File(f"{STATE}/downloads", "".join(f"{checksum}  {item.path}\n" for item, checksum in downloads))
    commands = [
        sh("download", upstream.url(item.path, mirror), checksum, item.target, item.form)
        for item, checksum in downloads
    ]
    targets = [item.target for item, _ in downloads if item.form == "program"]
    check = "\n".join(sh("test", "-x", path) for path in (*targets, "/usr/local/bin/containerd", "/opt/cni/bin/bridge"))
    return Component("programs", (listing,), "\n".join([script("install.sh"), *commands]), check)


def kernel(families: Sequence[int]) -> Component:
    keys = ["net.ipv4.ip_forward", "net.bridge.bridge-nf-call-iptables"]
    if 6 in families:
        keys += ["net.ipv6.conf.all.forwarding", "net.bridge.bridge-nf-call-ip6tables"]
    start = f"ExecStart=/bin/sh -e {STATE}/kernel.sh"
    files = (
        File("/etc/sysctl.d/99-kubewright.conf", "".join(f"{key}=1\n" for key in keys)),
        File(f"{STATE}/kernel.sh", script("kernel.sh")),
        unit("kubewright-kernel", "Kernel settings for Kubernetes", "Type=oneshot", "RemainAfterExit=yes", start),
    )
    check = "\n".join(sh("grep", "-qx", 1, f"/proc/sys/{key.replace('.', '/')}") for key in keys)
    return Component("kernel", files, "start_unit kubewright-kernel", check)
