"""What a step adds to the record once it has succeeded."""

from dataclasses import dataclass, field
from typing import Any

from kubewright.cluster.workspace import Workspace
from kubewright.engine.steps import Report
from kubewright.store.records import ClusterRecord


@dataclass(frozen=True, kw_only=True)
class Note:
    cluster: dict[str, Any] = field(default_factory=dict)
    published: dict[str, str] = field(default_factory=dict)
    nodes: dict[str, dict[str, Any] | None] = field(default_factory=dict)  # None takes the node off the record.
    new_machines: frozenset[str] = frozenset()  # Their old host keys no longer count.

    def applied_to(self, record: ClusterRecord) -> ClusterRecord:
        changes = {name: self.nodes.get(name, {}) for name in record.nodes}
        nodes = {name: record.nodes[name].model_copy(update=x) for name, x in changes.items() if x is not None}
        gateway = record.gateway and record.gateway.model_copy(update=self.nodes.get(record.gateway_name))
        update = {"nodes": nodes, "gateway": gateway, "published": record.published | self.published}
        return record.model_copy(update=update | self.cluster)

    async def run(self, workspace: Workspace, report: Report) -> None:
        if self != Note():
            workspace.store.save_record(self.applied_to(workspace.store.existing_record()))
        for name in self.new_machines.union(name for name, changes in self.nodes.items() if changes is None):
            workspace.connections.host_keys.forget(name)
