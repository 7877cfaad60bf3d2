"""Chooses each new machine's zone and elastic address, and refuses what AWS would, before anything is made."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

from kubewright.errors import InputError, KubewrightError, RefusedError, combined
from kubewright.providers.aws import names
from kubewright.providers.aws.account import Json
from kubewright.providers.aws.inventory import Holdings, site_of
from kubewright.providers.aws.region import Region
from kubewright.providers.base import Placement, unknown
from kubewright.spec.aws_checks import is_plain, own_range
from kubewright.spec.aws_images import DEFAULT_IMAGE
from kubewright.spec.dns_keys import keys_by_name
from kubewright.spec.machine_keys import Disk
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import Node, provider_of, stem_of, templates
from kubewright.spec.problems import dotted, quoted
from kubewright.spec.wiring import wiring_of
from kubewright.store.records import ClusterRecord

_USUAL_ZONES = 3


def place(spec: ClusterSpec, staying: Sequence[str], record: ClusterRecord | None, holdings: Holdings) -> Placement:
    region = holdings.region
    wanted = templates(spec)
    new = {stem_of(name) for name in staying if name not in holdings.machines}
    problems = region.problems or [x for stem in sorted(new) for x in _unavailable(spec, region, wanted[stem])]
    if problems := [
        *problems,
        *_taken_names(spec, region, record.id if record else ""),
        *_own_as_brought(spec, holdings),
        *_held_addresses(spec, holdings),
    ]:
        raise combined(f"Nothing was changed in {spec.name}.", problems)
    known = record.nodes if record else {}
    # A machine that is off tells no address.
    nodes: dict[str, Json] = {
        name: node.model_dump(include={"address", "provider_id"}) | {"site": {}} for name, node in known.items()
    }
    addresses = {name: node.node_addresses for name, node in known.items()}
    for name, site in sites(spec, staying, holdings).items():
        nodes.setdefault(name, {})["site"] = site
        if name in holdings.machines and name in known:
            continue
        address = unknown(f"address of {name}")
        addresses[name] = tuple(unknown(f"IPv6 address of {name}") if ":" in x else address for x in spec.network.pods)
        nodes[name] |= {"address": address, "api_host": address if wanted[stem_of(name)].is_control_plane else None}
        nodes[name] |= {"public_addresses": (), "provider_id": unknown(f"id of {name}")}
    balancers = {key: unknown(f"address of {key}") for key in spec.balancers or ()}
    return Placement(
        ranges=(region.vpc["CidrBlock"] if region.vpc else own_range(provider_of(spec)) or "",),
        addresses=addresses,
        nodes=nodes,
        balancers=balancers | {key: item["DNSName"].lower() for key, item in region.balancers.items()},
        dns_zones=tuple(sorted(region.records)),
        access={"account": region.account},
        warnings=tuple(_warnings(spec)),
    )


def zones_for(region: Region, node: Node) -> Sequence[str]:
    offered = region.zones.get(node.server.machine or "", [])
    usable = [zone for zone in offered if zone in region.subnets] if region.subnets else offered
    return node.server.location or usable[:_USUAL_ZONES]


def sites(spec: ClusterSpec, staying: Sequence[str], holdings: Holdings) -> dict[str, dict[str, str]]:
    """The slot is an elastic address. One that a leaving node holds goes to its successor."""
    wanted = templates(spec)
    machines = holdings.machines
    chosen = {name: site_of(holdings, machines[name].item) for name in staying if name in machines}
    for name in (name for name in staying if name not in machines):
        stem = stem_of(name)
        siblings = [site for other, site in chosen.items() if stem_of(other) == stem]
        crowds = Counter(site["location"] for site in siblings)
        chosen[name] = holdings.site(min(zones_for(holdings.region, wanted[stem]), key=lambda zone: crowds[zone]))
        if wanted[stem].server.floating_ip:
            made = (
                x.name
                for x in holdings.found.values()
                if x.type == "aws_eip" and stem_of(x.name) == names.block_name(stem)
            )
            slots = itertools.chain(sorted(made), (names.block_name(stem, number) for number in itertools.count(1)))
            chosen[name]["slot"] = next(x for x in slots if all(site.get("slot") != x for site in siblings))
    return chosen


def _unavailable(spec: ClusterSpec, region: Region, node: Node) -> Iterator[KubewrightError]:
    machine = node.server.machine or ""
    name = node.server.image or DEFAULT_IMAGE
    key = dotted(node.path)
    offered = region.zones.get(machine)
    zones = zones_for(region, node)
    if not offered or machine not in region.architectures:
        yield InputError(f"AWS offers no {machine} in {provider_of(spec).region}.", fix=f"Correct {key}.machine.")
        return
    for zone in (zone for zone in zones if zone not in offered):
        yield InputError(f"AWS offers no {machine} in {zone}.", fix=f"Set {key}.location from {', '.join(offered)}.")
    if not own_range(provider_of(spec)) and (bare := [x for x in zones or offered if x not in region.subnets]):
        yield InputError(
            f"The network has no subnet in {', '.join(bare)}.", fix=f"Add one to subnets, or change {key}."
        )
    if (image := region.images.get((name, machine))) is None:
        what = f"AWS has no image {name} for {machine}, which is {region.architectures[machine]}."
        yield InputError(what, fix=f"Correct {key}.image.")
        return
    roots = (x for x in image.get("BlockDeviceMappings", ()) if x["DeviceName"] == image["RootDeviceName"])
    if (least := max((x["Ebs"]["VolumeSize"] for x in roots), default=0)) > (node.server.disk or Disk()).size:
        yield InputError(f"The image {name} needs a disk of {least} GB.", fix=f"Set {key}.disk.")


def _taken_names(spec: ClusterSpec, region: Region, cluster_id: str) -> Iterator[KubewrightError]:
    direct = names.record_mark(names.NO_REGION, spec.name, cluster_id, None)  # Such a one is about to hand over.
    prefixes = names.record_prefix(provider_of(spec).region, spec.name), direct
    for domain, own in region.hosted_zones.items():
        wanted = set(keys_by_name(domain, (spec.dns or {})[domain]))
        others = (x for x in region.records[own] if not x.get("SetIdentifier", "").startswith(prefixes))
        for name in sorted({names.record_name(x) for x in others if x["Type"] in ("A", "AAAA", "CNAME")} & wanted):
            what = f"There is a record {name} that kubewright did not make for this cluster."
            yield RefusedError(what, fix="Delete it at Route 53, or choose another name.")


def _held_addresses(spec: ClusterSpec, holdings: Holdings) -> Iterator[KubewrightError]:
    """Only a node's own successor waits for it to leave."""
    holders = {item.item.get("PrivateIpAddress"): name for name, item in holdings.machines.items()}
    for stem, node in templates(spec).items():
        if node.server.private_ip and stem_of(holder := holders.get(node.server.private_ip, f"{stem}-1")) != stem:
            what = f"{holder} has {node.server.private_ip}, which {dotted(node.path)} asks for."
            yield RefusedError(
                what, fix="Remove or replace that node in one apply, and give out its address in the next."
            )


