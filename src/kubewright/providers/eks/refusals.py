"""What AWS would refuse halfway, or what would lose something, said before anything is made."""

from collections.abc import Iterable, Iterator

from kubewright.errors import InputError, KubewrightError, RefusedError
from kubewright.providers.eks.draft import Draft
from kubewright.providers.eks.zones import is_offered
from kubewright.spec.aws_checks import network_of, own_range
from kubewright.spec.cloud_values import machine_types
from kubewright.spec.managed.eks_network import overlap
from kubewright.spec.model import Pool
from kubewright.tofu.config import Block


def own_as_brought(draft: Draft) -> Iterator[KubewrightError]:
    eks = draft.eks
    network = network_of(draft.provider)
    brought = {network.existing, *(network.subnets or ()), *(eks.ingress_subnets or ()), eks.role}
    brought |= {eks.secrets_key.existing if eks.secrets_key else None, *(x.role for x in eks.pod_identities.values())}
    for own in (pool.eks for pool in draft.spec.pools.values() if pool.eks):
        brought |= {own.role, *(own.subnets or ()), *own.security_groups}
    if not own_range(draft.provider):
        brought |= {*draft.offer.region.subnets.values()}
    made = {name for item in draft.found.values() for name in (item.id, (item.item or {}).get("Arn")) if name}
    for name in sorted(made & brought):
        what = f"{name} is this cluster's own, so it would be deleted as no longer needed."
        yield InputError(what, fix="Do not name it in the file.")


def of_places(draft: Draft, zones: list[str]) -> Iterator[KubewrightError]:
    region = draft.offer.region
    for zone in (zone for zone in zones if zone not in draft.offer.zones):
        fix = f"Set kubernetes.eks.zones from {', '.join(draft.offer.zones)}."
        yield InputError(f"EKS has no control planes in {zone}.", fix=fix)
    needed = {*zones, *(zone for pool in draft.spec.pools.values() for zone in pool.location or ())}
    if not own_range(draft.provider) and (bare := sorted(needed - region.subnets.keys())):
        yield InputError(f"The network has no subnet in {', '.join(bare)}.", fix="Add one to its subnets.")
        return
    ranges = (x["CidrBlock"] for x in (region.vpc or {}).get("CidrBlockAssociationSet", ()))
    for text in (text for text in ranges if overlap(text, draft.spec.network.services[0]) and not draft.plane):
        yield InputError(f"network.services overlaps the VPC's {text}.", fix="Set another, like 172.20.0.0/16.")
    for name, pool in draft.spec.pools.items():
        yield from _of_pool(draft, name, pool, zones)


def _of_pool(draft: Draft, name: str, pool: Pool, zones: list[str]) -> Iterator[KubewrightError]:
    region = draft.offer.region
    if unknown := [machine for machine in machine_types(pool.machine) if machine not in region.zones]:
        yield InputError(
            f"AWS offers no {unknown[0]} in {draft.provider.region}.", fix=f"Correct pools.{name}.machine."
        )
        return
    wanted = list(pool.location or zones)
    if ids := (pool.eks and pool.eks.subnets) or [region.subnets[zone] for zone in wanted if region.subnets]:
        subnets = [draft.offer.subnets[own] for own in ids]
        wanted = [subnet["AvailabilityZone"] for subnet in subnets]
        for subnet in (x for x in subnets if pool.public_ipv4 not in (None, x["MapPublicIpOnLaunch"])):
            what = f"{subnet['SubnetId']} gives its machines {'no' if pool.public_ipv4 else 'a'} public address."
            yield InputError(what, fix=f"Remove pools.{name}.public_ipv4, or name other subnets.")
    for zone in (zone for zone in wanted if not is_offered(draft, pool, zone)):
        yield InputError(
            f"AWS offers no {pool.machine} in {zone}.", fix=f"Set pools.{name}.location, or another machine."
        )


def of_subnets(draft: Draft, blocks: Iterable[Block]) -> Iterator[KubewrightError]:
    """The old nodes keep their subnet until the new ones run, and the usual subnets stay for good."""
    subnets = {x.address: x for x in draft.found.values() if x.type == "aws_subnet" and x.item.get("CidrBlock")}
    vpc = draft.found.get("aws_vpc.main")
    keeps_vpc = vpc.item.get("CidrBlock") == own_range(draft.provider) if vpc else bool(draft.eks.subnet_ranges)
    present = [item for item in subnets.values() if keeps_vpc or item.name.startswith("nodes-")]
    for block in (x for x in blocks if x.type == "aws_subnet"):
        text = block.arguments["cidr_block"]
        if not block.name.startswith("nodes-"):
            if keeps_vpc and block.address in subnets and (has := subnets[block.address].item["CidrBlock"]) != text:
                what = f"The subnet {block.name} has {has}, and cannot move to {text}."
                yield RefusedError(what, fix="Put kubernetes.eks.subnet_ranges back, or destroy the cluster first.")
            continue
        for item in (x for x in present if x.address != block.address and overlap(x.item["CidrBlock"], text)):
            what = f"The new subnet {text} overlaps {item.id}, which nodes still need."
            yield RefusedError(what, fix="Give the pool a subnet in another range.")
