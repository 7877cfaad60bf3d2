"""What k3s needs on a host before it starts: its programs, its unit, and the list of servers."""

from collections.abc import Mapping
from dataclasses import replace

from kubewright.distros.base import Layout
from kubewright.distros.k3s import config
from kubewright.hosts import system
from kubewright.hosts.batch import STATE, Batch, Component, File, sh, unit
from kubewright.hosts.session import script
from kubewright.spec.nodes import Node
from kubewright.tools import upstream

DATA = "/var/lib/rancher/k3s"
_BEFORE_START = f"{STATE}/k3s-before-start.sh"
_CNI_PLUGINS = ("bridge", "host-local", "loopback", "portmap")


def unit_name(node: Node) -> str:
    return "k3s" if node.is_control_plane else "k3s-agent"


def service(node: Node) -> Component:
    name = unit_name(node)
    lines = (
        "Type=notify",
        f"EnvironmentFile=-{config.ENVIRONMENT}",
        f"ExecStartPre=/bin/bash {_BEFORE_START} {node.role}",
        f"ExecStart=/usr/local/bin/k3s {'server' if node.is_control_plane else 'agent'}",
        # A server waits for etcd's majority for as long as that takes.
        *("TimeoutStartSec=0", "Restart=always", "RestartSec=5"),
        # KillMode keeps pods running while k3s restarts.
        *("Delegate=yes", "KillMode=process", "TasksMax=infinity", "LimitNOFILE=1048576", "LimitNPROC=infinity"),
    )
    files = (
        unit(name, "k3s", *lines, after="network-online.target kubewright-kernel.service"),
        File(_BEFORE_START, script("before_start.sh", __package__)),
    )
    # Joining starts it for the first time, and new settings restart it.
    is_free = f"[ ! -e {STATE}/joined ]"
    activate = f"{is_free} || systemctl -q enable --now --no-block {name}"
    return Component("k3s", files, activate, f"{is_free} || systemctl -q is-active {name}", disrupts=True)


def servers(control_planes: Mapping[str, str], node: Node) -> Component:
    others = (address for name, address in sorted(control_planes.items()) if name != node.name)
    return Component("servers", (File(f"{STATE}/servers", "".join(f"{config.server_url(x)}\n" for x in others)),))


def software(layout: Layout, node: Node, architecture: str) -> list[Component]:
    release, mirror = layout.record.release, layout.spec.kubernetes.install.mirror
    download = upstream.k3s_program(release, architecture)
    program = system.downloaded("kubernetes", [download], [download.target], release, mirror)
    links = [sh("link_unless_taken", "k3s", f"/usr/local/bin/{name}") for name in ("kubectl", "crictl")]
    if not layout.wiring.has_built_in_flannel:
        # Without flannel, k3s's containerd looks in the usual place, and k3s keeps its own plugins elsewhere.
        links += [sh("link_unless_taken", f"{DATA}/data/cni/{name}", f"/opt/cni/bin/{name}") for name in _CNI_PLUGINS]
    activate = "\n".join([program.activate, script("links.sh", __package__), *links])
    components = [replace(program, activate=activate)]
    if node.is_control_plane:
        tools, link = upstream.etcd_tools(release, architecture), f"{upstream.ETCD_TOOLS}/etcd"
        listed = system.downloaded("etcd-tools", [tools], [f"{link}/etcdctl"], release, mirror)
        activate = f"{_fetch_tools(layout, tools)}\n{sh('ln', '-sfn', _folder_of(tools), link)}"
        components.append(replace(listed, activate=activate))
    return components


def stage(layout: Layout, node: Node, architecture: str) -> Batch:
    release, mirror = layout.record.release, layout.spec.kubernetes.install.mirror
    staged = replace(upstream.k3s_program(release, architecture), target=staged_program(layout))
    tools = [_fetch_tools(layout, upstream.etcd_tools(release, architecture))] if node.is_control_plane else []
    return Batch("\n".join([system.download_script([staged], release, mirror), *tools]))


def staged_program(layout: Layout) -> str:
    return f"{system.staging_folder(layout.record.release.kubernetes)}/k3s"


def _folder_of(tools: upstream.Download) -> str:
    return f"{tools.target}/{tools.path.rpartition('/')[2].removesuffix('.tar.gz')}"


def _fetch_tools(layout: Layout, tools: upstream.Download) -> str:
    """Once, so that an upgrade downloads nothing after its first node is drained."""
    download = system.download_script([tools], layout.record.release, layout.spec.kubernetes.install.mirror)
    whole, program = (sh(f"{_folder_of(tools)}/{name}") for name in (".whole", "etcdctl"))
    return f"if ! [ -e {whole} -a -x {program} ]; then\n{download}\ntouch {whole}\nfi"
