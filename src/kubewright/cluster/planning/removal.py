"""Plans the end of a cluster. Only what provably belongs to it is touched."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from kubewright.cluster.acting.basic import OnHost
from kubewright.cluster.observation import Observation
from kubewright.cluster.plan import Plan, unallowed
from kubewright.cluster.planning import dns_steps
from kubewright.cluster.planning.guards import foreign_resources
from kubewright.cluster.pricing import price_of
from kubewright.cluster.workspace import Workspace
from kubewright.distros.base import Distribution
from kubewright.engine.steps import Report, Step
from kubewright.errors import KubewrightError, RefusedError, combined
from kubewright.hosts import balancer
from kubewright.hosts.facts import Owner
from kubewright.hosts.preflight import ownership_problems
from kubewright.hosts.ssh import Target
from kubewright.providers.base import Provider
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import nodes_of

DESTROYED = "the cluster is destroyed"


@dataclass(frozen=True)
class ForgetCluster:
    async def run(self, workspace: Workspace, report: Report) -> None:
        workspace.store.remove()


def plan_removal(
    name: str,
    seen: Observation,
    targets: Mapping[str, Target],
    provider: Provider,
    distribution: Distribution,
    allow: Collection[str],
    *,
    protected: bool = False,
    spec: ClusterSpec | None = None,
) -> Plan:
    if refusals := list(_refusals(name, seen, allow, protected=protected)):
        raise combined(f"Nothing was removed from {name}.", refusals)
    steps: list[Step[Workspace]] = list(provider.plan_destroy(seen.inventory, allow))
    warnings = [f"{node} is left as it is: {error.what}" for node, error in seen.unseen.items()]
    balancers = {node.name for node in nodes_of(spec) if node.is_balancer} if spec else set()  # If the store is lost.
    for node, facts in ((name, facts) for name, facts in seen.facts.items() if not targets[name].made_by_us):
        if facts.owner and facts.owner.cluster == name:
            destroys = "its pods, their local data, Kubernetes and containerd"
            clean = distribution.erase(for_good=True)
            recorded = seen.record.nodes.get(node) if seen.record else None
            if recorded.role == "balancer" if recorded else node in balancers:
                destroys = "the connections through it"
                clean = balancer.erase(for_good=True)
            action = OnHost(replace(targets[node], ssh=seen.logins[node]), facts.owner, clean)
            steps.append(
                Step(
                    id=f"clean:{node}",
                    node=node,
                    title="clean the host",
                    reason=DESTROYED,
                    destroys=destroys,
                    action=action,
                )
            )
        elif facts.owner:
            warnings.append(f"{node} is left as it is: it belongs to the cluster {facts.owner.cluster}.")
    steps = dns_steps.before_removal(name, spec, seen, steps, DESTROYED)
    if steps or seen.record:
        # Last, and only if all else is gone: the record is how a second attempt finds what is left.
        steps.append(
            Step(
                id="forget",
                title="remove the cluster from the store",
                reason=DESTROYED,
                destroys="its certificate authorities, keys and pinned host keys",
                action=ForgetCluster(),
                needs=tuple(step.id for step in steps),
            )
        )
    return Plan(
        cluster=name,
        steps=tuple(steps),
        warnings=(*seen.inventory.warnings, *seen.dns.warnings, *warnings),
        needs_allow=unallowed(steps, allow),
        price=price_of(seen.inventory, steps),
    )


def protection(name: str) -> RefusedError:
    return RefusedError(f"{name} is protected.", fix="Remove protect: true from the file, and run apply first.")


def _refusals(name: str, seen: Observation, allow: Collection[str], *, protected: bool) -> Iterator[KubewrightError]:
    cluster_id = seen.record.id if seen.record else ""
    if protected or (seen.record and seen.record.protected):
        yield protection(name)
    if "lost-store" not in allow:
        yield from foreign_resources(seen, name, cluster_id)
        for node, facts in seen.facts.items():
            if facts.owner and facts.owner.cluster == name and facts.owner.cluster_id != cluster_id:
                yield from ownership_problems(facts, Owner(cluster_id, name, node))
    if "forget-host" not in allow:
        for node, error in seen.unseen.items():
            if seen.record is None or node in seen.record.nodes:
                fix = f"{error.fix} To leave it as it is and destroy the rest, add --allow forget-host."
                yield RefusedError(error.what, cause=error.cause, fix=fix)
