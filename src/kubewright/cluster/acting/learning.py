"""A cloud tells a machine's addresses only once it exists. The steps after that are then planned again, with them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from kubewright.cluster import offline
from kubewright.cluster.acting.basic import BOOT_SECONDS
from kubewright.cluster.addresses import with_addresses
from kubewright.cluster.reaching import target_of
from kubewright.cluster.workspace import Workspace
from kubewright.engine.gathering import each_of
from kubewright.engine.steps import Report, Step
from kubewright.hosts import facts
from kubewright.hosts.batch import sh
from kubewright.hosts.facts import Facts
from kubewright.providers.base import Inventory, Provider, is_unknown
from kubewright.spec.model import ClusterSpec
from kubewright.store.records import ClusterRecord


@dataclass(frozen=True)
class Learnt:
    inventory: Inventory
    facts: Mapping[str, Facts]


@dataclass(frozen=True)
class Learn:
    spec: ClusterSpec = field(repr=False)
    provider: Provider = field(repr=False)
    inventory: Inventory = field(repr=False)
    names: tuple[str, ...]  # The machines that gave no facts when the plan was made.
    replan: Callable[[Learnt], Iterable[Step[Workspace]]] = field(repr=False, compare=False)

    async def run(self, workspace: Workspace, report: Report) -> None:
        inventory = await self.provider.observe_addresses(self.inventory)
        workspace.store.save_record(record := with_addresses(self.spec, workspace.store.existing_record(), inventory))
        report("waiting for the machines to boot")
        names = [name for name in self.names if not is_unknown(record.nodes[name].address)]
        found, failures = await each_of({name: _facts(workspace, record, name) for name in names})
        # A worker that does not come up fails its own steps, and stops no other.
        for name in failures.keys() & record.control_planes.keys():
            raise failures[name]
        workspace.results["facts"] = known = workspace.results.get("facts", {}) | found
        workspace.rebound = {step.id: step.action for step in self.replan(Learnt(inventory, known))}


async def _facts(workspace: Workspace, record: ClusterRecord, name: str) -> Facts:
    address = (record.nodes[name].private_addresses or record.nodes[name].node_addresses)[0]
    session = await workspace.connections.open(target_of(record, name), patience=BOOT_SECONDS)
    failure = sh("fail", f"It has not got its address {address} after 120 s.", "See its console, or run apply again.")
    probe = f'has_it() {{ [ -n "$({sh("ip", "-o", "address", "show", "to", address)})" ]; }}'
    await session.run(f"{probe}\nwait_until 120 has_it || {failure}", timeout=180)
    return await facts.gather(session, offline.facts_script(workspace.spec), wait_for_batch=False)


@dataclass(frozen=True)
class Rebindable:
    step: Step[Workspace]

    async def run(self, workspace: Workspace, report: Report) -> None:
        # One that the new plan does without turned out to have nothing to do.
        if action := self.step.action if workspace.rebound is None else workspace.rebound.get(self.step.id):
            await action.run(workspace, report)
