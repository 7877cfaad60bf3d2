"""Finds all that kubewright made for an EKS cluster. It notes what others have put into it."""

import asyncio
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

from kubewright.providers.aws import finding, names
from kubewright.providers.aws.account import Account, Json, filters, tags_of
from kubewright.providers.aws.finding import Finder, if_permitted, of_type
from kubewright.providers.base import CLUSTER_LABEL
from kubewright.providers.eks.access import grant_name
from kubewright.providers.eks.control_plane import log_group_name
from kubewright.providers.eks.network import RANGES, second_range_name
from kubewright.spec.managed.naming import Site
from kubewright.tofu.state import Found

_OF_EC2 = ("aws_vpc", "aws_internet_gateway", "aws_subnet", "aws_route_table", "aws_security_group", "aws_eip")
# What the provider never reads back, as kubewright sets it.
_UNREAD: dict[str, Json] = {
    "aws_eks_cluster": {
        "bootstrap_self_managed_addons": False,
        "access_config": [{"authentication_mode": "API", "bootstrap_cluster_creator_admin_permissions": False}],
    },
    "aws_eks_addon": {"resolve_conflicts_on_create": "OVERWRITE", "resolve_conflicts_on_update": "OVERWRITE"},
    "aws_kms_key": {"bypass_policy_lockout_safety_check": False},
    "aws_route53_zone": {"force_destroy": True},
    "aws_cloudwatch_log_group": {"skip_destroy": False},
}


