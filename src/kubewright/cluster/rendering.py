"""Writes what would reach the hosts, from the file alone. It reads no secret, store or network."""

import shutil
from pathlib import Path

from kubewright import files
from kubewright.addons import preview
from kubewright.cluster.acting.basic import OnCluster, OnHost
from kubewright.cluster.intent import Intent
from kubewright.cluster.managed import commands as managed
from kubewright.cluster.observation import Observation
from kubewright.cluster.planning import dns_records, mesh_allocation, public_certificates, self_setup
from kubewright.cluster.planning.allocation import families, pod_ranges
from kubewright.cluster.planning.components import Machine
from kubewright.cluster.planning.provisioning import on_nodes
from kubewright.cluster.planning.roster import Roster
from kubewright.cluster.planning.scene import Scene
from kubewright.cluster.workspace import distribution_for, provider_for
from kubewright.distros.base import Distribution, Layout
from kubewright.errors import RefusedError
from kubewright.hosts import addresses
from kubewright.hosts.cloud_init import user_data
from kubewright.hosts.session import program
from kubewright.providers.base import Provider
from kubewright.spec.balancer_pools import api_pools_of
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import Node, has_public_address, mesh_of, nodes_of, plugin_of, provider_of, providers_in_use
from kubewright.spec.values import is_ip
from kubewright.store.records import ClusterRecord, NodeRecord, ProviderRecord
from kubewright.tools import upstream

_MARKER = ".rendered"
UNKNOWN_MACHINE = Machine(architecture="<architecture>", interface="<interface>")


def layout_of(spec: ClusterSpec) -> tuple[Layout, Distribution]:
    """With placeholders for all that is not in the file."""
    provider = provider_for(spec)
    distribution = distribution_for(spec)
    layout = Layout(spec, _record(spec, provider), provider.traits, distribution.placeholder_secrets(), _secrets(spec))
    return layout, distribution


def scene_of(spec: ClusterSpec) -> Scene:
    """Of a cluster of which nothing exists yet."""
    nodes, (layout, distribution) = nodes_of(spec), layout_of(spec)
    return Scene(
        layout=layout,
        seen=Observation(),
        nodes=nodes,
        machines={node.name: UNKNOWN_MACHINE for node in nodes},
        provider=provider_for(spec),
        distribution=distribution,
        intent=Intent(),
    )


def rendered(spec: ClusterSpec) -> dict[str, str]:
    """Each file's text, by its path under the cluster's folder."""
    scene = scene_of(spec)
    texts = dict[str, str]()
    provider, nodes, layout, distribution = scene.provider, scene.nodes, scene.layout, scene.distribution
    for node in (node for node in nodes if spec.providers[node.provider].type == "hetzner"):
        keys = ["<public key>"]
        is_microos = "microos" in (node.server.image or "").lower()
        first_boot = user_data(
            hostname=node.name, user=node.ssh.user, port=node.ssh.port, public_keys=keys, is_immutable=is_microos
        )
        texts[f"cloud-init/{node.name}.yaml"] = first_boot
    texts |= {f"cloud-init/{spec.name}-{pool}.yaml": text for pool, text in self_setup.rendered(scene).items()}
    for step in on_nodes(scene):
        if isinstance(action := step.action, OnHost):
            host, script = action.target.name, action.batch.script
        elif isinstance(action, OnCluster):
            host = action.through[0].name
            script = distribution.api_script(action.batch.script)
        else:
            continue
        texts |= {f"nodes/{host}{file.path}": file.content for file in action.batch.files}
        texts[f"scripts/{step.id.replace(':', '-')}.sh"] = program(script)
    texts |= public_certificates.rendered(spec)
    return texts | provider.rendered(layout.record) | dns_records.rendered(spec, layout.record) | preview.files_of(spec)


