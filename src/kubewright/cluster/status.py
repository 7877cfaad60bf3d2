"""The health of each node, from one observation."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from kubewright.backups import timer
from kubewright.cluster.intent import Intent
from kubewright.cluster.kubeconfig import api_urls
from kubewright.cluster.marks import kubelet_version, not_ready
from kubewright.cluster.network_status import NetworkStatus
from kubewright.cluster.observation import Observation
from kubewright.cluster.planning.certificate_steps import expiry_warnings
from kubewright.cluster.planning.roster import roster_of
from kubewright.cluster.quorum import ailing
from kubewright.cluster.stored_backups import Catalogue
from kubewright.cluster.workspace import provider_for
from kubewright.distros.base import Distribution
from kubewright.hosts import first_boot
from kubewright.spec.model import ClusterSpec
from kubewright.spec.schedules import previous_run
from kubewright.store.records import ClusterRecord

Health = Literal["ready", "not ready", "not joined", "unreachable", "stopped", "missing"]


@dataclass(frozen=True)
class NodeStatus:
    name: str
    pool: str
    role: str
    address: str | None
    version: str | None
    health: Health
    detail: str
    certificates_expire: datetime | None = None  # The first of them, authorities aside.
    is_autoscaled: bool = False  # Such nodes come and go, so the cluster's health does not depend on them.


@dataclass(frozen=True)
class Status:
    cluster: str
    api_url: str  # Empty for workers of another's cluster.
    nodes: tuple[NodeStatus, ...]
    problems: tuple[str, ...]  # Of the cluster as a whole.
    last_backup: datetime | None = None
    warnings: tuple[str, ...] = ()  # What will become a problem.
    addons: dict[str, str] = field(default_factory=dict)  # With workloads. What ails each, or nothing.
    is_managed: bool = False  # Then kubewright takes no backups.
    network: NetworkStatus | None = None  # Only when it was asked for.

    @property
    def healthy(self) -> bool:
        return not self.problems and all(node.health == "ready" or node.is_autoscaled for node in self.nodes)


def assess(spec: ClusterSpec | None, seen: Observation, catalogue: Catalogue, distribution: Distribution) -> Status:
    record = seen.record
    assert record
    provider = provider_for(spec, record)
    nodes = []
    wanted = roster_of(spec, seen, Intent(), provider).staying if spec else []
    held = {name: distribution.read_certificates(spec, facts.sections) for name, facts in seen.members.items()}
    for name, node in record.nodes.items():
        version = kubelet_version(seen.api.nodes.get(name) if seen.api else None)
        health, detail = _health(name, record, seen, distribution)
        expiry = min((item.expires for item in held.get(name, ()) if item.holder != "authority"), default=None)
        address = node.node_addresses[0]
        nodes.append(NodeStatus(name, node.pool, node.role, address, version or None, health, detail, expiry))
    nodes += [
        NodeStatus(new.name, new.pool, new.role, new.address, None, "not joined", "It is new in the file: run apply.")
        for new in wanted
        if new.name not in record.nodes
    ]
    nodes += _autoscaled(seen)
    problems = []
    if seen.api is None:
        problems.append("No control plane's API server answers.")
    elif "deployment/coredns" in seen.api.objects and not seen.api.dns_replicas:
        problems.append("Cluster DNS has no ready pod.")
    if names := ailing(seen.etcd or ()):
        problems.append(f"etcd is not whole. Not healthy: {', '.join(names)}.")
    balancers = [item for item in seen.inventory.resources if item.kind == "balancer" and item.running]
    front = (spec.balancers or {}).get(spec.api.balancer or "") if spec else None
    if record.balancer and not balancers and not (front and front.existing):
        problems.append("The API balancer does not run. apply starts it.")
    problems += [
        f"On {x.name}, a certificate has expired." for x in nodes if (x.certificates_expire or seen.time) < seen.time
    ]
    newest = max((entry.taken for entry in catalogue.of_cluster(record.id)), default=None)
    warnings = (
        *seen.inventory.warnings,
        *expiry_warnings(held, seen.time),
        *_backup_warnings(spec, seen, catalogue, newest),
    )
    url = "" if record.is_guest else next(iter(api_urls(record).values()))
    return Status(record.name, url, tuple(nodes), tuple(problems), newest, warnings)


def _autoscaled(seen: Observation) -> Iterator[NodeStatus]:
    for machine in seen.inventory.scaled:
        registered = seen.api.nodes.get(machine.name) if seen.api else None
        health: Health = "ready"
        if seen.api is None:
            health, detail = "not ready", "There is no API server to ask."
        elif registered is None:
            health, detail = "not joined", f"If that lasts, see its log: journalctl -u {first_boot.UNIT}"
        elif detail := not_ready(registered) or "":
            health, detail = "not ready", f"Kubernetes says: {detail}"
        version = kubelet_version(registered) or None
        yield NodeStatus(machine.name, machine.pool, "worker", machine.address, version, health, detail, None, True)


def _backup_warnings(
    spec: ClusterSpec | None, seen: Observation, catalogue: Catalogue, newest: datetime | None
) -> Iterator[str]:
    for error in catalogue.failures:
        yield f"Some backups cannot be seen. {error.what}"
    for name, facts in seen.members.items():
        if failure := timer.read(facts.sections).failure:
            yield f"The last scheduled backup on {name} failed: {failure}"
    if spec and spec.backups and spec.backups.schedule and newest:
        due = previous_run(spec.backups.schedule, seen.time - timedelta(hours=1))
        if newest < due:
            yield f"There is no backup since the one that was due at {due:%Y-%m-%d %H:%M} UTC."


def _health(name: str, record: ClusterRecord, seen: Observation, distribution: Distribution) -> tuple[Health, str]:
    if error := seen.unseen.get(name):
        return "unreachable", " ".join(str(error).split("\n"))
    if (facts := seen.facts.get(name)) is None:
        machine = seen.inventory.find("machine", name) if record.is_made(name) else None
        if machine and machine.cluster_id == record.id:
            return "stopped", "Its machine is stopped. apply starts it."
        return "missing", "Its machine is gone. apply makes a new one."
    if not facts.joined or not facts.owner or facts.owner.cluster_id != record.id:
        return "not joined", "It is not a member of the cluster."
    if broken := [component for component, (_, state) in facts.components.items() if state == "stopped"]:
        return "not ready", f"Not working: {', '.join(broken)}. apply mends that."
    if record.nodes[name].role == "balancer":
        return "ready", ""
    if name in record.control_planes and (complaint := distribution.api_complaint(facts.sections)):
        return "not ready", f"Its API server is not ready: {_gist(complaint)}"
    if seen.api is None:
        return "not ready", "There is no API server to ask."
    complaint = not_ready(seen.api.nodes.get(name))
    return ("not ready", f"Kubernetes says: {complaint}") if complaint else ("ready", "")


def _gist(answer: str) -> str:
    failed = [part.split("\\n")[0].split(" failed")[0] for part in answer.split("[-]")[1:]]
    return f"failing checks: {', '.join(failed)}" if failed else answer.splitlines()[-1][:200]
