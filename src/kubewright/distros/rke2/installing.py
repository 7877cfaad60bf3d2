"""How RKE2 gets onto a host: from the release's archive, from Rancher's packages, or with the machine's image."""

from kubewright.distros.base import Layout
from kubewright.distros.rancher import host
from kubewright.distros.rke2.config import RKE2, own_keys
from kubewright.hosts import system
from kubewright.hosts.batch import STATE, Component, File, sh
from kubewright.hosts.microos import RANCHER_FINGERPRINT
from kubewright.hosts.session import script
from kubewright.spec.kubernetes_keys import Bundled
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import Node
from kubewright.spec.values import version_numbers
from kubewright.spec.wiring import wiring_of
from kubewright.tools import upstream

_PROGRAM = script("program.sh", __package__)
_RPM = script("zypper.sh", __package__) + script("rpm.sh", __package__)
_LINKS = {
    "/usr/local/bin/kubectl": f"{RKE2.data}/bin/kubectl",
    "/usr/local/bin/crictl": f"{RKE2.data}/bin/crictl",
    "/etc/crictl.yaml": f"{RKE2.data}/agent/etc/crictl.yaml",
}


def program(layout: Layout, node: Node, architecture: str) -> Component:
    release = layout.record.release
    method = own_keys(layout).method
    note, files, downloads = f"{method} {release.kubernetes}\n", [], []
    if method == "tar":
        archive = upstream.rke2_archive(release, architecture)
        note = f"{release.checksums[archive.path]}  {archive.path}\n"
        downloads.append(archive.path)
        # An upgrade has put it there by now, and the archive is large.
        unpack = f"echo $RKE2 >>$STATE/installed\n{_unpack(layout, architecture, RKE2.program)}"
        install = f"if ! {sh('is_rke2', release.kubernetes)}; then\n{unpack}\nfi"
    elif method == "rpm":
        install = f"{rpm_functions(layout, node)}\n{sh('install_rpm', release.kubernetes)}"
        files.append(File(f"{STATE}/undo/rke2-rpm", f"{script('prelude.sh')}{_RPM}remove_rpm\n"))
    else:
        install = sh("take_from_image", release.kubernetes)
    files.append(File(f"{STATE}/downloads/kubernetes", note))
    activate = f"{_PROGRAM}allow_programs\n{install}"
    check = sh("test", "-x", RKE2.program)
    return host.with_links(Component("kubernetes", tuple(files), activate, check, downloads=tuple(downloads)), _LINKS)


def stage(layout: Layout, node: Node, architecture: str) -> str:
    version = layout.record.release.kubernetes
    method = own_keys(layout).method
    staged = host.staged_program(RKE2, layout)
    if method == "tar":
        return _PROGRAM + _unpack(layout, architecture, staged)
    if method == "rpm":
        return f"{rpm_functions(layout, node)}\n{sh('stage_rpm', version, staged)}"
    return _PROGRAM + sh("take_from_image", version)


def rpm_functions(layout: Layout, node: Node) -> str:
    kubernetes = layout.spec.kubernetes
    variables = {
        "RPM_SITE": upstream.url("rpm.rancher.io", kubernetes.install.mirror),
        "RPM_CHANNEL": own_keys(layout).rpm_channel or kubernetes.channel or "stable",
        "RPM_KEY": RANCHER_FINGERPRINT,
        "RPM_PACKAGE": RKE2.unit_of(node),
        "RPM_WAIT": kubernetes.install.package_wait,
    }
    return script("install.sh") + _PROGRAM + _RPM + " ".join(f"{name}={sh(x)}" for name, x in variables.items())


def _unpack(layout: Layout, architecture: str, target: str) -> str:
    release, mirror = layout.record.release, layout.mirror
    archive = upstream.rke2_archive(release, architecture)
    return f"{system.download_script([archive], release, mirror)}\n{sh('take_unpacked', archive.target, target)}"


def image_archives(spec: ClusterSpec, release: upstream.Release, architecture: str) -> list[upstream.Download]:
    """With these in place, a node pulls none of RKE2's own images."""
    bundled = spec.kubernetes.bundled or Bundled()
    # The release's default ingress controller is among the core images.
    has_traefik = version_numbers(release.kubernetes) >= (1, 36)
    wanted = {
        "multus": bundled.multus,
        "traefik": bundled.traefik and not has_traefik,
        "ingress-nginx": bundled.ingress_nginx and has_traefik,
    }
    parts = ("core", wiring_of(spec).bundled_network, *filter(wanted.get, wanted))
    return [upstream.rke2_images(release, architecture, part) for part in parts if part]
