"""The names and marks by which the cluster's resources are found again."""

import re
from collections.abc import Mapping
from typing import Any

from kubewright.digests import digest_of
from kubewright.providers.managed import Kind

CLUSTER, POOL = "google_container_cluster", "google_container_node_pool"
KINDS = {
    "google_compute_network": Kind("the network", "network"),
    "google_compute_subnetwork": Kind("subnets", "network"),
    "google_compute_firewall": Kind("the IAP proxy", "network"),
    "google_compute_address": Kind("reserved addresses", "last"),
    "google_compute_router": Kind("Cloud NAT", "network"),
    "google_compute_router_nat": Kind("Cloud NAT", "network"),
    "google_compute_instance": Kind("the IAP proxy", "network"),
    "google_dns_managed_zone": Kind("the DNS zone", "other"),
    "google_dns_record_set": Kind("DNS records", "other"),
    "google_service_account": Kind("the service account", "other"),
    "google_project_iam_member": Kind("the service account's roles", "other"),
    CLUSTER: Kind("the cluster", "cluster"),
    POOL: Kind("the pools", "cluster"),
}
SUBNETS = ("nodes", "proxy", "psc", "iap")
PROXY_PORT = 8888


def short(value: object) -> str:
    return digest_of(value)[:6]


def mark(cluster: str, cluster_id: str) -> str:
    """Most of Google's resources take no labels, but all have a description."""
    return f"kubewright-cluster={cluster} kubewright-cluster-id={cluster_id}"


def id_in(item: Mapping[str, Any] | None, cluster: str) -> str:
    """Empty for what is not the cluster's."""
    description = (item or {}).get("description", "")
    return description.removeprefix(start) if description.startswith(start := mark(cluster, "")) else ""


def account_id(name: str, location: str) -> str:
    """It has room for 30 characters, and spans all regions."""
    return f"{name[:23].rstrip('-')}-{short([name, location])}"


def account_email(name: str, location: str, project: str) -> str:
    domain, _, own = project.rpartition(":")
    return f"{account_id(name, location)}@{'.'.join(filter(None, (own, domain)))}.iam.gserviceaccount.com"


def role_block(role: str) -> str:
    return re.sub(r"\W", "_", role)