@dataclass
class Search:
    account: Account
    site: Site
    plane: Json | None  # The cluster of that name, whoever made it.
    others: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._finder = Finder(self.account, self.site.cluster, self.site.provider.region)

    async def everything(self, used: Collection[str]) -> list[Found]:
        """`used` are the types that the file or the state has. Other services need no permission."""
        optional = {
            "aws_iam_role": self._finder.roles(),
            "aws_iam_openid_connect_provider": self._oidc_providers(),
            "aws_cloudwatch_log_group": self._log_group(),
            "aws_kms_key": self._keys(),
            "aws_route53_zone": self._zones(),
        }
        lists = await asyncio.gather(
            *map(self._finder.of_ec2, _OF_EC2),
            self._gateways(),
            self._templates(),
            self._cluster(),
            *(if_permitted(search, is_needed=kind in used) for kind, search in optional.items()),
        )
        found = [item for items in lists for item in items]
        found += await self._finder.rules(of_type(found, "aws_security_group"))
        found += [*finding.routes(found), *_ranges(found)]
        return [replace(item, unread=_UNREAD.get(item.type, item.unread)) for item in found]

    def _own(self, kind: str, item: Json, own_id: str, tags: Mapping[str, str], name: str) -> list[Found]:
        """For the services that give tags as a map."""
        listed = item | {"Id": own_id, "Tags": [{"Key": key, "Value": value} for key, value in tags.items()]}
        if not (found := self._finder.tagged(kind, [listed], "Id")):
            self.others.add(name)
        return found

    async def _gateways(self) -> list[Found]:
        wanted = filters(**{f"tag:{CLUSTER_LABEL}": self.site.cluster}, state=["pending", "available", "deleting"])
        items = await self.account.all("ec2", "describe_nat_gateways", "NatGateways", Filter=wanted)
        return self._finder.tagged("aws_nat_gateway", items, "NatGatewayId")

    async def _templates(self) -> list[Found]:
        wanted = filters(**{f"tag:{CLUSTER_LABEL}": self.site.cluster})
        items = await self.account.all("ec2", "describe_launch_templates", "LaunchTemplates", Filters=wanted)
        found = self._finder.tagged("aws_launch_template", items, "LaunchTemplateId")
        return [replace(item, node=item.name.removeprefix("_")) for item in found]

    async def _cluster(self) -> list[Found]:
        name = self.site.name
        plane = self.plane or {}
        found = self._own("aws_eks_cluster", plane, name, plane.get("tags", {}), "")
        if not found or plane["status"] not in ("ACTIVE", "UPDATING"):
            return found
        for group in await self._each("nodegroups", "nodegroup", "nodegroupName"):
            called = group["nodegroupName"]
            own = self._own("aws_eks_node_group", group, f"{name}:{called}", group["tags"], group["nodegroupArn"])
            found += (replace(item, node=called) for item in own)
        for addon in await self._each("addons", "addon", "addonName"):
            found += self._own(
                "aws_eks_addon", addon, f"{name}:{addon['addonName']}", addon["tags"], addon["addonName"]
            )
        return [*found, *await self._entries(), *await self._identities()]

    async def _each(self, listing: str, key: str, argument: str) -> list[Json]:
        """EKS lists only names."""
        operations = {"accessEntries": ("list_access_entries", "describe_access_entry")}
        lister, describer = operations.get(listing, (f"list_{listing}", f"describe_{key}"))
        cluster = {"clusterName": self.site.name}
        listed = await self.account.all("eks", lister, listing, **cluster)
        items = await asyncio.gather(
            *(self.account.one("eks", describer, key, **cluster, **{argument: x}) for x in listed)
        )
        return [{"tags": {}} | item for item in items if item]

    async def _entries(self) -> list[Found]:
        found = list[Found]()
        name = self.site.name
        for item in await self._each("accessEntries", "accessEntry", "principalArn"):
            arn = item["principalArn"]
            for entry in self._own("aws_eks_access_entry", item, f"{name}:{arn}", item["tags"], arn):
                found.append(entry)
                for grant in await self.account.all(
                    "eks",
                    "list_associated_access_policies",
                    "associatedAccessPolicies",
                    clusterName=name,
                    principalArn=arn,
                ):
                    address = f"aws_eks_access_policy_association.{grant_name(entry.name, grant['policyArn'])}"
                    found.append(Found(address, f"{name}#{arn}#{grant['policyArn']}", entry.cluster_id))
        return found

    async def _identities(self) -> list[Found]:
        found = list[Found]()
        name = self.site.name
        for listed in await self.account.all("eks", "list_pod_identity_associations", "associations", clusterName=name):
            own = listed["associationId"]
            item = await self.account.one(
                "eks", "describe_pod_identity_association", "association", clusterName=name, associationId=own
            )
            links = self._own("aws_eks_pod_identity_association", item or {}, own, (item or {}).get("tags", {}), own)
            found += (replace(link, attributes={"cluster_name": name, "association_id": own}) for link in links)
        return found

    async def _oidc_providers(self) -> list[Found]:
        """Without a cluster, any of the region's may be what one has left."""
        issuer = (self.plane or {}).get("identity", {}).get("oidc", {}).get("issuer", "").removeprefix("https://")
        listed = await self.account.all("iam", "list_open_id_connect_providers", "OpenIDConnectProviderList")
        items = [item for item in listed if (issuer or f"eks.{self.site.provider.region}.") in item["Arn"]]
        for item in items:
            which = {"OpenIDConnectProviderArn": item["Arn"]}
            item["Tags"] = await self.account.all("iam", "list_open_id_connect_provider_tags", "Tags", **which)
        return self._finder.tagged("aws_iam_openid_connect_provider", items, "Arn")

    async def _log_group(self) -> list[Found]:
        name = log_group_name(self.site.name)
        for item in await self.account.all("logs", "describe_log_groups", "logGroups", logGroupNamePrefix=name):
            if item["logGroupName"] == name:
                said = await self.account.call(
                    "logs", "list_tags_for_resource", resourceArn=item["arn"].removesuffix(":*")
                )
                return self._own("aws_cloudwatch_log_group", item, name, said.get("tags", {}), name)
        return []

    async def _keys(self) -> list[Found]:
        """A deleted key lingers for a month."""
        wanted = {"TagFilters": [{"Key": CLUSTER_LABEL, "Values": [self.site.cluster]}], "ResourceTypeFilters": ["kms"]}
        keys = []
        for item in await self.account.all(
            "resourcegroupstaggingapi", "get_resources", "ResourceTagMappingList", **wanted
        ):
            key = await self.account.one("kms", "describe_key", "KeyMetadata", KeyId=item["ResourceARN"])
            keys += [key | {"Tags": item["Tags"]}] if key and key["KeyState"] != "PendingDeletion" else []
        return self._finder.tagged("aws_kms_key", keys, "KeyId")

    async def _zones(self) -> list[Found]:
        prefix = names.record_prefix(self.site.provider.region, self.site.cluster)
        found = list[Found]()
        for zone in await self.account.all("route53", "list_hosted_zones", "HostedZones"):
            if (mark := zone.get("Config", {}).get("Comment", "")).startswith(prefix):
                own = zone["Id"].rpartition("/")[2]
                name = names.record_name(zone)
                records = await self.account.all(
                    "route53", "list_resource_record_sets", "ResourceRecordSets", HostedZoneId=own
                )
                servers = [x["ResourceRecords"] for x in records if x["Type"] == "NS" and x["Name"] == zone["Name"]]
                item = zone | {"NameServers": sorted(x["Value"].removesuffix(".") for each in servers for x in each)}
                cluster_id = mark.removeprefix(prefix).partition(":")[0]
                found.append(Found(f"aws_route53_zone.{names.block_name(name)}", own, cluster_id, item=item))
                found += self._finder.records({own: records})
        return found


def _ranges(found: list[Found]) -> Iterator[Found]:
    for vpc in of_type(found, "aws_vpc"):
        for link in vpc.item["CidrBlockAssociationSet"]:
            name = second_range_name(link["CidrBlock"])
            if link["CidrBlockState"]["State"] == "associated" and name in tags_of(vpc.item):
                yield Found(f"{RANGES}.{name}", link["AssociationId"], vpc.cluster_id)
