"""What was found at Azure, in the terms that all managed clusters share."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from kubewright.providers.aks import lookups
from kubewright.providers.aks.access import Access, access_to
from kubewright.providers.aks.finding import Finder
from kubewright.providers.aks.kinds import ADDRESS, CLUSTER, GROUP, KINDS, POOL, SUBNET, WORKSPACE, ZONE, name_of
from kubewright.providers.aks.pools import group_of
from kubewright.providers.azure.account import AzureError, Json, properties
from kubewright.providers.base import POOL_LABEL
from kubewright.providers.managed import ControlPlane, Group, Sight
from kubewright.spec.catalogue.entry import ServiceAddress
from kubewright.spec.model import ClusterSpec
from kubewright.tofu.state import Found

_ANNOTATION = "service.beta.kubernetes.io/azure"


async def sight_of(finder: Finder, spec: ClusterSpec | None) -> Sight:
    singles = await finder.singles()
    found = await finder.found(singles)
    cluster = singles.get(CLUSTER)
    site = finder.paths.site
    types = {item.type for item in found}
    details = lookups.Details(makes_group=GROUP in types or GROUP not in singles, cluster=cluster)
    ingress = {
        f"{_ANNOTATION}-load-balancer-resource-group": name_of(GROUP, site),
        f"{_ANNOTATION}-pip-name": name_of(ADDRESS, site),
    }
    return Sight(
        account=finder.paths.subscription,
        control_plane=await _control_plane(finder, cluster) if cluster else None,
        groups=tuple(_group(item) for item in found if item.type == POOL),
        found=tuple(found),
        unsettled=next((_noun(item) for item in found if _state(item.item) in ("Creating", "Deleting")), ""),
        ingress=ServiceAddress(ingress) if ADDRESS in types else None,
        outputs=_outputs(found, {"subscription": finder.paths.subscription, "resource-group": name_of(GROUP, site)}),
        details=await _looked_up(finder, spec, details) if spec else details,
    )


async def _looked_up(finder: Finder, spec: ClusterSpec, details: lookups.Details) -> lookups.Details:
    """The list of machines is long, so it is read only for a pool that is yet to be made."""
    account, paths = finder.account, finder.paths
    if not details.cluster:
        await lookups.require_registered(account, spec)
    made = finder.known.keys() if details.cluster else ()
    new = {name: pool for name, pool in spec.pools.items() if f"{POOL}.{group_of(name, pool)}" not in made}
    zones = await lookups.checked_zones(account, paths, new) if new else {}
    return replace(details, zones=zones, principal=await lookups.checked_principal(account, spec))


def _state(item: Json | None) -> str:
    return str((properties(item) or item or {}).get("provisioningState", ""))


def _noun(item: Found) -> str:
    return f"the pool {item.name}" if item.type == POOL else KINDS[item.type].noun


def _failure(said: Json) -> str:
    if _state(said) not in ("Failed", "Canceled"):
        return ""
    error = (said.get("status") or {}).get("provisioningError") or {}
    return str(error.get("message") or "Its last operation failed. Azure's activity log says why.")


def _group(item: Found) -> Group:
    pool = item.item
    return Group(
        name=item.name,
        pool=pool["nodeLabels"][POOL_LABEL],
        address=item.address,
        version=pool.get("currentOrchestratorVersion") or pool.get("orchestratorVersion") or "",
        failure=_failure(pool),
    )


async def _control_plane(finder: Finder, cluster: Json) -> ControlPlane:
    said = properties(cluster)
    cluster_id = finder.owner(cluster.get("tags"))
    access = Access("", "", "", "", "")
    is_stopped = (said.get("powerState") or {}).get("code") == "Stopped"
    if cluster_id:
        # One that is not yet made, or no longer whole, may have no kubeconfig.
        with contextlib.suppress(*[AzureError] * (_state(cluster) in ("Creating", "Deleting", "Failed", "Canceled"))):
            access = await access_to(finder.account, finder.paths)
    return ControlPlane(
        cluster_id=cluster_id,
        version=said.get("currentKubernetesVersion") or said.get("kubernetesVersion") or "",
        endpoint=access.endpoint,
        authority=access.authority,
        failure=_failure(said) or "It is stopped. Run az aks start." * is_stopped,
    )


def _outputs(found: Sequence[Found], place: Mapping[str, str]) -> dict[str, Any]:
    items = {item.type: item.item for item in found}
    ids = {item.type: item.id for item in found}
    cluster = properties(items.get(CLUSTER))
    outputs = {
        "azure-id": ids.get(CLUSTER),
        "node-resource-group": cluster.get("nodeResourceGroup"),
        "principal-id": (items.get(CLUSTER, {}).get("identity") or {}).get("principalId"),
        "kubelet-principal-id": (cluster.get("identityProfile") or {}).get("kubeletidentity", {}).get("objectId"),
        "oidc-issuer": (cluster.get("oidcIssuerProfile") or {}).get("issuerURL"),
        "subnet-id": ids.get(SUBNET),
        "workspace-id": ids.get(WORKSPACE),
        "domain": items.get(ZONE, {}).get("name"),
        "name-servers": sorted(properties(items.get(ZONE)).get("nameServers") or ()),
        "ingress-address": properties(items.get(ADDRESS)).get("ipAddress"),
    }
    return {**place, **{key: value for key, value in outputs.items() if value}}
