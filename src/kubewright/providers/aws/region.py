"""What the file names at AWS and kubewright does not make: zones, types, images, and all that is brought."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass, field

from kubewright.errors import InputError, KubewrightError, RefusedError
from kubewright.providers.aws.account import Account, Json, filters, tags_of
from kubewright.providers.aws.finding import with_tags
from kubewright.providers.base import unknown
from kubewright.spec.aws_checks import has_own_vpc, network_of, own_range, stack_of
from kubewright.spec.aws_images import DEFAULT_IMAGE, IMAGES
from kubewright.spec.cloud_keys import Provider
from kubewright.spec.cloud_values import machine_types, name_tag
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import provider_of, servers_of
from kubewright.spec.problems import quoted

ARCHITECTURES = {"x86_64": "amd64", "arm64": "arm64"}


@dataclass
class Region:
    account: str = ""
    partition: str = "aws"
    caller: str = ""  # The ARN of the credentials' user or session.
    zones: dict[str, list[str]] = field(default_factory=dict)  # Where each type of machine is offered.
    architectures: dict[str, str] = field(default_factory=dict)  # By type of machine, in AWS's words.
    images: dict[tuple[str, str], Json] = field(default_factory=dict)  # By name and type of machine.
    vpc: Json | None = None
    gateway: str | None = None
    group: str | None = None  # The nodes' security group, if it is not kubewright's.
    subnets: dict[str, str] = field(default_factory=dict)  # Ids by zone.
    public_keys: list[str] = field(default_factory=list)  # By itself, a key pair reaches only the image's own user.
    balancers: dict[str, Json] = field(default_factory=dict)
    security_groups: dict[str, str] = field(default_factory=dict)  # The ids of the pools', by what the file has.
    target_groups: dict[str, str] = field(default_factory=dict)  # Their ARNs, likewise.
    hosted_zones: dict[str, str] = field(default_factory=dict)  # Ids by domain.
    records: dict[str, list[Json]] = field(default_factory=dict)  # By a zone's id.
    problems: list[KubewrightError] = field(default_factory=list)  # They stop a plan, but no status or backup.

    def lacks(self, what: str, key: str) -> None:
        self.problems.append(InputError(f"AWS has no {what}.", fix=f"Correct {key}, or the region or the credentials."))

    def pick(self, given: object, items: list[Json], id_key: str, what: str, key: str) -> Json | None:
        """The one with this id or tag. `what` is how a problem names it."""
        found = [x for x in items if str(given) in (x[id_key], f"Name={tags_of(x).get('Name', '')}")]
        if found[1:]:
            several = f"AWS has more than one {what}: {', '.join(sorted(x[id_key] for x in found))}."
            self.problems.append(InputError(several, fix=f"Write the id of one in {key}."))
        elif not found:
            self.lacks(what, key)
        return found[0] if len(found) == 1 else None


async def of_caller(account: Account, named: Collection[str | None]) -> Region:
    """In any other account nothing would be found, and that must not pass for a cluster that has gone."""
    caller = await account.call("sts", "get_caller_identity")
    for other in {*named} - {None, caller["Account"]}:
        what = f"The cluster belongs in the account {other}, and these credentials are of {caller['Account']}."
        raise RefusedError(what, fix="Use that account's.")
    return Region(account=caller["Account"], partition=caller["Arn"].split(":")[1], caller=caller["Arn"])


def imagined(spec: ClusterSpec) -> Region:
    """From the file alone, with placeholders."""
    settings = provider_of(spec)
    region = Region()
    named = {zone for _, server in servers_of(spec) for zone in server.location or ()}
    zones = sorted({*named, *(f"{settings.region}{letter}" for letter in "abc")})
    for _, server in servers_of(spec):
        machine = server.machine or ""
        image = server.image or DEFAULT_IMAGE
        region.zones[machine] = zones
        region.images[image, machine] = {"ImageId": unknown(f"newest {image}") if image in IMAGES else image}
        region.security_groups |= {given: _imagined_id(given) for given in server.security_groups or ()}
        region.target_groups |= {given: _imagined_id(given) for given in server.target_groups or ()}
    if not has_own_vpc(settings):
        network = network_of(settings)
        group = spec.firewall and spec.firewall.existing
        among = f" among {', '.join(network.subnets)}" if network.subnets else ""
        vpc = unknown("VPC of the subnets" if network.subnets else "default VPC")
        region.vpc = {"VpcId": _imagined_id(network.existing) if network.existing else vpc, "CidrBlock": "10.0.0.0/8"}
        region.gateway = unknown("internet gateway")
        region.group = _imagined_id(group) if group else unknown("default security group")
        region.subnets = {} if own_range(settings) else {zone: unknown(f"subnet in {zone}{among}") for zone in zones}
    for key, balancer in (spec.balancers or {}).items():
        if balancer.existing:
            region.balancers[key] = {
                x: unknown(f"{x} of {balancer.existing}") for x in ("DNSName", "CanonicalHostedZoneId")
            }
    region.hosted_zones = {name: x.existing or unknown("zone") for name, x in (spec.dns or {}).items()}
    return region


def _imagined_id(given: object) -> str:
    return unknown(f"id of {given}") if name_tag(given) else str(given)


async def look_up(account: Account, spec: ClusterSpec, region: Region) -> None:
    await asyncio.gather(*(look(account, spec, region) for look in (_machines, look_up_network, _brought)))


async def look_up_types(account: Account, spec: ClusterSpec, region: Region) -> None:
    types = filters(instance_type=sorted({name for _, x in servers_of(spec) for name in machine_types(x.machine)}))
    offers = await account.all(
        "ec2",
        "describe_instance_type_offerings",
        "InstanceTypeOfferings",
        LocationType="availability-zone",
        Filters=types,
    )
    # Without local zones, whose names go on after the region's.
    for offer in sorted(offers, key=lambda offer: offer["Location"]):
        if offer["Location"][:-1] == provider_of(spec).region:
            region.zones.setdefault(offer["InstanceType"], []).append(offer["Location"])
    for item in await account.all("ec2", "describe_instance_types", "InstanceTypes", Filters=types):
        for architecture in ARCHITECTURES.keys() & item["ProcessorInfo"]["SupportedArchitectures"]:
            region.architectures[item["InstanceType"]] = architecture


async def _machines(account: Account, spec: ClusterSpec, region: Region) -> None:
    await look_up_types(account, spec, region)
    wanted = {(x.image or DEFAULT_IMAGE, x.machine or "") for _, x in servers_of(spec)}
    for image, machine in (pair for pair in sorted(wanted) if pair[1] in region.architectures):
        if family := IMAGES.get(image):
            search = {"Owners": list(family.owners), "Filters": filters(name=list(family.patterns), state="available")}
        else:
            search = {"ImageIds": [image]}
        found = await account.all("ec2", "describe_images", "Images", **search)
        if images := [item for item in found if item["Architecture"] == region.architectures[machine]]:
            region.images[image, machine] = max(images, key=lambda item: item["CreationDate"])


async def brought_vpc(account: Account, settings: Provider, region: Region) -> Json | None:
    given = network_of(settings).existing
    subnets = network_of(settings).subnets
    if subnets and not given:
        found = await account.all("ec2", "describe_subnets", "Subnets", Filters=_search(subnets[0], "subnet_id"))
        if not (subnet := region.pick(subnets[0], found, "SubnetId", f"subnet {subnets[0]}", "subnets")):
            return None
        given = subnet["VpcId"]
    search = _search(given, "vpc_id") if given else filters(is_default="true")
    vpcs = await account.all("ec2", "describe_vpcs", "Vpcs", Filters=search)
    if given:
        return region.pick(given, vpcs, "VpcId", f"VPC {given}", "network")
    if not vpcs:
        region.lacks("default VPC", "network")
    return next(iter(vpcs), None)


def _search(given: object, id_filter: str) -> list[Json]:
    return filters(**({"tag:Name": tag} if (tag := name_tag(given)) else {id_filter: str(given)}))


async def _groups(account: Account, spec: ClusterSpec, region: Region, vpc: str) -> None:
    async def id_of(given: object, key: str) -> str | None:
        which = [*filters(vpc_id=vpc), *_search(given, "group_id")]
        groups = await account.all("ec2", "describe_security_groups", "SecurityGroups", Filters=which)
        group = region.pick(given, groups, "GroupId", f"security group {given} in {vpc}", key)
        return group["GroupId"] if group else None

    if spec.firewall is False:
        which = filters(vpc_id=vpc, group_name="default")
        if groups := await account.all("ec2", "describe_security_groups", "SecurityGroups", Filters=which):
            region.group = groups[0]["GroupId"]
        else:
            region.lacks(f"security group default in {vpc}", "firewall")
    elif spec.firewall and spec.firewall.existing:
        region.group = await id_of(spec.firewall.existing, "firewall")
    for given in sorted({given for _, server in servers_of(spec) for given in server.security_groups or ()}):
        if own := await id_of(given, "security_groups"):
            region.security_groups[given] = own


async def look_up_network(account: Account, spec: ClusterSpec, region: Region) -> None:
    settings = provider_of(spec)
    if has_own_vpc(settings):
        return None
    network = network_of(settings)
    region.vpc = await brought_vpc(account, settings, region)
    if region.vpc is None:
        return None
    vpc = region.vpc["VpcId"]
    await _groups(account, spec, region, vpc)
    if own_range(settings):
        attached = filters(**{"attachment.vpc-id": vpc})
        gateways = await account.all("ec2", "describe_internet_gateways", "InternetGateways", Filters=attached)
        region.gateway = gateways[0]["InternetGatewayId"] if gateways else None
        return None if gateways else region.lacks(f"internet gateway on {vpc}", "network")
    subnets = await account.all("ec2", "describe_subnets", "Subnets", Filters=filters(vpc_id=vpc))
    fronts = [subnet for balancer in (spec.balancers or {}).values() for subnet in balancer.subnets or ()]
    named = {
        given: region.pick(given, subnets, "SubnetId", f"subnet {given} in {vpc}", "subnets")
        for given in sorted({*(network.subnets or ()), *fronts})
    }
    chosen = [named[given] for given in network.subnets or ()]
    for subnet in subnets:
        own, zone = subnet["SubnetId"], subnet["AvailabilityZone"]
        if subnet in chosen if network.subnets else network.existing or subnet["DefaultForAz"]:
            if region.subnets.setdefault(zone, own) != own:
                what = f"{vpc} has several subnets in {zone}: {region.subnets[zone]} and {own}."
                region.problems.append(InputError(what, fix="Name one for each zone in the network's subnets."))
            if stack_of(spec, settings) != "ipv4" and not subnet.get("Ipv6CidrBlockAssociationSet"):
                region.lacks(f"IPv6 range on {own}", "network.stack")
    return None


async def _brought(account: Account, spec: ClusterSpec, region: Region) -> None:
    settings = provider_of(spec)
    pair = settings.key_pair and settings.key_pair.existing
    if pair:
        pairs = await account.all("ec2", "describe_key_pairs", "KeyPairs", KeyNames=[pair], IncludePublicKey=True)
        region.public_keys = [item["PublicKey"] for item in pairs if item.get("PublicKey")]
        if not pairs:
            region.lacks(f"key pair {quoted(pair)}", "key_pair.existing")
    for name, pool in spec.pools.items():
        profile = pool.instance_profile and pool.instance_profile.existing
        if profile and not await account.all(
            "iam", "get_instance_profile", "InstanceProfile", InstanceProfileName=profile
        ):
            region.lacks(f"instance profile {profile}", f"pools.{name}.instance_profile")
    for given in sorted({given for _, server in servers_of(spec) for given in server.target_groups or ()}):
        found = await _of_balancing(account, "describe_target_groups", "TargetGroup", given)
        if group := region.pick(given, found, "TargetGroupArn", f"target group {given}", "target_groups"):
            region.target_groups[given] = group["TargetGroupArn"]
    for key, given in ((key, str(x.existing)) for key, x in (spec.balancers or {}).items() if x.existing):
        found = await _of_balancing(account, "describe_load_balancers", "LoadBalancer", given)
        if front := region.pick(given, found, "LoadBalancerArn", f"balancer {given}", f"balancers.{key}.existing"):
            region.balancers[key] = front


async def _of_balancing(account: Account, operation: str, kind: str, given: str) -> list[Json]:
    """This service cannot search by tag."""
    if name_tag(given):
        return await with_tags(account, await account.all("elbv2", operation, f"{kind}s"), f"{kind}Arn")
    return await account.all("elbv2", operation, f"{kind}s", **{f"{kind}Arns": [given]})


async def read_zones(account: Account, spec: ClusterSpec | None, earlier: Collection[str], region: Region) -> None:
    """Also those that the file no longer names."""
    wanted = (spec and spec.dns) or {}
    zones = await account.all("route53", "list_hosted_zones", "HostedZones") if wanted else []
    for domain, zone in wanted.items():
        ids = [x["Id"].rpartition("/")[2] for x in zones if x["Name"].removesuffix(".") == domain]
        ids = [x for x in ids if zone.existing in (None, x)]
        if len(ids) == 1:
            region.hosted_zones[domain] = ids[0]
        elif ids:
            what = f"Route 53 has several zones {domain}: {', '.join(ids)}."
            region.problems.append(InputError(what, fix=f"Name one as dns.{domain}.existing."))
        else:
            region.lacks(f"zone {domain}{f' with the id {quoted(zone.existing)}' * bool(zone.existing)}", "dns")
    for own in sorted({*earlier, *region.hosted_zones.values()}):
        region.records[own] = await account.all(
            "route53", "list_resource_record_sets", "ResourceRecordSets", HostedZoneId=own
        )
