"""Prepares a host's system: packages, downloaded programs and kernel settings."""

from collections.abc import Sequence
from dataclasses import replace

from kubewright.hosts.batch import STATE, Batch, Component, File, sh, unit
from kubewright.hosts.session import script
from kubewright.tools import upstream


def packages(family: str, wait_seconds: int, programs: Sequence[str]) -> Component:
    # All families give the other packages the name of their program.
    wanted = {program: "nftables" if program == "nft" else program for program in programs}
    check = "\n".join(sh("command", "-v", program) for program in wanted)
    if family == "debian":
        wanted["/etc/ssl/certs/ca-certificates.crt"] = "ca-certificates"
    pairs = tuple(f"{program}:{package}" for program, package in wanted.items())
    install = f"wait_for_first_boot {wait_seconds}\n{sh('install_packages', wait_seconds, *pairs)}"
    return Component("packages", (), f"{script('install.sh')}\n{install}", check, packages=pairs)


def staging_folder(version: str) -> str:
    """Where a release's programs wait on a host until its turn to upgrade."""
    return f"/var/lib/kubewright/{version}"


def runtime(release: upstream.Release, architecture: str, mirror: str | None) -> Component:
    items = [item for item in upstream.downloads(release, architecture) if not item.is_kubernetes]
    programs = ("/usr/local/bin/containerd", "/usr/local/sbin/runc", "/opt/cni/bin/bridge")
    return downloaded("runtime", items, programs, release, mirror)


def kubernetes(release: upstream.Release, architecture: str, mirror: str | None) -> Component:
    items = [item for item in upstream.downloads(release, architecture) if item.is_kubernetes]
    return downloaded("kubernetes", items, [item.target for item in items], release, mirror)


def stage(release: upstream.Release, architecture: str, mirror: str | None) -> Batch:
    folder = staging_folder(release.kubernetes)
    items = (item for item in upstream.downloads(release, architecture) if item.is_kubernetes)
    staged = [replace(item, target=f"{folder}/{item.path.rpartition('/')[2]}") for item in items]
    return Batch(download_script(staged, release, mirror))


def downloaded(
    name: str, items: list[upstream.Download], programs: Sequence[str], release: upstream.Release, mirror: str | None
) -> Component:
    listing = "".join(f"{release.checksums[item.path]}  {item.path}\n" for item in items)
    check = "\n".join(sh("test", "-x", path) for path in programs)
    files = (File(f"{STATE}/downloads/{name}", listing),)
    paths = tuple(item.path for item in items)
    return Component(name, files, download_script(items, release, mirror), check, downloads=paths)


def download_script(items: list[upstream.Download], release: upstream.Release, mirror: str | None) -> str:
    calls = (
        sh("download", upstream.url(item.path, mirror), release.checksums[item.path], item.target, item.form)
        for item in items
    )
    return "\n".join([script("install.sh"), *calls])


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
