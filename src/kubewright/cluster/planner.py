"""From the file and what was observed to steps. A pure function: the safety rules live here and in `guards`."""

from collections.abc import Iterator

from kubewright.cluster import guards
from kubewright.cluster.actions import ReachApi, SaveRecord
from kubewright.cluster.allocation import allocate
from kubewright.cluster.components import Machine
from kubewright.cluster.kubeconfig import api_urls
from kubewright.cluster.node_steps import NodeSteps
from kubewright.cluster.observation import Observation
from kubewright.cluster.plan import Plan
from kubewright.cluster.supplies import Supplies
from kubewright.cluster.workspace import Workspace
from kubewright.distros.base import Distribution, Layout
from kubewright.engine.steps import Step, linked
from kubewright.errors import KubewrightError, RefusedError, combined
from kubewright.providers.base import Provider
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import nodes_of
from kubewright.store.records import ClusterRecord


def make_plan(
    spec: ClusterSpec, seen: Observation, supplies: Supplies, provider: Provider, distribution: Distribution
) -> Plan:
    stored = seen.record
    seen = guards.without_unbuilt_record(seen, provider)
    if refusals := list(guards.refusals(spec, seen, supplies, provider, distribution)):
        raise combined(f"Nothing was changed in {spec.name}.", refusals)
    record = allocate(spec, seen, supplies, provider)
    problems = _beyond_repair(record, seen, provider)
    nodes = [node for node in nodes_of(spec) if node.name not in problems]
    if not any(node.is_control_plane for node in nodes):
        raise RefusedError(
            f"No control plane of {spec.name} answers, and kubewright never starts a second cluster in its place.",
            cause=combined("", list(problems.values())).cause,
            fix="Bring one back. If they are gone for good, destroy the cluster and apply again.",
        )
    layout = Layout(spec, record, provider.traits, supplies.secrets)
    machines = {
        node.name: Machine.of(seen.facts.get(node.name), record.nodes[node.name].node_addresses[0]) for node in nodes
    }
    public_keys = {name: key for name, key in supplies.public_keys.items() if name in machines}
    steps: list[Step[Workspace]] = []
    if record != stored:
        reason = "its nodes or their settings changed" if stored else "it needs an id, certificate authorities and keys"
        action = SaveRecord(record, supplies.secrets)
        steps.append(Step(id="record", title="record the cluster in the store", reason=reason, action=action))
    steps += provider.plan(record, seen.inventory, public_keys, after="record")
    steps += NodeSteps(layout, seen, nodes, machines, distribution, provider.makes_machines).steps()
    if any(step.id in ("balancer", "part:settings") for step in steps):
        steps.append(_reach(record, supplies, [step.id for step in steps]))
    return Plan(
        cluster=spec.name,
        steps=linked(steps),
        kubernetes=record.release.kubernetes,
        node_addresses={name: node.node_addresses for name, node in record.nodes.items()},
        new_host_keys=seen.new_host_keys,
        warnings=tuple(_warnings(seen)),
        problems=tuple(problems.values()),
    )


def _beyond_repair(record: ClusterRecord, seen: Observation, provider: Provider) -> dict[str, KubewrightError]:
    """Failing to see a node is not its absence: it gets no step at all."""
    problems = dict(seen.unseen)
    for name, node in record.control_planes.items():
        is_gone = provider.makes_machines and not seen.inventory.find("machine", name)
        is_blank = name in seen.facts and not seen.facts[name].joined
        if (record.established or node.joined) and (is_gone or is_blank):
            what = f"The control plane {name} {'is gone' if is_gone else 'has lost its data'}."
            problems[name] = KubewrightError(what, fix="This release cannot replace a control plane.")
    return problems


def _reach(record: ClusterRecord, supplies: Supplies, earlier: list[str]) -> Step[Workspace]:
    url = next(iter(api_urls(record).values()))
    return Step(
        id="reach",
        title=f"try the API at {url} from this machine",
        reason="the kubeconfig has to work from here",
        action=ReachApi(url, supplies.secrets),
        needs=("balancer", "part:settings"),
        after=tuple(name for name in earlier if name.startswith("ready:")),
    )


def _warnings(seen: Observation) -> Iterator[str]:
    for name, facts in seen.facts.items():
        for firewall in sorted(facts.traits & {"firewalld", "ufw"}) if not facts.joined else ():
            yield (
                f"{name} runs {firewall}, which kubewright leaves alone. It must let in the other nodes and the pod "
                "range, forward the pods' packets, and open port 6443 of control planes to you."
            )
