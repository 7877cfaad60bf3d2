"""The cluster itself, and its nodes' service account."""

from collections.abc import Iterator, Sequence
from typing import Any

from kubewright.providers.gke import names, network
from kubewright.providers.managed import CONTROL_PLANE, Wishes
from kubewright.spec.chart_values import merge
from kubewright.spec.managed.gke_checks import gke_of, has_nat
from kubewright.spec.managed.gke_keys import Gke, GkePool, NodeAccount
from kubewright.tofu.config import Block, Part

_SCOPES = {"all": "NO_UPGRADES", "minor": "NO_MINOR_UPGRADES", "minor-and-nodes": "NO_MINOR_OR_NODE_UPGRADES"}


def constant(word: str) -> str:
    return word.upper().replace("-", "_")


def account_of(wishes: Wishes) -> str | None:
    """As text, so that it can be part of a pool's name."""
    settings = gke_of(wishes.spec).service_account
    site = wishes.site
    if settings is False:
        return None
    return (settings and settings.existing) or names.account_email(
        site.name, site.location, site.provider.project or ""
    )


def service_account(wishes: Wishes) -> Iterator[Block]:
    settings = gke_of(wishes.spec).service_account
    if settings is False or (settings and settings.existing):
        return
    site = wishes.site
    part = Part("account", "the service account", ("kubernetes", "gke", "service_account"))
    arguments = {
        "account_id": names.account_id(site.name, site.location),
        "description": names.mark(wishes.spec.name, wishes.cluster_id),
    }
    yield (account := Block("google_service_account", "nodes", arguments, part))
    for role in dict.fromkeys((settings or NodeAccount()).roles):
        member = {"project": site.provider.project, "role": role, "member": account["member"]}
        yield Block("google_project_iam_member", names.role_block(role), member, part)


def cluster(wishes: Wishes, account: Sequence[Block]) -> Block:
    spec = wishes.spec
    own = gke_of(wishes.spec)
    arguments = {
        "name": wishes.site.name,
        "location": wishes.site.location,
        "min_master_version": wishes.version,
        "resource_labels": network.labels_of(wishes),
        "deletion_protection": spec.protect,
        "release_channel": {"channel": "UNSPECIFIED" if own.channel == "none" else constant(own.channel)},
        "maintenance_policy": _maintenance(own),
        **_passing_pool(wishes),
        **_network(wishes),
        **_endpoints(wishes),
        **_security(wishes),
        "cluster_autoscaling": _autoscaling(wishes),
        "logging_config": {"enable_components": list(map(constant, own.logs))},
        "monitoring_config": _monitoring(own),
        "addons_config": _addons(own),
    }
    keeps: tuple[str, ...] = ("node_config", "initial_node_count", "default_max_pods_per_node")
    keeps += () if wishes.upgrades_control_plane else ("min_master_version",)
    keeps += () if arguments["dns_config"] else ("dns_config",)  # GKE has several ways to say kube-dns.
    after = (*(block.address for block in account), *[network.NAT] * has_nat(spec))
    return Block(names.CLUSTER, "main", merge(arguments, own.extra or {}), CONTROL_PLANE, keeps, after)


def _passing_pool(wishes: Wishes) -> dict[str, Any]:
    """GKE makes no cluster without a pool. One that is part of the cluster could change only with it, so it goes."""
    machine = min(pool.machine or "" for pool in wishes.spec.pools.values())
    node = {
        "machine_type": machine if gke_of(wishes.spec).confidential_nodes else None,
        "disk_size_gb": 30,
        "service_account": account_of(wishes),
        "shielded_instance_config": {"enable_secure_boot": True},
    }
    return {"remove_default_node_pool": True, "initial_node_count": 1, "node_config": node}


def _maintenance(own: Gke) -> dict[str, Any]:
    exclusions = [
        {"exclusion_name": name, "start_time": x.start, "end_time": x.end}
        | {"exclusion_options": None if x.scope == "all" else {"scope": _SCOPES[x.scope]}}
        for name, x in sorted(own.maintenance_exclusions.items())
    ]
    return {
        "daily_maintenance_window": {"start_time": own.maintenance_start},
        "maintenance_exclusion": exclusions or None,
    }


