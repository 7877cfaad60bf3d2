"""What the file names at AWS and kubewright does not make."""

import asyncio
from dataclasses import dataclass, field

from kubewright.providers.aws import region
from kubewright.providers.aws.account import Account, AwsError, Json, filters
from kubewright.providers.aws.region import Region
from kubewright.spec.aws_checks import network_of
from kubewright.spec.cloud_values import machine_types
from kubewright.spec.managed.eks_checks import addons_of
from kubewright.spec.managed.eks_keys import Eks
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import provider_of

_WITHOUT_CONTROL_PLANES = ("use1-az3", "usw1-az2", "cac1-az3")


@dataclass
class Offer:
    region: Region
    principal: str = ""  # The caller's, as an access entry names it. Empty for `render`.
    zones: list[str] = field(default_factory=list)  # Those that take a control plane.
    subnets: dict[str, Json] = field(default_factory=dict)  # Those of a brought VPC and of the control plane, by id.
    addon_versions: dict[str, list[str]] = field(default_factory=dict)  # Those that fit, the default first.
    others: set[str] = field(default_factory=set)  # The names and ARNs of what someone else has made in the cluster.


def imagined(spec: ClusterSpec) -> Offer:
    """From the file alone. Subnets that it names are taken to be in the first zones, in their order."""
    settings = provider_of(spec)
    offered = region.imagined(spec)
    named = (spec.kubernetes.eks or Eks()).zones or ()
    zones = list(dict.fromkeys((*named, *(f"{settings.region}{letter}" for letter in "abc"))))
    if subnets := network_of(settings).subnets:
        located = (zone for pool in spec.pools.values() for zone in pool.location or ())
        offered.subnets |= {zone: subnets[0] for zone in (*zones, *located) if zone not in offered.subnets}
        offered.subnets |= dict(zip(zones, subnets, strict=False))
        zones = zones[: len(subnets)]
    elif offered.subnets:
        offered.subnets = dict.fromkeys(zones, min(offered.subnets.values())) | offered.subnets
    offered.zones = {name: zones for pool in spec.pools.values() for name in machine_types(pool.machine)}
    return Offer(offered, zones=zones)


async def look_up(account: Account, spec: ClusterSpec, offer: Offer, plane: Json | None) -> None:
    """What is missing becomes one of the region's problems."""
    minor = max(spec.kubernetes.version, plane["version"] if plane else "")
    await asyncio.gather(
        region.look_up_types(account, spec, offer.region),
        _network(account, spec, offer, plane),
        _principal(account, offer),
        _identities(account, spec, offer.region),
        *(_addon(account, name, minor, offer) for name in addons_of(spec)),
    )


async def _network(account: Account, spec: ClusterSpec, offer: Offer, plane: Json | None) -> None:
    await region.look_up_network(account, spec, offer.region)
    usual = filters(zone_type="availability-zone", state="available")
    zones = await account.all("ec2", "describe_availability_zones", "AvailabilityZones", Filters=usual)
    offer.zones = sorted(x["ZoneName"] for x in zones if x["ZoneId"] not in _WITHOUT_CONTROL_PLANES)
    brought = offer.region.vpc["VpcId"] if offer.region.vpc else None
    if vpc := brought or (plane and plane["resourcesVpcConfig"]["vpcId"]):
        subnets = await account.all("ec2", "describe_subnets", "Subnets", Filters=filters(vpc_id=vpc))
        offer.subnets = {subnet["SubnetId"]: subnet for subnet in subnets}
    if not brought:
        return
    groups = await account.all("ec2", "describe_security_groups", "SecurityGroups", Filters=filters(vpc_id=brought))
    named = {"kubernetes.eks.ingress_subnets": (spec.kubernetes.eks or Eks()).ingress_subnets or ()}
    for name, own in ((name, pool.eks) for name, pool in spec.pools.items() if pool.eks):
        named |= {f"pools.{name}.eks.{key}": getattr(own, key) or () for key in ("subnets", "security_groups")}
    for key, ids in named.items():
        for missing in sorted({*ids} - offer.subnets.keys() - {group["GroupId"] for group in groups}):
            offer.region.lacks(f"{missing} in {brought}", key)


async def _principal(account: Account, offer: Offer) -> None:
    """A session's ARN leaves out its role's path, which an access entry needs."""
    start, _, resource = offer.region.caller.replace(":sts:", ":iam:", 1).rpartition(":")
    kind, _, rest = resource.partition("/")
    offer.principal = f"{start}:{resource}"
    if kind == "assumed-role":
        name = rest.partition("/")[0]
        offer.principal = f"{start}:role/{name}"
        try:
            offer.principal = (await account.call("iam", "get_role", RoleName=name))["Role"]["Arn"]
        except AwsError as error:
            if not error.is_denial:
                raise


async def _identities(account: Account, spec: ClusterSpec, offered: Region) -> None:
    """The provider would take what is missing for something new, and go on trying."""
    eks = spec.kubernetes.eks or Eks()
    roles = {"kubernetes.eks.role": eks.role}
    roles |= {f"pools.{name}.eks.role": pool.eks.role for name, pool in spec.pools.items() if pool.eks}
    roles |= {f"kubernetes.eks.pod_identities.{name}": x.role for name, x in eks.pod_identities.items()}
    policies = {"kubernetes.eks.node_policies": eks.node_policies}
    policies |= {f"kubernetes.eks.pod_identities.{name}": x.policies for name, x in eks.pod_identities.items()}
    for key, arn in ((key, arn) for key, arn in roles.items() if arn):
        role = await account.one("iam", "get_role", "Role", RoleName=arn.rpartition("/")[2])
        if not (role and role["Arn"] == arn):
            offered.lacks(f"role {arn}", key)
    for key, arn in ((key, arn) for key, arns in policies.items() for arn in arns):
        if not await account.one("iam", "get_policy", "Policy", PolicyArn=arn):
            offered.lacks(f"policy {arn}", key)
    brought = eks.secrets_key and eks.secrets_key.existing
    if brought and not await account.one("kms", "describe_key", "KeyMetadata", KeyId=brought):
        offered.lacks(f"key {brought}", "kubernetes.eks.secrets_key")


async def _addon(account: Account, name: str, minor: str, offer: Offer) -> None:
    found = await account.all("eks", "describe_addon_versions", "addons", addonName=name, kubernetesVersion=minor)
    fitting = [
        (not fit["defaultVersion"], version["addonVersion"])
        for addon in found
        for version in addon["addonVersions"]
        for fit in version["compatibilities"]
        if fit["clusterVersion"] == minor
    ]
    offer.addon_versions[name] = [version for _, version in sorted(fitting, key=lambda pair: pair[0])]
