"""The providers of a mesh as one. Each sees only its own share of the file and of the record."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any

from kubewright.engine.gathering import all_of, each_of
from kubewright.engine.steps import Action, Step
from kubewright.errors import KubewrightError, RefusedError, combined
from kubewright.providers.base import LEARN, Inventory, Placement, Provider, Resource
from kubewright.spec import cloud_keys
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import hosts_of, stem_of, stems_of
from kubewright.store.records import ClusterRecord, ProviderRecord
from kubewright.tools.upstream import Release


@dataclass(frozen=True)
class Member:
    provider: Provider
    settings: cloud_keys.Provider
    share: ClusterSpec | None  # None once the file has no pool on it.


@dataclass(frozen=True)
class _Seen:
    by_provider: dict[str, Inventory]
    failures: dict[str, KubewrightError]


class Several:
    """The id of a step that is of no node ends in `@` and its provider's key."""

    def __init__(self, members: Mapping[str, Member], record: ClusterRecord | None) -> None:
        self._members, self._record = members, record
        providers = [member.provider for member in members.values()]
        # The checks keep `local`, whose machines alone differ in such things, apart from all others.
        self._any = providers[0]
        self.traits = self._any.traits
        self.makes_machines = any(provider.makes_machines for provider in providers)
        self.revealing_steps = tuple(sorted({start for x in providers for start in x.revealing_steps}))

    async def observe(self, cluster: str) -> Inventory:
        """A provider that does not answer is taken to have what the record says. Only `place` holds it against it."""
        looks = {
            name: x.provider.observe(cluster) if x.share else x.provider.observe_for_removal(cluster)
            for name, x in self._members.items()
        }
        return self._merged(_Seen(*await each_of(looks)))

    async def observe_addresses(self, earlier: Inventory) -> Inventory:
        clouds = {name: x.provider for name, x in self._in_use() if x.provider.revealing_steps}
        seen = await all_of({name: x.observe_addresses(self._part(earlier, name)) for name, x in clouds.items()})
        return self._merged(replace(earlier.details, by_provider=earlier.details.by_provider | seen))

    async def observe_for_removal(self, cluster: str) -> Inventory:
        looks = {name: x.provider.observe_for_removal(cluster) for name, x in self._members.items()}
        return self._merged(_Seen(*await each_of(looks)))

    async def preview(self, record: ClusterRecord, inventory: Inventory, public_keys: Mapping[str, str]) -> Inventory:
        looks = {
            name: x.provider.preview(self._view(record, name), inventory.details.by_provider[name], public_keys)
            for name, x in self._in_use()
        }
        seen = await all_of(looks)
        parts = inventory.details.by_provider | seen
        return replace(inventory, details=replace(inventory.details, by_provider=parts))

    def rendered(self, record: ClusterRecord) -> dict[str, str]:
        parts = (x.provider.rendered(self._view(record, name)) for name, x in self._in_use())
        return {path: text for part in parts for path, text in part.items()}

    def exclusive(self, cluster: str, command: str) -> AbstractContextManager[object]:
        return self._any.exclusive(cluster, command)

    async def read_files(self, inventory: Inventory, path: str) -> dict[str, str]:
        return await self._any.read_files(inventory, path)

    def built_in_release(self, version: str) -> Release | None:
        return self._any.built_in_release(version)

    def deliver(self, node: str, release: Release) -> Action[object] | None:
        return self._any.deliver(node, release)

    def scaling(self, record: ClusterRecord, inventory: Inventory, public_keys: Mapping[str, str]) -> None:
        return None

    def retarget(self, record: ClusterRecord) -> Action[object] | None:
        actions = (x.provider.retarget(self._view(record, name)) for name, x in self._in_use())
        return next(filter(None, actions), None)

    def place(
        self, spec: ClusterSpec, names: Sequence[str], record: ClusterRecord | None, inventory: Inventory
    ) -> Placement:
        """Its addresses are the private ones."""
        if refusals := list(self._refusals(inventory.details)):
            raise combined(f"Nothing was changed in {spec.name}.", refusals)
        known = record.providers if record else {}
        hosts = {path[-1] for path, _, _ in hosts_of(spec)}
        parts = []
        providers = dict(known)
        for name, member in self._in_use():
            assert member.share
            stems = {x for pool in member.share.pools for x in stems_of(member.share, pool).values()}
            own = [x for x in names if stem_of(x) in stems and x not in hosts and member.provider.makes_machines]
            view = self._view(record, name) if record else None
            parts.append(part := member.provider.place(member.share, own, view, self._part(inventory, name)))
            if part.gateway:
                parts[-1] = replace(part, gateway=part.gateway.model_copy(update={"provider": name}))
            providers[name] = ProviderRecord(type=member.settings.type, access=part.access, machine_ranges=part.ranges)
        gateways = [part.gateway for part in parts if part.gateway]
        if record and record.gateway and not self._members[record.gateway.provider].share:
            gateways.append(record.gateway)
        if gateways[1:]:
            what = f"{gateways[0].provider} and {gateways[1].provider} would each have a NAT router."
            raise RefusedError(what, fix="Move the nodes in one apply, and add nat in the next.")
        return Placement(
            ranges=providers[gateways[0].provider].machine_ranges if gateways else (),
            addresses=_united(part.addresses for part in parts),
            balancer=next(filter(None, (part.balancer for part in parts)), None),
            balancers=_united(part.balancers for part in parts),
            nodes=_united(part.nodes for part in parts),
            gateway=gateways[0] if gateways else None,
            providers=providers,
            warnings=tuple(text for part in parts for text in part.warnings),
        )

    def plan_prepare(self, release: Release, inventory: Inventory) -> Sequence[Step[object]]:
        # Two providers of one type need the same programs.
        kinds = {x.settings.type: name for name, x in self._in_use() if name in inventory.details.by_provider}
        plans = {x: self._members[x].provider.plan_prepare(release, self._part(inventory, x)) for x in kinds.values()}
        return _marked(plans)

    def plan(
        self, record: ClusterRecord, inventory: Inventory, public_keys: Mapping[str, str], unrouted: Collection[str]
    ) -> Sequence[Step[object]]:
        plans, machines = {}, record.machines
        for name, member in self._in_use():
            keys = {node: key for node, key in public_keys.items() if machines[node].provider == name}
            plans[name] = member.provider.plan(self._view(record, name), self._part(inventory, name), keys, unrouted)
        return _marked(plans)

    def plan_leftovers(
        self, before: ClusterRecord, after: ClusterRecord, inventory: Inventory, allow: Collection[str]
    ) -> Sequence[Step[object]]:
        plans = {
            name: x.provider.plan_leftovers(
                self._view(before, name), self._view(after, name), self._part(inventory, name), allow
            )
            for name, x in self._in_use()
        }
        erased = self._record.nodes if self._record else {}
        for name in self.emptied(after, inventory):
            steps = self._members[name].provider.plan_destroy(inventory.details.by_provider[name], allow)
            # A node's machine went as it left. Its volumes are still there.
            kept = (step for step in steps if step.node not in erased)
            plans[name] = [replace(step, reason=f"the file has no pool on {name}") for step in kept]
        return _marked(plans)

    def emptied(self, record: ClusterRecord, inventory: Inventory) -> list[str]:
        """Those that the cluster leaves for good."""
        needed = {*dict(self._in_use()), *inventory.details.failures, *(x.provider for x in record.nodes.values())}
        return [name for name in record.providers if name not in needed]

    def delete(self, node: str, inventory: Inventory) -> Action[object] | None:
        name = next((item.provider for item in inventory.resources if item.node == node), "")
        if name not in inventory.details.by_provider:
            return None
        return self._members[name].provider.delete(node, self._part(inventory, name))

    def plan_destroy(self, inventory: Inventory, allow: Collection[str]) -> Sequence[Step[object]]:
        for name, error in inventory.details.failures.items() if "forget-host" not in allow else ():
            fix = f"{error.fix} To leave what is on {name} and destroy the rest, add --allow forget-host."
            raise RefusedError(error.what, cause=error.cause, fix=fix.strip())
        parts = inventory.details.by_provider.items()
        return _marked({name: self._members[name].provider.plan_destroy(part, allow) for name, part in parts})

    def _in_use(self) -> Iterator[tuple[str, Member]]:
        return ((name, member) for name, member in self._members.items() if member.share)

    def _refusals(self, seen: _Seen) -> Iterator[KubewrightError]:
        for name, error in seen.failures.items():
            if self._members[name].share:
                way_out = " If it is gone for good, move its pools to another provider." * bool(self._record)
                yield type(error)(f"{name}: {error.what}", cause=error.cause, fix=f"{error.fix}{way_out}".strip())
        places: dict[tuple[str, str], str] = {}
        for name, part in seen.by_provider.items():
            if (
                part.place
                and (first := places.setdefault((self._members[name].settings.type, part.place), name)) != name
            ):
                what = f"The providers {first} and {name} are one place: {part.place}."
                yield RefusedError(what, fix="Use one for both. If you renamed it, put the name back.")

    def _view(self, record: ClusterRecord, name: str) -> ClusterRecord:
        member = self._members[name]
        own = record.providers.get(name) or ProviderRecord(type=member.settings.type)
        nodes = {
            key: node.model_copy(update={"node_addresses": node.private_addresses})
            for key, node in record.nodes.items()
            if node.provider == name
        }
        balancers = (member.share and member.share.balancers) or {}
        view = {
            "scope": name,
            "provider": own.type,
            "access": own.access,
            "machine_ranges": own.machine_ranges,
            "nodes": nodes,
            "gateway": record.gateway if record.gateway and record.gateway.provider == name else None,
            "balancers": {key: address for key, address in record.balancers.items() if key in balancers},
            "api_is_direct": record.api_is_direct and any(node.role == "control-plane" for node in nodes.values()),
        }
        return record.model_copy(update=view)

    def _part(self, inventory: Inventory, name: str) -> Inventory:
        """With what the planner has since struck from the whole, or added to it."""
        part: Inventory = inventory.details.by_provider[name]
        kept = {(item.kind, item.name) for item in inventory.resources if item.provider == name}
        resources = tuple(item for item in part.resources if (item.kind, item.name) in kept)
        return replace(part, resources=resources, taken_ranges=inventory.taken_ranges)

    def _merged(self, seen: _Seen) -> Inventory:
        parts = seen.by_provider.values()
        record = self._record
        resources = [self._in_mesh(item, name) for name, part in seen.by_provider.items() for item in part.resources]
        for name, node in record.machines.items() if record else ():
            if record and node.provider in seen.failures:
                kind = "machine" if name in record.nodes else "gateway"
                resources.append(Resource(kind, name, record.id, node=name, provider=node.provider))
        warnings = [text for part in parts for text in part.warnings]
        warnings += (f"{name} does not answer, so its machines stay: {x.what}" for name, x in seen.failures.items())
        clouds = [part for name, part in seen.by_provider.items() if self._members[name].provider.makes_machines]
        # A sum that left one cloud out would mislead.
        currencies = {part.currency for part in clouds} | {None for _ in seen.failures}
        return Inventory(
            resources=tuple(resources),
            taken_ranges=tuple(text for part in parts for text in part.taken_ranges),
            prepared=frozenset(version for part in parts for version in part.prepared),
            architectures=frozenset(name for part in parts for name in part.architectures),
            currency=currencies.pop() if len(currencies) == 1 else None,
            warnings=tuple(warnings),
            details=seen,
        )

    def _in_mesh(self, item: Resource, name: str) -> Resource:
        if item.kind != "machine":
            return replace(item, provider=name)
        learnt = {"private_addresses" if key == "node_addresses" else key: x for key, x in item.learnt.items()}
        # One that was given up while its provider did not answer.
        is_abandoned = not self._members[name].share and self._record and item.name not in self._record.nodes
        return replace(item, kind="abandoned" if is_abandoned else "machine", learnt=learnt, provider=name)


def _united(parts: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    return {key: value for part in parts for key, value in part.items()}


def _marked(plans: Mapping[str, Sequence[Step[object]]]) -> list[Step[object]]:
    return [step for name, steps in plans.items() for step in _of_provider(name, steps)]


def _of_provider(name: str, steps: Sequence[Step[object]]) -> Iterator[Step[object]]:
    unique = {LEARN, *(step.id for step in steps if step.node)}

    def marked(*ids: str) -> tuple[str, ...]:
        return tuple(x if x in unique else f"{x}@{name}" for x in ids)

    for step in steps:
        title = step.title if step.node else f"{step.title} on {name}"
        yield replace(step, id=marked(step.id)[0], title=title, needs=marked(*step.needs), after=marked(*step.after))