def write(spec: ClusterSpec, out: Path) -> list[Path]:
    folder = out / spec.name
    texts = (managed.rendered if spec.kubernetes.is_managed else rendered)(spec)
    if folder.exists() and any(folder.iterdir()):
        if not (folder / _MARKER).exists():
            raise RefusedError(f"{folder} holds files that render did not write.", fix="Choose another --out.")
        shutil.rmtree(folder)
    files.write(folder / _MARKER, "kubewright render replaces this folder.\n", 0o644)
    for path, text in texts.items():
        files.write(folder / path, text, 0o644)
    return [folder / path for path in sorted(texts)]


def _secrets(spec: ClusterSpec) -> dict[str, str]:
    is_sealed = any(settings and settings.passphrase for settings in (spec.backups, spec.store))
    return {name: f"<secret {name}>" for name in ("access_key", "secret_key", "sas_token", *["passphrase"] * is_sealed)}


def _record(spec: ClusterSpec, provider: Provider) -> ClusterRecord:
    release = provider.built_in_release(spec.kubernetes.version) or upstream.wanted_release(spec.kubernetes, None)
    if release.channel:
        release = release.model_copy(update={"kubernetes": f"<{release.channel}>"})
    elif release.kubernetes.count(".") == 1:
        release = release.model_copy(update={"kubernetes": f"{release.kubernetes}.<patch>"})
    checksums = {item.path: "<checksum>" for item in upstream.downloads(release, UNKNOWN_MACHINE.architecture)}
    nodes = nodes_of(spec)
    mesh = mesh_of(spec)
    ranges = pod_ranges(spec, [node.name for node in nodes if not node.is_balancer], {})
    records = {node.name: _node(spec, node, ranges.get(node.name, ())) for node in nodes}
    balancer = "<balancer address>" if spec.api.balancer or provider_of(spec).type == "local" else None
    balancer = None if api_pools_of(spec) else balancer
    in_mesh, providers = None, {}
    if mesh:
        roster = Roster(nodes, [], frozenset(), frozenset(), frozenset())
        nothing = Observation()
        private = {name: node.node_addresses for name, node in records.items()}
        in_mesh, fields = mesh_allocation.in_mesh(spec, mesh, roster, nothing, private)
        for name, own in mesh_allocation.mesh_addresses(spec, mesh, roster, nothing).items():
            records[name] = records[name].model_copy(update=fields[name] | {"node_addresses": own})
        providers = {name: ProviderRecord(type=item.type) for name, item in providers_in_use(spec).items()}
    return ClusterRecord(
        id="0" * 16,
        name=spec.name,
        file="",
        provider=provider_of(spec).type,
        plugin=plugin_of(spec),
        release=release.model_copy(update={"checksums": checksums}),
        settings={},
        balancer=balancer,
        api_address=spec.api.address or spec.api.floating_address or balancer,
        api_is_direct=not api_pools_of(spec),
        nodes=records,
        mesh=in_mesh,
        providers=providers,
    )


def _node(spec: ClusterSpec, node: Node, ranges: tuple[str, ...]) -> NodeRecord:
    provider = spec.providers[node.provider]
    own = tuple(_address(spec, node, family) for family in families(spec))
    is_public = provider.type not in ("local", "static") and has_public_address(provider, node.server, 4)
    is_aws = provider.type == "aws"
    return NodeRecord(
        pool=node.pool,
        role=node.role,
        address=node.address or own[0],
        ssh=node.ssh,
        node_addresses=own,
        api_host=node.address if node.address and not node.ssh.bastion else own[0],
        pod_ranges=ranges,
        fronts_api=node.pool in api_pools_of(spec),
        public_addresses=(f"<public address of {node.name}>",) * is_public,
        provider_id=f"<id of {node.name}>" if is_aws else None,
        disks={key: f"<device of {key}>" for key in node.server.volumes or ()},
        floating_ip=f"<floating address of {node.name}>" if node.server.floating_ip and not is_aws else None,
    )


def _address(spec: ClusterSpec, node: Node, family: int) -> str:
    known = list(node.node_address)
    if (
        node.address
        and is_ip(node.address)
        and (not spec.network.nodes or addresses.within(node.address, spec.network.nodes))
    ):
        known.append(node.address)
    return next((text for text in known if (":" in text) == (family == 6)), f"<IPv{family} address of {node.name}>")
