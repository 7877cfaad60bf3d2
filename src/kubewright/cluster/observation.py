"""Looks at the provider, the hosts and the cluster. It changes none of them."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from kubewright.backups import timer
from kubewright.cluster import offline
from kubewright.cluster.addresses import with_addresses
from kubewright.cluster.reaching import connect, control_planes_of, own_hosts, target_of, targets_of
from kubewright.cluster.workspace import Workspace
from kubewright.distros.base import ApiView, EtcdMember
from kubewright.engine.gathering import each_of
from kubewright.errors import KubewrightError
from kubewright.hosts import facts, mesh, store_copy
from kubewright.hosts.batch import sh
from kubewright.hosts.facts import Facts
from kubewright.hosts.session import UnreachableError
from kubewright.hosts.ssh import BASTION, real_host
from kubewright.providers.base import Inventory
from kubewright.providers.dns.survey import Zones
from kubewright.spec.model import ClusterSpec, Ssh
from kubewright.store.records import ClusterRecord

# sudo drops the variable, but a process above it still has it.
_CLIENT_ADDRESS = """section client
process=$$
for _ in 1 2 3 4 5 6; do
  grep -zm1 ^SSH_CONNECTION= /proc/$process/environ 2>/dev/null | tr '=\\0' ' \\n' | cut -d' ' -f2 | grep . && break
  process=$(sed -n 's/^PPid:\\s*//p' /proc/$process/status 2>/dev/null)
done
"""


@dataclass(frozen=True, kw_only=True)
class Observation:
    record: ClusterRecord | None = None
    inventory: Inventory = field(default_factory=Inventory)
    facts: dict[str, Facts] = field(default_factory=dict)
    unseen: dict[str, KubewrightError] = field(default_factory=dict)  # Hosts that did not answer, and why.
    real_hosts: dict[str, str] = field(default_factory=dict)  # SSH addresses, with aliases resolved.
    api: ApiView | None = None  # None when no API server answered, which is not the same as an empty cluster.
    etcd: tuple[EtcdMember, ...] | None = None  # None when no member that has a majority answered.
    etcd_through: str | None = None  # The control plane that told of them.
    logins: dict[str, Ssh] = field(default_factory=dict)  # The settings that got in.
    new_host_keys: dict[str, str] = field(default_factory=dict)
    dns: Zones = field(default_factory=Zones)  # Only a plan looks at them.
    time: datetime = field(default_factory=lambda: datetime.now(UTC))

    @property
    def members(self) -> dict[str, Facts]:
        """The hosts that belong to this cluster."""
        cluster_id = self.record.id if self.record else None
        return {name: x for name, x in self.facts.items() if x.owner and x.owner.cluster_id == cluster_id}


async def observe(workspace: Workspace, spec: ClusterSpec | None, *, wait_for_batches: bool) -> Observation:
    """Where a control plane has a newer copy of the store, that is borrowed, and it all is looked at again."""
    seen = await _observe(workspace, spec, wait_for_batches=wait_for_batches)
    if any(item.was_busy for item in seen.facts.values()):
        # The others told of etcd and the API while that batch may have been restarting them.
        seen = await _observe(workspace, spec, wait_for_batches=wait_for_batches)
    editions = {name: x for name, item in seen.members.items() if (x := store_copy.edition_in(item.sections))}
    workspace.has_newest_store = True
    if workspace.tenure:
        workspace.tenure.editions |= editions
    name = max(editions, key=lambda name: editions[name].number, default="")
    if name and editions[name].is_after(workspace.edition()) and (session := workspace.connections.existing(name)):
        copy = await store_copy.read(session)
        if copy and seen.record and copy.cluster_id == seen.record.id:
            workspace.borrow(copy, name, "another copy of the store has changed the cluster")
            return await _observe(workspace, spec, wait_for_batches=wait_for_batches)
    return seen


async def _observe(workspace: Workspace, spec: ClusterSpec | None, *, wait_for_batches: bool) -> Observation:
    record = workspace.record()
    connections = workspace.connections
    provider = workspace.provider
    inventory = await provider.observe(workspace.store.cluster)
    # A run that was killed may not have noted the addresses of the machines that it made.
    targets = targets_of(spec, record and with_addresses(spec, record, inventory))
    if provider.makes_machines:
        machines = {item.name: item for item in inventory.resources if item.kind in ("machine", "gateway")}
        own = own_hosts(spec, record)
        for name in {x for x in connections.host_keys.pinned if not x.startswith(BASTION)} - machines.keys() - own:
            connections.host_keys.forget(name)  # The provider confirms that the machine with that key is gone.
        ours = {name for name, item in machines.items() if item.running and record and item.cluster_id == record.id}
        targets = {name: target for name, target in targets.items() if name in ours | own}
    distribution = workspace.distribution
    script = distribution.facts_script() + store_copy.FACTS + timer.FACTS + _CLIENT_ADDRESS + offline.facts_script(spec)
    script += mesh.FACTS * bool(record and record.mesh)
    if spec and spec.api.floating_address and record is None:
        script += _neighbour_probe(spec.api.floating_address)
    booting = [name for name, node in record.nodes.items() if not node.joined] if record else []
    # The address of a router that has gone may be a stranger's by now.
    cut_off = {
        name: target.gateway
        for name, target in targets.items()
        if target.gateway and target.gateway.name not in targets
    }
    reachable = (target for name, target in targets.items() if name not in cut_off)
    sessions, unseen = await connect(workspace, spec, record, reachable, booting)
    if workspace.tenure:
        await workspace.tenure.take(sessions.keys() & control_planes_of(spec, record))
    looks = {name: facts.gather(x, script, wait_for_batch=wait_for_batches) for name, x in sessions.items()}
    seen, silent = await each_of(looks)
    unseen |= silent
    unseen |= {name: UnreachableError(f"{name} is behind {x.name}, which does not run.") for name, x in cut_off.items()}
    members = Observation(record=record, facts=seen).members
    views = filter(None, (distribution.read_api(item.sections) for item in members.values()))
    api = next(views, None)
    if api and record and record.is_guest:  # Each of its nodes may see only itself.
        api = replace(api, nodes={name: node for view in (api, *views) for name, node in view.nodes.items()})
    lists = ((name, distribution.read_etcd(item.sections)) for name, item in members.items())
    etcd_through, etcd = next((pair for pair in lists if pair[1]), (None, None))
    return Observation(
        record=record,
        inventory=inventory,
        facts=seen,
        unseen=unseen,
        real_hosts={name: real_host(target) for name, target in targets.items()},
        api=api,
        etcd=etcd,
        etcd_through=etcd_through,
        logins={name: connections.used[name].ssh for name in seen},
        new_host_keys=dict(connections.host_keys.met),
    )


async def lease_control_planes(workspace: Workspace, inventory: Inventory) -> None:
    """For a run that has no need to look at the hosts. One that cannot be reached is no obstacle."""
    if (record := workspace.record()) and workspace.tenure:
        record = with_addresses(None, record, inventory)
        running = (name for name in record.control_planes if (x := inventory.find("machine", name)) and x.running)
        opening = {name: workspace.connections.open(target_of(record, name)) for name in running}
        await workspace.tenure.take((await each_of(opening))[0])


def _neighbour_probe(address: str) -> str:
    """Whoever has the address answers the neighbour request that a connection attempt sends."""
    attempt = sh("timeout", 1, "bash", "-c", f": </dev/tcp/{address}/6443")
    return f"section floating\n{attempt} 2>/dev/null\n{sh('ip', 'neighbour', 'show', address, 'nud', 'reachable')}\n"
