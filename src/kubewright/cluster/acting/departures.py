"""Takes pods off a node, and a member out of etcd."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from kubewright.cluster import quorum
from kubewright.cluster.acting.basic import ask_api
from kubewright.cluster.marks import DRAINED
from kubewright.cluster.workspace import Workspace
from kubewright.engine.steps import Report
from kubewright.errors import KubewrightError, RefusedError
from kubewright.hosts.batch import sh
from kubewright.hosts.facts import read_sections
from kubewright.hosts.ssh import Target


@dataclass(frozen=True)
class Drain:
    through: tuple[Target, ...]
    name: str
    seconds: int
    force: bool

    async def run(self, workspace: Workspace, report: Report) -> None:
        # Marked, so that kubewright opens again only a node that it closed itself.
        is_open = f'[ -z "$({sh("kube", "get", "node", self.name, "-o", "jsonpath={.spec.unschedulable}")})" ]'
        mark = f"if {is_open}; then {sh('kube', 'annotate', '--overwrite', 'node', self.name, f'{DRAINED}=true')}; fi"
        flags = ["--ignore-daemonsets", "--delete-emptydir-data", f"--timeout={self.seconds}s"]
        drain = sh("kube", "drain", self.name, *flags, *["--force", "--disable-eviction"] * self.force)
        try:
            await ask_api(workspace, self.through, f"{mark}\n{drain}", report, timeout=self.seconds + 300)
        except KubewrightError as error:
            pods = sh("kube", "get", "pods", "-A", "--field-selector", f"spec.nodeName={self.name}", "-o", "json")
            script = f"section pods; {pods}; section budgets; kube get poddisruptionbudgets -A -o json"
            found = read_sections(await ask_api(workspace, self.through, script, report, quiet=True))
            reasons = "\n".join(obstacles(*(json.loads(found[kind])["items"] for kind in ("pods", "budgets"))))
            fix = "It keeps running, closed to new pods. Make room for them, or override with --allow disruption."
            raise KubewrightError(f"{self.name} could not be drained.", cause=reasons or error.cause, fix=fix) from None


def obstacles(pods: list[dict[str, Any]], budgets: list[dict[str, Any]]) -> Iterator[str]:
    for metadata in (pod["metadata"] for pod in pods):
        name = f"{metadata['namespace']}/{metadata['name']}"
        owners = metadata.get("ownerReferences", ())
        if not owners:
            yield f"The pod {name} has no controller, so nothing would start it elsewhere."
        elif owners[0]["kind"] not in ("DaemonSet", "Node"):
            for budget in budgets:
                is_near = budget["metadata"]["namespace"] == metadata["namespace"]
                is_spent = not budget.get("status", {}).get("disruptionsAllowed")
                if is_near and is_spent and _selects(budget["spec"].get("selector"), metadata.get("labels", {})):
                    yield f"The pod {name} is held by the disruption budget {budget['metadata']['name']}."


def _selects(selector: dict[str, Any] | None, labels: dict[str, str]) -> bool:
    def holds(rule: dict[str, Any]) -> bool:
        matches = labels.get(rule["key"]) in rule["values"] if rule.get("values") else rule["key"] in labels
        return matches == (rule["operator"] in ("In", "Exists"))

    if selector is None:
        return False
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        map(holds, selector.get("matchExpressions", ()))
    )


@dataclass(frozen=True)
class LeaveEtcd:
    """Repeats the plan's safety check on etcd as it is at this moment."""

    through: Target
    successor: str  # The address of the member that `through` runs.
    address: str

    async def run(self, workspace: Workspace, report: Report) -> None:
        session = await workspace.connections.open(self.through)
        distribution = workspace.distribution
        output = await session.run(distribution.etcd_facts_script(), timeout=60)
        if (members := distribution.read_etcd(read_sections(output))) is None:
            raise RefusedError(f"etcd on {self.through.name} has no majority now.", fix="See kubewright status.")
        by_address = {member.address: member for member in members}
        if leaving := by_address.get(self.address):
            quorum.without(members, leaving)
            await session.run(distribution.remove_member(leaving, by_address[self.successor]), timeout=180)