def _own_as_brought(spec: ClusterSpec, holdings: Holdings) -> Iterator[KubewrightError]:
    profiles = (pool.instance_profile for pool in spec.pools.values())
    sections = (spec.firewall, provider_of(spec).key_pair, *profiles, *(spec.balancers or {}).values())
    region = holdings.region
    brought = {str(x.existing) for x in sections if x} | {x["LoadBalancerArn"] for x in region.balancers.values()}
    brought |= {str(region.group), *region.security_groups.values(), *region.target_groups.values()}
    for own in sorted(brought & {item.id for item in holdings.found.values()}):
        yield InputError(
            f"{own} is this cluster's own, so it would be deleted as no longer needed.", fix="Remove existing."
        )


def _warnings(spec: ClusterSpec) -> Iterator[str]:
    if any(node.is_control_plane and node.server.spot for node in templates(spec).values()):
        yield "AWS can take away all spot control planes at once, and etcd with them. Keep backups in a bucket."
    for key, value in (provider_of(spec).labels or {}).items():
        if not is_plain(key + value):
            yield f"Balancers and IAM refuse some characters of the label {quoted(key)}, so they go without it."
    has_balancers = any(not balancer.existing for balancer in (spec.balancers or {}).values())
    if spec.firewall is False or (spec.firewall and spec.firewall.existing):
        if has_balancers:
            yield "Your security group has to let the balancers reach the nodes' target ports."
        if wiring_of(spec).cloud_controller:
            yield f"For services, aws-ccm needs your security group to have the tag {names.controllers_tag(spec.name)}."
