"""The types of resource of a cluster at AKS, and where each is at Azure."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from kubewright.digests import digest_of
from kubewright.providers.managed import Kind
from kubewright.spec.managed import aks_checks
from kubewright.spec.managed.naming import Site

CLUSTER, POOL = aks_checks.CLUSTER, aks_checks.POOL
GROUP, VNET, SUBNET = "azurerm_resource_group", "azurerm_virtual_network", "azurerm_subnet"
WORKSPACE, SOLUTION = "azurerm_log_analytics_workspace", "azurerm_log_analytics_solution"
RULE, RULE_LINK = "azurerm_monitor_data_collection_rule", "azurerm_monitor_data_collection_rule_association"
DIAGNOSTICS, ROLE = "azurerm_monitor_diagnostic_setting", "azurerm_role_assignment"
ADDRESS, ZONE, RECORD = "azurerm_public_ip", "azurerm_dns_zone", "azurerm_dns_a_record"

KINDS = {
    GROUP: Kind("the resource group", "last"),
    VNET: Kind("the network", "network"),
    SUBNET: Kind("the network", "network", within=VNET),
    ADDRESS: Kind("the ingress address", "last"),  # The cluster's balancer may hold it to the end.
    ZONE: Kind("the DNS zone", "other"),
    RECORD: Kind("the DNS records", "other", within=ZONE),
    WORKSPACE: Kind("the logs' workspace", "other"),
    SOLUTION: Kind("the logs' settings", "other"),
    RULE: Kind("the logs' settings", "other"),
    CLUSTER: Kind("the cluster", "cluster"),
    POOL: Kind("the pools", "cluster", within=CLUSTER),
    RULE_LINK: Kind("the logs' settings", "cluster"),
    DIAGNOSTICS: Kind("the logs' settings", "cluster"),
    ROLE: Kind("the cluster's roles", "cluster"),
}
API_VERSIONS = {
    GROUP: "2023-07-01",
    **dict.fromkeys((VNET, SUBNET, ADDRESS), "2024-05-01"),
    **dict.fromkeys((ZONE, RECORD), "2018-05-01"),
    WORKSPACE: "2023-09-01",
    SOLUTION: "2015-11-01-preview",
    **dict.fromkeys((RULE, RULE_LINK), "2023-03-11"),
    **dict.fromkeys((CLUSTER, POOL), "2025-10-01"),
    DIAGNOSTICS: "2021-05-01-preview",
    ROLE: "2022-04-01",
}
RECORDS = {"apex": "@", "wildcard": "*"}


def digest(*parts: Any) -> str:
    return digest_of(parts)[:5]


def subnet_label(ranges: Iterable[str]) -> str:
    """Its name to OpenTofu. With other ranges it is another subnet, so the network goes with the old cluster."""
    return f"nodes_{digest(sorted(ranges))}"


def group_name(site: Site) -> str:
    return site.provider.resource_group or site.name


def name_of(kind: str, site: Site) -> str:
    """For the types of which a cluster has one."""
    names = {
        GROUP: group_name(site),
        SUBNET: "nodes",
        ADDRESS: f"{site.name}-ingress",
        **dict.fromkeys((WORKSPACE, RULE), f"{site.name}-logs"),
        SOLUTION: f"ContainerInsights({site.name}-logs)",
        RULE_LINK: "ContainerInsightsExtension",
        DIAGNOSTICS: "kubewright",
    }
    return names.get(kind, site.name)


@dataclass(frozen=True)
class Paths:
    site: Site
    subscription: str

    @property
    def root(self) -> str:
        return f"/subscriptions/{self.subscription}"

    @property
    def zones(self) -> str:
        return f"{self.of(GROUP)}/providers/Microsoft.Network/dnsZones"

    def of(self, kind: str) -> str:
        if kind == GROUP:
            return f"{self.root}/resourceGroups/{group_name(self.site)}"
        parent, collection = _PLACES[kind]
        return f"{self.of(parent)}/{collection}/{name_of(kind, self.site)}"


_PLACES = {
    VNET: (GROUP, "providers/Microsoft.Network/virtualNetworks"),
    SUBNET: (VNET, "subnets"),
    ADDRESS: (GROUP, "providers/Microsoft.Network/publicIPAddresses"),
    WORKSPACE: (GROUP, "providers/Microsoft.OperationalInsights/workspaces"),
    SOLUTION: (GROUP, "providers/Microsoft.OperationsManagement/solutions"),
    RULE: (GROUP, "providers/Microsoft.Insights/dataCollectionRules"),
    CLUSTER: (GROUP, "providers/Microsoft.ContainerService/managedClusters"),
    RULE_LINK: (CLUSTER, "providers/Microsoft.Insights/dataCollectionRuleAssociations"),
    DIAGNOSTICS: (CLUSTER, "providers/Microsoft.Insights/diagnosticSettings"),
}
SINGLES = (GROUP, *_PLACES)
