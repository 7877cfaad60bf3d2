"""Addresses and ids for scripts."""

from collections.abc import Mapping
from typing import Any

from kubewright.cluster.kubeconfig import api_urls
from kubewright.cluster.workspace import SSH_KEY
from kubewright.errors import InputError
from kubewright.spec.problems import quoted, suggest
from kubewright.store.records import ClusterRecord

_SECRETS = ("join-token", SSH_KEY)


def public(record: ClusterRecord) -> dict[str, Any]:
    return {
        "cluster-id": record.id,
        "kubernetes-version": record.release.kubernetes,
        **({} if record.is_guest else {"api-url": next(iter(api_urls(record).values()))}),
        "control-plane-addresses": [node.node_addresses[0] for node in record.control_planes.values()],
        "worker-addresses": [node.node_addresses[0] for node in record.nodes.values() if node.role == "worker"],
        "node-addresses": {name: node.node_addresses[0] for name, node in record.nodes.items()},
    } | _of_cloud(record)


def _of_cloud(record: ClusterRecord) -> dict[str, Any]:
    found = {
        "public-addresses": {name: x.public_addresses[0] for name, x in record.nodes.items() if x.public_addresses},
        "floating-addresses": {name: node.floating_ip for name, node in record.nodes.items() if node.floating_ip},
        "balancer-addresses": record.balancers,
        "nat-address": record.gateway and record.gateway.address,
    }
    return {key: value for key, value in found.items() if value}


def named(name: str, record: ClusterRecord, secrets: Mapping[str, str]) -> Any:
    stored_as = {key: key for key in _SECRETS} | {"ca-certificate": "ca.crt"}
    by_name_only = {name: secrets[key] for name, key in stored_as.items() if key in secrets}
    outputs = public(record) | by_name_only
    if (key := name.replace("_", "-")) not in outputs:
        raise InputError(f"There is no output {quoted(name)}.", fix=suggest(key, list(outputs)))
    return outputs[key]
