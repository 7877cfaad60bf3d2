"""Reads what a host said of the API, of etcd and of its certificates."""

import base64
import contextlib
import json
import re
from collections.abc import Iterator, Mapping
from datetime import timedelta
from urllib.parse import urlsplit

from cryptography import x509

from kubewright.distros.base import ApiView, Certificate, EtcdMember, Holder
from kubewright.spec.values import version_numbers

_MARGIN = timedelta(days=90)


def api(sections: Mapping[str, str], dns_deployment: str) -> ApiView | None:
    if "whole" not in sections:
        return None
    items = json.loads(sections["objects"])["items"]
    by_name = {f"{item['kind'].lower()}/{item['metadata']['name']}": item for item in items}
    names = sections["names"].replace(".rbac.authorization.k8s.io/", "/").split()
    nodes = {item["metadata"]["name"]: item for item in items if item["kind"] == "Node"}
    if dns := by_name.get(f"deployment/{dns_deployment}"):
        by_name["deployment/coredns"] = dns  # The name by which the rest of kubewright knows it.
    dns_replicas = by_name.get("deployment/coredns", {}).get("status", {}).get("availableReplicas", 0)
    # Neither publishes a version for the cluster. The newest server's is the one that there is no way back from.
    versions = (
        node.get("status", {}).get("nodeInfo", {}).get("kubeletVersion", "").removeprefix("v")
        for node in nodes.values()
        if "node-role.kubernetes.io/etcd" in node["metadata"].get("labels", {})
    )
    version = max(versions, key=version_numbers, default="")
    return ApiView(nodes, frozenset({*by_name, *names}), dns_replicas, version)


def members(sections: Mapping[str, str]) -> tuple[EtcdMember, ...] | None:
    if "etcd_healthy" not in sections:
        return None
    healthy = set(sections["etcd_healthy"].split())
    listed = (
        EtcdMember(
            id=f"{item['ID']:x}",
            name=re.sub(r"-[0-9a-f]{8}$", "", item.get("name", "")),  # A member's name is its node's and that.
            address=urlsplit(item["peerURLs"][0]).hostname or "",
            healthy=not healthy.isdisjoint(item.get("clientURLs", ())),
            is_learner=item.get("isLearner", False),
        )
        for item in json.loads(sections["etcd"])["members"]
    )
    return tuple(sorted(listed, key=lambda member: (member.name, member.address)))


def certificates(sections: Mapping[str, str]) -> Iterator[Certificate]:
    """One restart renews all of a host's, so a server's agent counts as part of its control plane."""
    lines = sections.get("certificates", "").splitlines()
    is_server = any(line.startswith("server/") for line in lines)
    for name, _, encoded in (line.rpartition(" ") for line in lines):
        with contextlib.suppress(ValueError):  # It is being written.
            expires = x509.load_pem_x509_certificate(base64.b64decode(encoded)).not_valid_after_utc
            if name.endswith("-ca.crt"):
                yield Certificate(name, "authority", expires, expires - timedelta(days=365))
            else:
                holder: Holder = "control-plane" if is_server else "kubelet-client"
                yield Certificate(name, holder, expires, expires - _MARGIN)
