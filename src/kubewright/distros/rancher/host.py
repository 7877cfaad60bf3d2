"""What a host needs beside the product's own program: its unit, the list of servers, and etcd's tools."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from kubewright.distros import proxy
from kubewright.distros.base import Layout
from kubewright.distros.rancher.product import Product
from kubewright.hosts import system
from kubewright.hosts.batch import STATE, Component, File, sh, unit
from kubewright.hosts.session import script
from kubewright.spec.nodes import Node
from kubewright.tools import upstream


def service(product: Product, layout: Layout, node: Node, *more: str, after: Iterable[str] = ()) -> Component:
    name = product.unit_of(node)
    before_start = f"{STATE}/{product.name}-before-start.sh"
    lines = (
        "Type=notify",
        f"EnvironmentFile=-{product.environment}",
        *proxy.unit_lines(layout),
        f"ExecStartPre=/bin/bash {before_start} {node.role}",
        f"ExecStart={product.program} {'server' if node.is_control_plane else 'agent'}",
        # A server waits for etcd's majority for as long as that takes.
        *("TimeoutStartSec=0", "Restart=always", "RestartSec=5"),
        # KillMode keeps pods running while the unit restarts.
        *("Delegate=yes", "KillMode=process", "TasksMax=infinity", "LimitNOFILE=1048576", "LimitNPROC=infinity"),
        *more,
    )
    earlier = " ".join(["network-online.target", "kubewright-kernel.service", *after])
    files = (unit(name, product.title, *lines, after=earlier), File(before_start, product.script("before_start.sh")))
    # Joining starts it for the first time, and new settings restart it.
    is_free = f"[ ! -e {STATE}/joined ]"
    activate = f"{is_free} || systemctl -q enable --now --no-block {name}"
    return Component(product.name, files, activate, f"{is_free} || systemctl -q is-active {name}", disrupts=True)


def servers(urls: Iterable[str]) -> Component:
    return Component("servers", (File(f"{STATE}/servers", "".join(f"{url}\n" for url in urls)),))


def with_links(program: Component, targets: Mapping[str, str]) -> Component:
    """`targets` is by the link's path."""
    links = (sh("link_unless_taken", target, path) for path, target in targets.items())
    return replace(program, activate="\n".join([program.activate, script("links.sh", __package__), *links]))


def etcd_tools(layout: Layout, architecture: str) -> Component:
    release, mirror = layout.record.release, layout.mirror
    tools = upstream.etcd_tools(release, architecture)
    link = f"{upstream.ETCD_TOOLS}/etcd"
    listed = system.downloaded("etcd-tools", [tools], [f"{link}/etcdctl"], release, mirror)
    return replace(
        listed, activate=f"{fetch_etcd_tools(layout, architecture)}\n{sh('ln', '-sfn', _folder_of(tools), link)}"
    )


def staged_program(product: Product, layout: Layout) -> str:
    return f"{system.staging_folder(layout.record.release.kubernetes)}/{product.name}"


def _folder_of(tools: upstream.Download) -> str:
    return f"{tools.target}/{tools.path.rpartition('/')[2].removesuffix('.tar.gz')}"


def fetch_etcd_tools(layout: Layout, architecture: str) -> str:
    """Once, so that an upgrade downloads nothing after its first node is drained."""
    tools = upstream.etcd_tools(layout.record.release, architecture)
    download = system.download_script([tools], layout.record.release, layout.mirror)
    whole, program = (sh(f"{_folder_of(tools)}/{name}") for name in (".whole", "etcdctl"))
    return f"if ! [ -e {whole} -a -x {program} ]; then\n{download}\ntouch {whole}\nfi"
