"""The steps that give each node a key, and tell it of the others. None of them disturbs a peer that stays."""

import itertools
from collections.abc import Iterator
from ipaddress import ip_network

from kubewright.cluster.acting.meshing import MakeKey, SetPeers, TryPeers
from kubewright.cluster.planning import components
from kubewright.cluster.planning.scene import Scene
from kubewright.cluster.workspace import Workspace
from kubewright.engine.steps import Step
from kubewright.errors import KubewrightError
from kubewright.hosts import mesh
from kubewright.hosts.batch import Batch, apply_components, sh
from kubewright.providers.base import machine_step, unknown
from kubewright.spec.machine_ranges import PRIVATE_RANGES
from kubewright.spec.mesh_keys import split_endpoint
from kubewright.spec.nodes import Node
from kubewright.spec.values import address_in, is_ip, with_port
from kubewright.store.records import ClusterRecord, NodeRecord

Steps = Iterator[Step[Workspace]]
_VXLAN = 50


def endpoint(record: ClusterRecord, own: NodeRecord, peer: NodeRecord) -> str | None:
    """Where `own` calls `peer`."""
    assert record.mesh
    if own.segment and own.segment == peer.segment:
        return with_port(min(peer.private_addresses, key=lambda text: ":" in text), record.mesh.port)
    if peer.mesh_endpoint:
        host = split_endpoint(peer.mesh_endpoint)[0]
        is_private = is_ip(host) and any(address_in(host, text) for text in PRIVATE_RANGES)
        # Two sites of the user's may have a route between them. At a cloud, that address would be a stranger's.
        return None if is_private and record.providers[own.provider].type != "static" else peer.mesh_endpoint
    lacks_ipv4 = own.public_addresses and not own.is_behind_gateway and all(":" in x for x in own.public_addresses)
    # One behind a NAT router may have IPv6, which few others can call.
    usable = [x for x in peer.public_addresses if (":" in x) == bool(lacks_ipv4)]
    return with_port(usable[0], record.mesh.port) if usable else None


def pod_mtu(record: ClusterRecord) -> int:
    assert record.mesh
    return record.mesh.mtu - (record.plugin != "routes") * (_VXLAN + 20 * (len(record.mesh.ranges) > 1))


def _members(scene: Scene) -> dict[str, NodeRecord]:
    """One that cannot be seen stays a peer. One whose turn to join has not come is none yet."""
    present = {node.name for node in scene.nodes}
    return {name: x for name, x in sorted(scene.record.nodes.items()) if x.mesh_key or name in present}


def _ends(scene: Scene) -> dict[str, mesh.End]:
    """Of those that can be served, the leaving included: their pods and etcd need the newcomers too."""
    record = scene.record
    members = _members(scene)
    present = {node.name for node in scene.nodes}
    assert record.mesh
    lengths = [ip_network(text).prefixlen for text in record.mesh.ranges]
    ends = {}
    for name, own in members.items():
        if name in present or name in scene.seen.members:
            peers = tuple(
                mesh.Peer(
                    other,
                    x.mesh_key or unknown(f"key-of-{other}"),
                    (*(f"{text}/{128 if ':' in text else 32}" for text in x.node_addresses), *x.pod_ranges),
                    endpoint(record, own, x),
                )
                for other, x in members.items()
                if other != name
            )
            addresses = tuple(f"{text}/{length}" for text, length in zip(own.node_addresses, lengths, strict=True))
            ends[name] = mesh.End(addresses, record.mesh.port, record.mesh.mtu, peers)
    return ends


