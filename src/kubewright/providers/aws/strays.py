"""What the cluster's controllers made, which would keep its network from being deleted."""

import asyncio
import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from kubewright.engine.steps import Report, Step
from kubewright.errors import KubewrightError
from kubewright.providers.aws import names
from kubewright.providers.aws.account import Account, AwsError, Json, filters, tags_of
from kubewright.providers.aws.finding import with_tags
from kubewright.providers.base import ID_LABEL

PATIENCE_SECONDS, _PAUSE_SECONDS = 600, 5
_IN_USE = ("DependencyViolation", "ResourceInUse", "VolumeInUse", "InvalidNetworkInterface.InUse")
# By noun, in the order of deletion: the service, the list and its key, the id, the deletion and its argument.
_KINDS = {
    "classic balancer": (
        "elb",
        "describe_load_balancers",
        "LoadBalancerDescriptions",
        "LoadBalancerName",
        "delete_load_balancer",
    ),
    "balancer": ("elbv2", "describe_load_balancers", "LoadBalancers", "LoadBalancerArn", "delete_load_balancer"),
    "target group": ("elbv2", "describe_target_groups", "TargetGroups", "TargetGroupArn", "delete_target_group"),
    "interface": (
        "ec2",
        "describe_network_interfaces",
        "NetworkInterfaces",
        "NetworkInterfaceId",
        "delete_network_interface",
    ),
    "security group": ("ec2", "describe_security_groups", "SecurityGroups", "GroupId", "delete_security_group"),
    "volume": ("ec2", "describe_volumes", "Volumes", "VolumeId", "delete_volume"),
}


@dataclass(frozen=True)
class Stray:
    noun: str
    id: str

    def __str__(self) -> str:
        return f"the {self.noun} {self.id.partition('/')[2] or self.id}"


async def find(
    account: Account,
    cluster: str,
    vpc: str | None,
    machines: Collection[str],
    *,
    other_tags: Mapping[str, str] = {},
    cluster_ids: Collection[str] = (),
) -> tuple[tuple[Stray, ...], tuple[str, ...]]:
    """And warnings about what stays. The tag has only the cluster's name, so it proves nothing by itself.

    `other_tags` mark strays too. A volume with one of the `cluster_ids` is the cluster's, attached or not.
    """
    tag = names.controllers_tag(cluster)
    strays = list[Stray]()
    loose = list[str]()
    tagged = filters(**{f"tag:{tag}": "owned"})
    marks = {tag: "owned", **other_tags}
    namesakes = [
        instance["InstanceId"]
        for item in await account.all("ec2", "describe_instances", "Reservations", Filters=tagged)
        for instance in item["Instances"]
        if instance.get("VpcId") == vpc
        and instance["State"]["Name"] != "terminated"
        and ID_LABEL not in tags_of(instance)
    ]
    for noun, (service, operation, key, id_key, _) in _KINDS.items():
        try:
            if service == "ec2":
                items = await account.all(service, operation, key, Filters=filters(tag_key=list(marks)))
            else:
                items = await with_tags(account, await account.all(service, operation, key), id_key)
        except AwsError as error:
            if not error.is_denial:  # What it then fails to remove is named as the network is deleted.
                raise
            continue
        for item in (x for x in items if tags_of(x).items() & marks.items() and names.RESOURCE_TAG not in tags_of(x)):
            if noun == "volume" and tags_of(item).get(ID_LABEL) in cluster_ids:
                strays.append(Stray(noun, item[id_key]))
            elif noun == "volume" and not item["Attachments"]:
                loose.append(item[id_key])
            elif (noun == "volume" and any(link["InstanceId"] in machines for link in item["Attachments"])) or (
                vpc and vpc == (item.get("VpcId") or item.get("VPCId")) and not namesakes
            ):
                strays.append(Stray(noun, item[id_key]))
    notes = {
        "The volumes of its claims stay, unless you add --allow delete-data": [
            x.id for x in strays if x.noun == "volume"
        ],
        "Detached volumes stay, since they may be of another cluster of this name": loose,
        "What controllers made stays, since another cluster of this name has machines in the VPC": namesakes,
    }
    return tuple(strays), tuple(f"{text}: {', '.join(ids)}." for text, ids in notes.items() if ids)


