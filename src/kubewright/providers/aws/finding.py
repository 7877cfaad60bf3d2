"""Finds all that kubewright made for a cluster, by its tags. What takes no tag is found through what it belongs to."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from kubewright.errors import RefusedError
from kubewright.providers.aws import names
from kubewright.providers.aws.account import Account, AwsError, Json, filters, ipv6_of, tags_of
from kubewright.providers.aws.names import RESOURCE_TAG, block_name
from kubewright.providers.base import CLUSTER_LABEL, ID_LABEL, NODE_LABEL
from kubewright.providers.firewall_rules import ANYWHERE
from kubewright.tofu.state import Found

# Each may need those before it.
NETWORK = (
    "aws_vpc",
    "aws_internet_gateway",
    "aws_subnet",
    "aws_route_table",
    "aws_route",
    "aws_route_table_association",
)
FIREWALL = ("aws_security_group", "aws_vpc_security_group_ingress_rule", "aws_vpc_security_group_egress_rule")
PROFILES = ("aws_iam_role", "aws_iam_role_policy", "aws_iam_role_policy_attachment", "aws_iam_instance_profile")
BALANCERS = ("aws_lb_target_group", "aws_lb", "aws_lb_listener")
MACHINES = ("aws_instance", "aws_eip_association", "aws_lb_target_group_attachment", "aws_route53_record")
TYPES = (*NETWORK, *FIREWALL, *PROFILES, "aws_key_pair", "aws_eip", *BALANCERS, *MACHINES)

# The operation, the list in its answer, and the id in each item.
_OF_EC2 = {
    "aws_vpc": ("describe_vpcs", "Vpcs", "VpcId"),
    "aws_internet_gateway": ("describe_internet_gateways", "InternetGateways", "InternetGatewayId"),
    "aws_subnet": ("describe_subnets", "Subnets", "SubnetId"),
    "aws_route_table": ("describe_route_tables", "RouteTables", "RouteTableId"),
    "aws_security_group": ("describe_security_groups", "SecurityGroups", "GroupId"),
    "aws_key_pair": ("describe_key_pairs", "KeyPairs", "KeyName"),
    "aws_eip": ("describe_addresses", "Addresses", "AllocationId"),
    "aws_instance": ("describe_instances", "Reservations", "InstanceId"),
}
_TAGS_AT_ONCE = 20


class Finder:
    def __init__(self, account: Account, cluster: str, region: str | None) -> None:
        self._account, self._cluster, self._region = account, cluster, region

    async def everything(
        self, *, used: Collection[str], target_groups: Collection[str], zones: Mapping[str, list[Json]]
    ) -> list[Found]:
        """`used` are the types that the file or the state has. For a service with none, no permission is needed."""
        groups = await asyncio.gather(
            *(self.of_ec2(kind) for kind in _OF_EC2),
            if_permitted(self._profiles(), is_needed="aws_iam_role" in used),
            if_permitted(self._balancers(), is_needed="aws_lb" in used),
        )
        found = [item for group in groups for item in group]
        found += await self.rules(of_type(found, "aws_security_group"))
        found += await self._targets(found, target_groups)
        return [*found, *routes(found), *_associations(found), *self.records(zones)]

    def tagged(self, kind: str, items: Iterable[Json], id_key: str) -> list[Found]:
        tagged = ((item, tags_of(item)) for item in items)
        return [
            Found(
                f"{kind}.{block_name(tags[RESOURCE_TAG])}",
                x[id_key],
                tags.get(ID_LABEL, ""),
                tags.get(NODE_LABEL),
                unread=_unread(kind, x),
                item=x,
            )
            for x, tags in tagged
            if tags.get(CLUSTER_LABEL) == self._cluster and tags.get(RESOURCE_TAG)
        ]

    async def of_ec2(self, kind: str) -> list[Found]:
        operation, key, id_key = _OF_EC2[kind]
        items = await self._account.all(
            "ec2", operation, key, Filters=filters(**{f"tag:{CLUSTER_LABEL}": self._cluster})
        )
        if kind == "aws_instance":
            instances = (instance for reservation in items for instance in reservation["Instances"])
            items = [x for x in instances if x["State"]["Name"] not in ("shutting-down", "terminated")]
        return self.tagged(kind, items, id_key)

    async def rules(self, groups: list[Found]) -> list[Found]:
        if not groups:
            return []
        wanted = filters(group_id=[group.id for group in groups])
        rules = await self._account.all("ec2", "describe_security_group_rules", "SecurityGroupRules", Filters=wanted)
        found = [
            item
            for kind, is_egress in zip(FIREWALL[1:], (False, True), strict=True)
            for item in self.tagged(kind, (x for x in rules if x["IsEgress"] == is_egress), "SecurityGroupRuleId")
        ]
        # A new group lets all leave, and a killed run may not have got to revoke that. It is then kept or deleted.
        for group, rule in ((x, rule) for x in groups for rule in rules if rule["GroupId"] == x.id):
            peer = rule.get("CidrIpv4") or rule.get("CidrIpv6")
            if rule["IsEgress"] and rule["IpProtocol"] == "-1" and peer in ANYWHERE and not rule.get("Tags"):
                address = f"{FIREWALL[2]}.{block_name(group.name, 'all', peer)}"
                if all(item.address != address for item in found):
                    found.append(Found(address, rule["SecurityGroupRuleId"], group.cluster_id))
        return found

    async def _of_iam(self, kind: str, operation: str) -> list[Found]:
        """The lists leave the tags out."""
        path = names.iam_path(self._region, self._cluster)
        listed = await self._account.all("iam", f"list_{operation}s", f"{kind}s", PathPrefix=path)
        own = ({f"{kind}Name": x[f"{kind}Name"]} for x in listed if x["Path"] == path)
        items = [(await self._account.call("iam", f"get_{operation}", **name))[kind] for name in own]
        return self.tagged(f"aws_iam_{operation}", items, f"{kind}Name")

    async def _profiles(self) -> list[Found]:
        return [*await self.roles(), *await self._of_iam("InstanceProfile", "instance_profile")]

    async def roles(self) -> list[Found]:
        ask = self._account.all
        found = list[Found]()
        for own in await self._of_iam("Role", "role"):
            found.append(own)
            inline: list[Any] = await ask("iam", "list_role_policies", "PolicyNames", RoleName=own.id)
            if names.POLICY in inline:
                found.append(Found(f"aws_iam_role_policy.{own.name}", f"{own.id}:{names.POLICY}", own.cluster_id))
            for policy in await ask("iam", "list_attached_role_policies", "AttachedPolicies", RoleName=own.id):
                arn = policy["PolicyArn"]
                address = f"aws_iam_role_policy_attachment.{block_name(own.name, names.short(arn))}"
                found.append(
                    Found(address, f"{own.id}/{arn}", own.cluster_id, attributes={"role": own.id, "policy_arn": arn})
                )
        return found

    async def _balancers(self) -> list[Found]:
        async def own(kind: str, operation: str, key: str, id_key: str, **arguments: str) -> list[Found]:
            items = await self._account.all("elbv2", operation, key, **arguments)
            return self.tagged(kind, await with_tags(self._account, items, id_key), id_key)

        found = await own("aws_lb", "describe_load_balancers", "LoadBalancers", "LoadBalancerArn")
        for balancer in list(found):
            found += await own(
                "aws_lb_listener", "describe_listeners", "Listeners", "ListenerArn", LoadBalancerArn=balancer.id
            )
        return found + await own("aws_lb_target_group", "describe_target_groups", "TargetGroups", "TargetGroupArn")

    async def _targets(self, found: list[Found], brought: Collection[str]) -> list[Found]:
        machines = {x.id: x for x in of_type(found, "aws_instance")}
        targets = []
        machines |= {address: x for x in machines.values() if (address := ipv6_of(x.item))}
        groups = {arn: names.short(arn) for arn in brought} | {x.id: x.name for x in of_type(found, BALANCERS[0])}
        for arn, group in groups.items() if machines else ():
            for item in await self._account.all(
                "elbv2", "describe_target_health", "TargetHealthDescriptions", TargetGroupArn=arn
            ):
                if (machine := machines.get(item["Target"]["Id"])) and item["TargetHealth"]["State"] != "draining":
                    address = f"aws_lb_target_group_attachment.{block_name(machine.name, group)}"
                    attributes = {"target_group_arn": arn, "target_id": item["Target"]["Id"]}
                    targets.append(Found(address, f"{arn}-{machine.id}", machine.cluster_id, machine.node, attributes))
        return targets

    def records(self, zones: Mapping[str, list[Json]]) -> Iterator[Found]:
        prefix = names.record_prefix(self._region, self._cluster)
        for zone, item in ((zone, item) for zone, items in zones.items() for item in items):
            if (mark := item.get("SetIdentifier", "")).startswith(prefix):
                (cluster_id, _, ending), name = mark.removeprefix(prefix).partition(":"), names.record_name(item)
                node = names.node_in_mark(self._cluster, ending) if ending else None
                attributes = {"zone_id": zone, "name": name, "type": item["Type"], "set_identifier": mark}
                address = f"aws_route53_record.{block_name(name, item['Type'], node)}"
                yield Found(address, "_".join(attributes.values()), cluster_id, node, attributes, item=item)


def without_copies(found: Sequence[Found]) -> dict[str, Found]:
    """By address."""
    for address, count in Counter(item.address for item in found).items():
        if count > 1:
            ids = " and ".join(item.id for item in found if item.address == address)
            raise RefusedError(f"{ids} both carry the tags of {address}.", fix="Delete the copy, or take its tags off.")
    return {item.address: item for item in found}


def with_copies(found: Sequence[Found]) -> dict[str, Found]:
    """For a removal: each copy gets an address of its own."""
    apart: dict[str, Found] = {}
    for item in found:
        item = replace(item, address=f"{item.address}-{len(apart)}") if item.address in apart else item
        apart[item.address] = item
    return apart


async def with_tags(account: Account, items: list[Json], id_key: str) -> list[Json]:
    """For balancers of both generations, whose lists leave them out."""
    service, argument, key = (
        ("elb", "LoadBalancerNames", id_key)
        if id_key == "LoadBalancerName"
        else ("elbv2", "ResourceArns", "ResourceArn")
    )
    tags: dict[str, Any] = {}
    for start in range(0, len(items), _TAGS_AT_ONCE):
        ids = [item[id_key] for item in items[start : start + _TAGS_AT_ONCE]]
        # Not `all`: one that has just gone must not hide the tags of the others.
        tags |= {
            x[key]: x.get("Tags")
            for x in (await account.call(service, "describe_tags", **{argument: ids}))["TagDescriptions"]
        }
    return [item | {"Tags": tags.get(item[id_key])} for item in items]


async def if_permitted(search: Awaitable[list[Found]], *, is_needed: bool) -> list[Found]:
    try:
        return await search
    except AwsError as error:
        if is_needed or not error.is_denial:
            raise
        return []


def _unread(kind: str, item: Json) -> Json:
    if item.get("IpProtocol") in ("icmp", "icmpv6"):
        return {"from_port": item.get("FromPort"), "to_port": item.get("ToPort")}
    return {"force_destroy": False} if kind == "aws_instance" else {}


def of_type(found: Iterable[Found], kind: str) -> list[Found]:
    return [item for item in found if item.type == kind]


def routes(found: list[Found]) -> Iterator[Found]:
    subnets = {subnet.id: subnet.name for subnet in of_type(found, "aws_subnet")}
    for table in of_type(found, "aws_route_table"):
        present = {x.get("DestinationCidrBlock") or x.get("DestinationIpv6CidrBlock") for x in table.item["Routes"]}
        for family, (key, anywhere) in names.DESTINATIONS.items():
            if anywhere in present:
                attributes = {"route_table_id": table.id, key: anywhere}
                address = f"aws_route.{names.route_name(table.name, family)}"
                yield Found(address, f"r-{table.id}-{family}", table.cluster_id, attributes=attributes)
        for link in table.item["Associations"]:
            if name := subnets.get(link.get("SubnetId")):
                yield Found(f"aws_route_table_association.{name}", link["RouteTableAssociationId"], table.cluster_id)


def _associations(found: list[Found]) -> Iterator[Found]:
    machines = {machine.id: machine for machine in of_type(found, "aws_instance")}
    for address in of_type(found, "aws_eip"):
        if machine := machines.get(address.item.get("InstanceId")):
            yield Found(
                f"aws_eip_association.{machine.name}", address.item["AssociationId"], machine.cluster_id, machine.node
            )
