"""The cluster itself."""

from collections.abc import Mapping
from typing import Any

from kubewright.providers.aks.frame import Frame
from kubewright.providers.aks.kinds import CLUSTER, digest, group_name
from kubewright.providers.aks.network import network_profile
from kubewright.providers.managed import CONTROL_PLANE
from kubewright.spec.managed.aks_derived import brought_identity
from kubewright.tofu.config import Block

_NOBODY = "0.0.0.0/32"  # To AKS, no range at all means everybody.
_LONGEST_NODE_GROUP = 80


def cluster_block(frame: Frame, first_pool: Mapping[str, Any], workspace: str | None, after: tuple[str, ...]) -> Block:
    """`workspace` is for the containers' logs."""
    wishes = frame.wishes
    aks = frame.aks
    extra = frame.aks.extra or {}
    identity = brought_identity(wishes.spec)
    arguments = {
        **frame.placed(CLUSTER),
        "dns_prefix": aks.dns_prefix or wishes.site.name,
        "node_resource_group": _node_group(frame),
        "kubernetes_version": wishes.version,
        "sku_tier": aks.tier.capitalize(),
        "default_node_pool": first_pool,
        "identity": {"type": "UserAssigned", "identity_ids": [identity]} if identity else {"type": "SystemAssigned"},
        "oidc_issuer_enabled": True,  # Turning it off would replace the cluster.
        "workload_identity_enabled": aks.workload_identity,
        "azure_policy_enabled": aks.azure_policy,
        "workload_autoscaler_profile": _autoscalers(frame),
        "oms_agent": workspace and {"log_analytics_workspace_id": workspace, "msi_auth_for_monitoring_enabled": True},
        **_upgrades(frame),
        **_api(frame),
        **extra,
        "network_profile": {**(extra.get("network_profile") or {}), **network_profile(frame)},
    }
    keeps = ["default_node_pool", *["kubernetes_version"] * (not wishes.upgrades_control_plane)]
    keeps += ["microsoft_defender"] * ("microsoft_defender" not in extra)  # A subscription's plan turns it on.
    return Block(CLUSTER, "main", arguments, CONTROL_PLANE, keeps=tuple(keeps), after=after)


def login_outgrown(frame: Frame) -> list[str]:
    return ["Entra ID cannot be turned off"] if frame.running.get("aadProfile") and not frame.aks.entra else []


def _node_group(frame: Frame) -> str | None:
    """AKS names it, unless its own name would be too long for it."""
    site = frame.wishes.site
    name = f"MC_{group_name(site)}_{site.name}_{site.location}"
    return f"MC_{site.name}_{digest(name)}" if len(name) > _LONGEST_NODE_GROUP else None


def _autoscalers(frame: Frame) -> dict[str, bool] | None:
    """Azure reports one that was ever on, and none that never was. The arguments have to do the same."""
    wanted = {"keda_enabled": frame.aks.keda, "vertical_pod_autoscaler_enabled": frame.aks.vertical_pod_autoscaler}
    reported = frame.running.get("workloadAutoScalerProfile") or {}
    return wanted if any(wanted.values()) or reported.keys() & {"keda", "verticalPodAutoscaler"} else None


def _upgrades(frame: Frame) -> dict[str, Any]:
    aks, when = frame.aks, frame.aks.maintenance
    window = when and {
        "frequency": "Weekly",
        "interval": 1,
        "day_of_week": when.day.capitalize(),
        "start_time": when.start,
        "utc_offset": "+00:00",
        "duration": when.hours,
    }
    return {
        "automatic_upgrade_channel": None if aks.channel == "none" else aks.channel,
        "node_os_upgrade_channel": aks.node_channel.title().replace("-", ""),
        "maintenance_window_auto_upgrade": window,
        "maintenance_window_node_os": window,
    }


def _api(frame: Frame) -> dict[str, Any]:
    allow, entra = frame.wishes.spec.api.allow, frame.aks.entra
    reported = frame.running.get("apiServerAccessProfile") or {}
    is_guarded = allow is not None or reported.keys() & {"authorizedIPRanges", "enableVnetIntegration"}
    ranges = () if allow is None else allow or (_NOBODY,)
    groups = (frame.running.get("aadProfile") or {}).get("adminGroupObjectIDs") or ()
    login = entra and {
        "admin_group_object_ids": groups if {*groups} == {*entra.admin_groups} else entra.admin_groups,
        "azure_rbac_enabled": entra.azure_rbac,
    }
    return {
        "private_cluster_enabled": frame.aks.private,
        "api_server_access_profile": {"authorized_ip_ranges": ranges} if is_guarded else None,
        "azure_active_directory_role_based_access_control": login,
        "local_account_disabled": bool(entra),
    }