def _network(wishes: Wishes) -> dict[str, Any]:
    spec = wishes.spec
    own = gke_of(wishes.spec)
    dns = {
        "cluster_dns": "CLOUD_DNS",
        "cluster_dns_scope": f"{constant(own.cloud_dns or '')}_SCOPE",
        # Each cluster in a VPC needs a domain of its own there.
        "cluster_dns_domain": f"{wishes.site.name}.internal" if own.cloud_dns == "vpc" else None,
    }
    return {
        "network": network.vpc_of(wishes),
        "subnetwork": network.NODES,
        "ip_allocation_policy": {
            "cluster_ipv4_cidr_block": spec.network.pods[0],
            "services_ipv4_cidr_block": spec.network.services[0],
        },
        "default_max_pods_per_node": own.max_pods,
        "datapath_provider": "ADVANCED_DATAPATH" if own.dataplane_v2 else "LEGACY_DATAPATH",
        "enable_cilium_clusterwide_network_policy": own.clusterwide_policies,
        "network_policy": {"enabled": True, "provider": "CALICO"} if own.network_policy else {"enabled": False},
        "enable_intranode_visibility": own.intranode_visibility,
        "gateway_api_config": {"channel": "CHANNEL_STANDARD" if own.gateway_api else "CHANNEL_DISABLED"},
        "dns_config": dns if own.cloud_dns else {"cluster_dns": "KUBE_DNS"} if _has_cloud_dns(wishes) else None,
    }


def _has_cloud_dns(wishes: Wishes) -> bool:
    clusters = (found.item for found in wishes.sight.found if found.type == names.CLUSTER)
    return any(x.get("networkConfig", {}).get("dnsConfig", {}).get("clusterDns") == "CLOUD_DNS" for x in clusters)


def _endpoints(wishes: Wishes) -> dict[str, Any]:
    """Each is spelled out even when it is off, because the provider keeps what it is told nothing about."""
    own = gke_of(wishes.spec)
    allow = wishes.spec.api.allow
    ranges = [*(("0.0.0.0/0",) * (not own.private_endpoint) if allow is None else allow)]
    ranges += [own.iap_proxy.range] if own.iap_proxy else []
    return {
        "private_cluster_config": {
            "enable_private_nodes": own.private_nodes,
            "enable_private_endpoint": own.private_endpoint,
            "master_ipv4_cidr_block": own.control_plane_range,
        },
        "control_plane_endpoints_config": {"dns_endpoint_config": {"allow_external_traffic": own.dns_endpoint}},
        "master_authorized_networks_config": {
            "gcp_public_cidrs_access_enabled": False,
            "cidr_blocks": [{"cidr_block": text} for text in dict.fromkeys(ranges)] or None,
        },
    }


def _security(wishes: Wishes) -> dict[str, Any]:
    own, (domain, _, project) = gke_of(wishes.spec), (wishes.site.provider.project or "").rpartition(":")
    identities = f"{'.'.join(filter(None, (project, domain)))}.svc.id.goog" if own.workload_identity else ""
    return {
        "workload_identity_config": {"workload_pool": identities},
        "enable_shielded_nodes": own.shielded_nodes,
        "confidential_nodes": {"enabled": own.confidential_nodes},
        "database_encryption": {"state": "ENCRYPTED" if own.secrets_key else "DECRYPTED", "key_name": own.secrets_key},
        "binary_authorization": {
            "evaluation_mode": "PROJECT_SINGLETON_POLICY_ENFORCE" if own.binary_authorization else "DISABLED"
        },
    }


def _autoscaling(wishes: Wishes) -> dict[str, Any]:
    own = gke_of(wishes.spec)
    settings = {"enabled": bool(own.auto_provisioning), "autoscaling_profile": constant(own.autoscaling_profile)}
    if not (limits := own.auto_provisioning):
        return settings
    most = {"cpu": limits.max_cpu, "memory": limits.max_memory}
    return settings | {
        "resource_limits": [{"resource_type": kind, "maximum": limit} for kind, limit in most.items()],
        "auto_provisioning_defaults": {"service_account": account_of(wishes), "oauth_scopes": GkePool().scopes},
    }


def _monitoring(own: Gke) -> dict[str, Any]:
    datapath = {"enable_metrics": own.dataplane_metrics, "enable_relay": own.dataplane_relay}
    return {
        "enable_components": list(map(constant, own.metrics)),
        "managed_prometheus": {"enabled": own.managed_prometheus},
        "advanced_datapath_observability_config": datapath if own.dataplane_v2 else None,
    }


def _addons(own: Gke) -> dict[str, Any]:
    addons = own.addons
    return {
        "horizontal_pod_autoscaling": {"disabled": not addons.horizontal_pod_autoscaling},
        "http_load_balancing": {"disabled": not addons.http_load_balancing},
        "network_policy_config": {"disabled": not own.network_policy},
        "dns_cache_config": {"enabled": addons.dns_cache},
        "gce_persistent_disk_csi_driver_config": {"enabled": addons.disk_csi},
        "gcp_filestore_csi_driver_config": {"enabled": addons.filestore_csi},
        "gcs_fuse_csi_driver_config": {"enabled": addons.gcs_fuse_csi},
        "gke_backup_agent_config": {"enabled": addons.backup_agent},
        "config_connector_config": {"enabled": addons.config_connector},
        "ray_operator_config": {
            "enabled": addons.ray_operator,
            "ray_cluster_logging_config": {"enabled": addons.ray_operator},
        },
    }
