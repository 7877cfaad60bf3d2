"""What was found, in the planner's terms: addresses, and what no longer fits the file."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from kubewright.digests import digest_of
from kubewright.providers.aws import names
from kubewright.providers.aws.account import Json, ipv6_of, tags_of
from kubewright.providers.aws.region import ARCHITECTURES, Region
from kubewright.providers.base import SLOT_LABEL, Inventory, Resource
from kubewright.spec.aws_checks import has_public_ipv4
from kubewright.spec.aws_images import DEFAULT_IMAGE
from kubewright.spec.machine_keys import Disk
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import Node, provider_of, stem_of, templates
from kubewright.tofu.engine import Preview
from kubewright.tofu.state import Found


@dataclass(frozen=True)
class Holdings:
    cluster: str
    region: Region
    found: dict[str, Found]  # By address.
    preview: Preview | None = None
    public_keys: dict[str, str] = field(default_factory=dict)  # By pool, as the preview had them.
    strays: tuple[Any, ...] = ()  # What controllers made. Only a removal looks for it.
    scope: str = ""  # In a mesh, the provider's key.

    def site(self, zone: str) -> dict[str, str]:
        return {"location": zone} | ({"region": zone[:-1], "zone": zone} if self.scope else {})

    @cached_property
    def machines(self) -> dict[str, Found]:
        return {item.node or item.name: item for item in self.found.values() if item.type == "aws_instance"}


def shape_of(spec: ClusterSpec, node: Node) -> dict[str, str]:
    """What only a new machine can change, and AWS does not tell as the file has it. A tag keeps it."""
    server = node.server
    settings = {
        "image": server.image or DEFAULT_IMAGE,
        "disk": (disk := server.disk or Disk())
        .model_copy(update={"type": disk.ebs_type})
        .model_dump(exclude_none=True),
        "spot": bool(server.spot),
        "public_ipv4": has_public_ipv4(spec, provider_of(spec), server),
        "floating_ip": bool(server.floating_ip),
        "instance_profile": spec.pools[node.pool].instance_profile is False,
        "extra": server.extra or {},
    }
    return {key: digest_of(value)[:6] for key, value in settings.items()}


def inventory_of(holdings: Holdings, spec: ClusterSpec | None) -> Inventory:
    wanted = templates(spec) if spec else {}
    resources = []
    for item in holdings.found.values():
        described: dict[str, Any] = {"kind": item.type, "name": item.address}
        if item.type == "aws_instance":
            name = item.node or item.name
            described = {"kind": "machine", "name": name, "node": name, **_state(holdings, spec, item)}
            if spec and (node := wanted.get(stem_of(name))):
                described["outdated"] = next(_differences(spec, item.item, node), "")
        elif item.type == "aws_lb":
            name = f"{holdings.cluster}-{item.name.removeprefix('_')}"
            learnt = {"address": item.item["DNSName"].lower()}
            described = {"kind": "balancer", "name": name, "learnt": learnt}
        resources.append(Resource(cluster_id=item.cluster_id, **described))
    architectures = frozenset(ARCHITECTURES[name] for name in holdings.region.architectures.values())
    return Inventory(resources=tuple(resources), architectures=architectures, details=holdings)


def site_of(holdings: Holdings, instance: Json) -> dict[str, str]:
    slot = tags_of(instance).get(SLOT_LABEL)
    return holdings.site(instance["Placement"]["AvailabilityZone"]) | ({"slot": slot} if slot else {})


def is_off(machine: Found) -> bool:
    return machine.item["State"]["Name"] in ("stopping", "stopped")


def _state(holdings: Holdings, spec: ClusterSpec | None, machine: Found) -> dict[str, Any]:
    instance = machine.item
    site = site_of(holdings, machine.item)
    # Its address is about to change, and a connection to the present one would hang.
    if is_off(machine) or ("slot" in site and f"aws_eip_association.{machine.name}" not in holdings.found):
        return {"running": False}
    elastic = holdings.found.get(f"aws_eip.{site.get('slot')}")
    public = elastic.item["PublicIp"] if elastic else instance.get("PublicIpAddress")
    private = instance["PrivateIpAddress"]
    ipv6 = ipv6_of(instance)
    node = templates(spec).get(stem_of(machine.node or "")) if spec else None
    address = public or (ipv6 if ipv6 and not (node and node.ssh.bastion) else private)
    inner = tuple(ipv6 if ":" in text else private for text in (spec.network.pods if spec else ("",)))
    learnt = {
        "address": address,
        "api_host": address,
        "node_addresses": inner,
        "public_addresses": tuple(filter(None, (public, ipv6))),
        "site": site,
        "provider_id": f"aws:///{site['location']}/{machine.id}",
    }
    return {"running": all(inner), "learnt": learnt if all(inner) else {}}


def _differences(spec: ClusterSpec, instance: Json, node: Node) -> Iterator[str]:
    """A newer image of the same name is none of them, nor is other user data."""
    server, zone = node.server, instance["Placement"]["AvailabilityZone"]
    if instance["InstanceType"] != server.machine:
        yield f"its machine changes from {instance['InstanceType']} to {server.machine}"
    if server.location and zone not in server.location:
        yield f"its pool is no longer in {zone}"
    if server.private_ip not in (None, instance.get("PrivateIpAddress")):
        yield f"its private_ip changes to {server.private_ip}"
    had = dict(pair.partition("=")[::2] for pair in tags_of(instance).get(names.SHAPE_TAG, "").split())
    yield from (f"its {key} changes" for key, value in shape_of(spec, node).items() if had.get(key, value) != value)