def steps(scene: Scene) -> Steps:
    if scene.record.mesh is None:
        return
    keying = [step for node in scene.nodes for step in _key_step(scene, node)]
    yield from keying
    ends = _ends(scene)
    keyed = tuple(step.id for step in keying)
    for name, end in ends.items():
        is_new = not scene.record.nodes[name].mesh_key
        if fault := components.faults([end.component], None if is_new else scene.seen.facts.get(name)).get("mesh"):
            sizes = f"MTU {end.mtu}, and {pod_mtu(scene.record)} for pods"
            title = f"join the mesh at {end.addresses[0]} ({sizes})" if is_new else "update its peers in the mesh"
            reason = "it is no peer yet" if is_new else f"the mesh {fault}"
            needs = (machine_step(name), f"mesh-key:{name}")
            action = _setting(scene, name, end)
            yield Step(
                id=f"mesh:{name}", node=name, title=title, reason=reason, action=action, needs=needs, after=keyed
            )
    for node in scene.nodes:
        own = scene.record.nodes[node.name]
        # Also with a key: the last run may have failed on this very step.
        if not own.mesh_key or (not own.joined and scene.layout.spec.kubernetes.starts):
            yield _trial(scene, node.name, [name for name in ends if name != node.name])


def pruning(before: Scene, after: Scene, tag: str, reason: str) -> Steps:
    old, new = (_ends(scene) if scene.record.mesh else {} for scene in (before, after))
    for name in (name for name in new if old.get(name) != new[name]):
        action = _setting(after, name, new[name])
        title = "update its peers in the mesh"
        routes = (f"{tag}:{name}",)  # A host runs one script at a time.
        yield Step(id=f"{tag}:mesh:{name}", node=name, title=title, reason=reason, action=action, after=routes)


def _setting(scene: Scene, name: str, end: mesh.End) -> SetPeers:
    plain = scene.on_host(name, apply_components([end.component]))
    return SetPeers(plain.target, plain.owner, plain.batch, end=end)


def _key_step(scene: Scene, node: Node) -> Steps:
    name = node.name
    wanted = components.mesh_key(scene.layout, scene.machines[node.name])
    if not scene.record.nodes[name].mesh_key or components.faults(wanted, scene.seen.facts.get(name)):
        plain = scene.on_host(name, apply_components(wanted))
        yield Step(
            id=f"mesh-key:{name}",
            node=name,
            title="set up WireGuard, with a key that stays on the host",
            reason="the mesh needs it",
            action=MakeKey(plain.target, plain.owner, plain.batch, 1800),
            needs=(machine_step(name), f"system:{name}"),
        )


def _trial(scene: Scene, name: str, others: list[str]) -> Step[Workspace]:
    record = scene.record
    assert record.mesh

    def unreached(seconds: int, *, planes: bool) -> str:
        assert record.mesh
        chosen = {x: record.nodes[x].node_addresses for x in others if (x in record.control_planes) == planes}
        return mesh.probing("unreached", seconds, record.mesh.mtu, others=chosen)

    fix = (
        f"Let UDP port {record.mesh.port} through to one of the two, and correct mesh_endpoint if it is elsewhere. "
        "If they have had a handshake, lower network.mesh.mtu."
    )
    script = f"""\
missing=$(\n{unreached(60, planes=True)}\n)
if [ -n "$missing" ]; then
  wg show {mesh.LINK} | grep -E 'endpoint|allowed|handshake' | sed -n 1,30p
  fail "It does not reach $(echo $missing) through the mesh." {sh(fix)}
fi
section unreached
{unreached(12, planes=False)}"""
    plain = scene.on_host(name, Batch(script))
    return Step(
        id=f"mesh-try:{name}",
        node=name,
        title="send full-size packets to the other nodes",
        reason="it is new in the mesh",
        action=TryPeers(plain.target, plain.owner, plain.batch),
        needs=(f"mesh:{name}",),
        after=tuple(f"mesh:{other}" for other in others),
    )


def refusals(scene: Scene) -> Iterator[KubewrightError]:
    record = scene.record
    names = [x.name for x in scene.nodes if x.name not in scene.unborn] if record.mesh else []
    for one, other in itertools.combinations(names, 2):
        ends = record.nodes[one], record.nodes[other]
        if not (endpoint(record, *ends) or endpoint(record, *reversed(ends))):
            fix = "Give one a public address, or forward UDP to it and set its mesh_endpoint."
            yield KubewrightError(f"Neither {one} nor {other} has an address that the other can call.", fix=fix)
            return
