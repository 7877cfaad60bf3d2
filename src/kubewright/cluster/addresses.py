"""Brings what a cloud chose for its machines into the record."""

from collections.abc import Mapping
from typing import Any

from kubewright.providers.base import Inventory
from kubewright.spec.model import ClusterSpec
from kubewright.store.records import ClusterRecord, NodeRecord


def with_addresses(spec: ClusterSpec | None, record: ClusterRecord, inventory: Inventory) -> ClusterRecord:
    """The provider's word on what exists, over the record's placeholders."""
    known = {(x.kind, x.name): x.learnt for x in inventory.resources if x.learnt and x.cluster_id == record.id}
    nodes = {name: _updated(node, known.get(("machine", name))) for name, node in record.nodes.items()}
    gateway = record.gateway and _updated(record.gateway, known.get(("gateway", record.gateway_name)))
    balancers = {
        key: known.get(("balancer", f"{record.name}-{key}"), {}).get("address") or address
        for key, address in record.balancers.items()
    }
    changes: dict[str, Any] = {"nodes": nodes, "gateway": gateway, "balancers": balancers}
    if spec and (balancer := balancers.get(spec.api.balancer or "")):
        changes |= {"balancer": balancer, "api_address": spec.api.address or balancer}
    if spec and any(pool.autoscale for pool in spec.pools.values()):
        inner = known.get(("balancer", f"{record.name}-{spec.api.balancer}"), {}).get("private_address")
        changes["join_address"] = (spec.api.balancer and inner) or changes.get("api_address", record.api_address)
    return record.model_copy(update=changes)


def _updated(node: NodeRecord, learnt: Mapping[str, Any] | None) -> NodeRecord:
    if not learnt:
        return node
    own = {
        "disks": {key: learnt["disks"].get(key, device) for key, device in node.disks.items()},
        "floating_ip": node.floating_ip and (learnt["floating_ip"] or node.floating_ip),
        "site": node.site and learnt["site"],
        "api_host": learnt["api_host"] if node.role == "control-plane" else None,
    }
    return node.model_copy(update={**learnt, **own})
