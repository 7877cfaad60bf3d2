"""Which hosts a cluster has, and getting into them by the file's way or the store's."""

import contextlib
import itertools
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from kubewright.cluster.workspace import Workspace
from kubewright.engine.gathering import each_of
from kubewright.errors import InputError, KubewrightError
from kubewright.hosts.session import Session, UnreachableError
from kubewright.hosts.ssh import Connections, Target
from kubewright.spec.model import ClusterSpec, Ssh
from kubewright.spec.nodes import inherit, nodes_of, provider_name
from kubewright.store.records import ClusterRecord

_BOOT_SECONDS = 20


def login_of(ssh: Ssh) -> tuple[object, ...]:
    """The settings that the host itself has to agree with."""
    return ssh.port, ssh.user, ssh.private_key


def target_of(record: ClusterRecord, name: str) -> Target:
    node = record.nodes.get(name) or record.machines[name]
    gateway = target_of(record, record.gateway_name) if node.is_behind_gateway and record.gateway else None
    return Target(name, node.address, node.ssh, record.is_made(name), gateway)


def targets_of(spec: ClusterSpec | None, record: ClusterRecord | None) -> dict[str, Target]:
    """Every host that the store or the file knows. The file has the newer way in to a host of the user's."""
    targets = {name: target_of(record, name) for name in record.machines} if record else {}
    takes_hosts = not (record and record.established) or record.mesh or record.provider == "static"
    for node in nodes_of(spec) if spec and takes_hosts else ():
        if node.address and not (record and record.established and node.name in targets and record.is_made(node.name)):
            targets[node.name] = Target(node.name, node.address, node.ssh)
    return targets


def own_hosts(spec: ClusterSpec | None, record: ClusterRecord | None) -> set[str]:
    """Those that are the user's, and that kubewright did not make."""
    return {name for name, target in targets_of(spec, record).items() if not target.made_by_us}


def control_planes_of(spec: ClusterSpec | None, record: ClusterRecord | None) -> set[str]:
    wanted = (node.name for node in nodes_of(spec) if node.is_control_plane) if spec else ()
    return {*wanted, *(record.control_planes if record else ())}


def _ways_in(spec: ClusterSpec | None, record: ClusterRecord | None, target: Target) -> list[Target]:
    """The file may name a way that is not open yet, and the store one that has been closed since."""
    if not (spec and record and (node := record.machines.get(target.name))):
        return [target]
    wanted = target.ssh
    pool = spec.pools.get(node.pool)
    if target.made_by_us and (node is record.gateway or (pool and node.provider in ("", provider_name(spec, pool)))):
        wanted = inherit(spec.ssh, *([pool.ssh] if pool else []))
    ways: dict[object, Target] = {}
    for ssh in (target.ssh, node.ssh.model_copy(update={"bastion": wanted.bastion}), wanted, node.ssh):
        ways.setdefault((login_of(ssh), ssh.bastion), replace(target, ssh=ssh))
    return list(ways.values())


async def connect(
    workspace: Workspace,
    spec: ClusterSpec | None,
    record: ClusterRecord | None,
    targets: Iterable[Target],
    booting: Collection[str] = (),
) -> tuple[dict[str, Session], dict[str, KubewrightError]]:
    """By whichever way gets in. A failure is that of the first."""
    ways = {target.name: _ways_in(spec, record, target) for target in targets}
    routers = {x.name: _ways_in(spec, record, x) for own in ways.values() if (x := own[0].gateway)}
    # The router first, so that those behind it find its connection.
    await _try_ways(workspace.connections, {name: own for name, own in routers.items() if own[1:]}, ())
    return await _try_ways(workspace.connections, ways, booting)


async def _try_ways(
    connections: Connections, ways: Mapping[str, list[Target]], booting: Collection[str]
) -> tuple[dict[str, Session], dict[str, KubewrightError]]:
    """In rounds, so that no connection is timed while a passphrase is asked for."""
    first = {name: own[0] for name, own in ways.items()}
    for target in first.values():
        await connections.unlock_keys(target)
    patience = {name: _BOOT_SECONDS * (x.made_by_us and name in booting) for name, x in first.items()}
    sessions, unseen = await each_of({name: connections.open(x, patience=patience[name]) for name, x in first.items()})
    silent = [ways[name][1:] for name, error in unseen.items() if isinstance(error, UnreachableError)]
    for turn in itertools.zip_longest(*silent):
        usable = []
        for target in (x for x in turn if x and x.name not in sessions):
            with contextlib.suppress(InputError):  # An old key may be gone.
                await connections.unlock_keys(target)
                usable.append(target)
        sessions |= (await each_of({target.name: connections.open(target) for target in usable}))[0]
    return sessions, {name: error for name, error in unseen.items() if name not in sessions}