def deletions(
    account: Account, strays: Sequence[Stray], own_groups: Sequence[str], allow: Collection[str]
) -> list[list[Step[object]]]:
    """In stages."""
    return [
        [
            Step(
                id=f"sweep:{stray.id}",
                title=f"delete {stray}",
                reason="a controller of the cluster made it",
                destroys=f"{stray}{', with its data' * (noun == 'volume')}",
                action=Delete(account, stray, own_groups),
            )
            for stray in same
        ]
        for noun, same in itertools.groupby(strays, key=lambda stray: stray.noun)
        if noun != "volume" or "delete-data" in allow
    ]


@dataclass(frozen=True)
class Delete:
    account: Account = field(repr=False)
    stray: Stray
    own_groups: Sequence[str]

    async def run(self, context: object, report: Report) -> None:
        service, _, _, id_key, operation = _KINDS[self.stray.noun]
        if self.stray.noun == "security group":
            await self._revoke_references()
        for left in reversed(range(PATIENCE_SECONDS // _PAUSE_SECONDS)):
            try:
                await self.account.call(service, operation, **{id_key: self.stray.id})
                return
            except AwsError as error:
                if error.is_absence:
                    return
                if not (left and error.code in _IN_USE):
                    raise
            report("waiting until nothing uses it")
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _revoke_references(self) -> None:
        """The controller lets its balancer's group into the nodes'."""
        wanted = filters(group_id=list(self.own_groups))
        rules = (
            await self.account.all("ec2", "describe_security_group_rules", "SecurityGroupRules", Filters=wanted)
            if self.own_groups
            else []
        )
        for rule in rules:
            if rule.get("ReferencedGroupInfo", {}).get("GroupId") == self.stray.id and not rule["IsEgress"]:
                ids = {"GroupId": rule["GroupId"], "SecurityGroupRuleIds": [rule["SecurityGroupRuleId"]]}
                await self.account.call("ec2", "revoke_security_group_ingress", **ids)


@dataclass(frozen=True)
class WaitUntilEmpty:
    """OpenTofu would try for twenty minutes, and not say what is in the way."""

    account: Account = field(repr=False)
    subnets: Sequence[str]
    groups: Sequence[str]
    own_interfaces: Collection[str] = ()  # They go with the network.

    @property
    def step(self) -> Step[object]:
        return Step(id="emptied", title="see that the network is empty", reason="it goes next", action=self)

    async def run(self, context: object, report: Report) -> None:
        for left in reversed(range(PATIENCE_SECONDS // _PAUSE_SECONDS)):
            if not (links := await self._interfaces()):
                return
            # AWS takes a while to remove those of a balancer or a control plane that has gone.
            lasting = [x for x in links if not x.get("Description", "").startswith(("ELB ", "Amazon EKS "))]
            if lasting or not left:
                lines = (f"- {x['NetworkInterfaceId']} {x.get('Description', '')}".rstrip() for x in lasting or links)
                what = "Interfaces that are not the cluster's are still in its network."
                raise KubewrightError(what, cause="\n".join(lines), fix="Delete or move them, and run destroy again.")
            report("waiting for AWS to remove its interfaces")
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _interfaces(self) -> list[Json]:
        found: dict[str, Any] = {}
        for key, ids in (("subnet_id", self.subnets), ("group_id", self.groups)):
            if ids:
                links = await self.account.all(
                    "ec2", "describe_network_interfaces", "NetworkInterfaces", Filters=filters(**{key: list(ids)})
                )
                found |= {link["NetworkInterfaceId"]: link for link in links}
        return [link for own, link in found.items() if own not in self.own_interfaces]
