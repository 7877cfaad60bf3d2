"""The cloud-init data by which an autoscaled node goes through the same components and scripts as any other."""

from dataclasses import dataclass, replace

from kubewright.cluster.planning import components
from kubewright.cluster.planning.components import Machine
from kubewright.cluster.planning.scene import Scene
from kubewright.distros.base import Distribution, Layout, kubelet_args
from kubewright.hosts import first_boot
from kubewright.hosts.batch import File, apply_components, sh
from kubewright.hosts.cloud_init import user_data
from kubewright.providers.base import CLUSTER_LABEL, POOL_LABEL, MachineKind
from kubewright.spec.kubernetes_keys import PoolKubernetes
from kubewright.spec.nodes import Node, autoscaled_nodes, has_public_address, provider_of
from kubewright.store.records import NodeRecord


def labelled_nodes(layout: Layout) -> dict[str, Node]:
    """By pool. They get no label with the cluster's id, by which a restore removes nodes that it has no record of."""
    return {
        node.pool: replace(node, labels=node.labels | {CLUSTER_LABEL: layout.record.name, POOL_LABEL: node.pool})
        for node in autoscaled_nodes(layout.spec)
    }


@dataclass(frozen=True)
class SelfSetup:
    node: Node
    kind: MachineKind
    files: list[File]

    @classmethod
    def of(cls, layout: Layout, distribution: Distribution, node: Node, kind: MachineKind, token: str) -> "SelfSetup":
        name, address = (f"own-{what}-{layout.record.id}" for what in ("name", "address"))
        node = _registering_labels(layout, replace(node, name=name))
        body = _script(_as_seen_by(node, address, layout, distribution, token), distribution, node, kind)
        network = next(iter(layout.record.machine_ranges), "0.0.0.0/0")
        return cls(node, kind, first_boot.files(body, name=name, address=address, network=network))

    def user_data(self, *, packed: bool) -> str:
        return user_data(
            hostname=None,
            user=self.node.ssh.user,
            port=self.node.ssh.port,
            public_keys=self.kind.public_keys,
            is_immutable=self.kind.is_immutable,
            files=self.files,
            packed=packed,
            then_start=first_boot.UNIT,
        )


def rendered(scene: Scene) -> dict[str, str]:
    """By pool, readable and with placeholders."""
    ranges = () if provider_of(scene.layout.spec).network is False else ("<network range>",)
    unknown = {"join_address": "<API address>", "machine_ranges": ranges}
    layout = replace(scene.layout, record=scene.record.model_copy(update=unknown))
    texts = {}
    for pool, node in labelled_nodes(layout).items():
        is_microos = "microos" in (node.server.image or "").lower()
        kind = MachineKind("<architecture>", "debian", is_microos, ("<public key>",))
        setup = SelfSetup.of(layout, scene.distribution, node, kind, "<secret autoscaler-token>")
        texts[pool] = setup.user_data(packed=False)
    return texts


def _registering_labels(layout: Layout, node: Node) -> Node:
    pairs = [kubelet_args(layout, node).get("node-labels"), *(f"{key}={x}" for key, x in sorted(node.labels.items()))]
    flags = PoolKubernetes(kubelet_args={"node-labels": ",".join(filter(None, pairs))})
    return replace(node, kubernetes=(*node.kubernetes, flags))


def _as_seen_by(node: Node, address: str, layout: Layout, distribution: Distribution, token: str) -> Layout:
    """A cluster of itself and the stable API address, with no secret but the token."""
    is_private = bool(layout.record.gateway) and not has_public_address(provider_of(layout.spec), node.server, 4)
    own = NodeRecord(
        pool=node.pool,
        role="worker",
        address=address,
        ssh=node.ssh,
        node_addresses=(address,),
        is_behind_gateway=is_private,
    )
    api = own.model_copy(update={"role": "control-plane", "node_addresses": (layout.record.join_address,)})
    return Layout(
        layout.spec,
        layout.record.model_copy(update={"nodes": {"api": api, node.name: own}}),
        layout.traits,
        distribution.worker_secrets(layout.secrets, token),
        registry_secrets={key: text for key, text in layout.registry_secrets.items() if key.endswith(" authority")},
        interfaces={node.name: Machine.interface},  # k3s's unit corrects it before each start.
    )


def _script(layout: Layout, distribution: Distribution, node: Node, kind: MachineKind) -> str:
    machine = Machine(kind.family, kind.architecture, is_immutable=kind.is_immutable)
    before = [
        *components.of_system(layout, node, machine),
        *components.software(layout, node, machine, distribution),
        *components.services(layout, node, machine, distribution),
        first_boot.metadata_guard(distribution.worker_unit),
    ]
    pairs = (f"{key}={text}" for key, text in sorted(node.annotations.items()))
    annotate = sh("wait_until", 120, *distribution.worker_kubectl, "annotate", "--overwrite", "node", node.name, *pairs)
    return "\n".join(
        [
            "take_lock",
            sh("claim", layout.record.id, layout.record.name, node.name),
            apply_components(before).script,
            f"if [ ! -e $STATE/joined ]; then\n{distribution.join(layout, node).script}\nfi",
            *[annotate] * bool(node.annotations),
            apply_components(components.after_join(layout, node)).script,
        ]
    )
