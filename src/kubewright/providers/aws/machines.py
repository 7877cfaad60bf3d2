"""Each node's instance, with its key pair and its elastic address."""

import base64
import gzip
from collections.abc import Iterator, Mapping, Sequence

from kubewright.errors import InputError
from kubewright.hosts.cloud_init import first_boot
from kubewright.providers.aws import names
from kubewright.providers.aws.account import tags_of
from kubewright.providers.aws.inventory import shape_of
from kubewright.providers.aws.network import Network
from kubewright.providers.aws.wishes import Wishes, machine_part
from kubewright.providers.base import SLOT_LABEL, key_material, key_step
from kubewright.spec.addons import surroundings_of
from kubewright.spec.aws_checks import has_public_ipv4
from kubewright.spec.aws_images import DEFAULT_IMAGE
from kubewright.spec.machine_keys import Disk
from kubewright.spec.model import Ssh
from kubewright.spec.nodes import Node, mesh_of, plugin_of
from kubewright.spec.problems import dotted
from kubewright.tofu.config import Block, Part

_MOST_USER_DATA = 16384
# OpenTofu would stop or replace the machine for these. The planner replaces it, in its turn, or leaves it.
_AT_CREATION = (
    *(
        "ami",
        "instance_type",
        "subnet_id",
        "private_ip",
        "associate_public_ip_address",
        "key_name",
        "root_block_device",
    ),
    *("ipv6_address_count", "instance_market_options", "volume_tags"),
    *("user_data", "user_data_base64", "user_data_replace_on_change"),
)


def _packed(node: Node, public_keys: Sequence[str]) -> str:
    data = gzip.compress(first_boot(node, public_keys).encode(), mtime=0)
    if len(data) > _MOST_USER_DATA:
        what = f"{dotted(node.path)}.cloud_init packs into {len(data)} bytes, and AWS takes {_MOST_USER_DATA}."
        raise InputError(what, fix="Shorten it, or use os.before_install.")
    return base64.b64encode(data).decode()


def _key_pair(wishes: Wishes, public_key: str, ssh: Ssh) -> Block | None:
    """EC2 takes no ECDSA key. cloud-init gets the key either way."""
    settings = wishes.settings.key_pair
    short = names.short(key_material(public_key))
    if settings is False or (settings and settings.existing) or public_key.startswith(("ecdsa-", "sk-")):
        return None
    part = Part(*key_step(ssh, short), (*wishes.path, "key_pair"))
    arguments = {"key_name": wishes.name(short, 255), "public_key": public_key.strip()}
    return wishes.tagged("aws_key_pair", f"key-{short}", arguments, part, keeps=("public_key",))


def machines(
    wishes: Wishes,
    network: Network,
    groups: Mapping[str, Sequence[str | None]],
    profiles: Mapping[str, Sequence[Block]],
) -> Iterator[Block]:
    # The disk driver's controller is a pod with a network of its own, on the control planes.
    has_driver = "aws-csi" in surroundings_of(wishes.spec).addons
    # The other plugins may route pods' packets as they are.
    is_tunnelled = plugin_of(wishes.spec) == "flannel" or mesh_of(wishes.spec) is not None
    for name, node in wishes.nodes.items():
        server = node.server
        site = wishes.record.nodes[name].site
        part = machine_part(node)
        disk = server.disk or Disk()
        public_key = wishes.holdings.public_keys[node.pool]
        present = wishes.holdings.machines.get(name)
        brought = wishes.spec.pools[node.pool].instance_profile
        image = (
            present.item
            if present
            else wishes.holdings.region.images[server.image or DEFAULT_IMAGE, server.machine or ""]
        )
        shape = " ".join(f"{key}={value}" for key, value in shape_of(wishes.spec, node).items())
        tags = {
            names.controllers_tag(wishes.record.name): "owned",
            names.SHAPE_TAG: tags_of(present.item).get(names.SHAPE_TAG, shape) if present else shape,
        } | ({SLOT_LABEL: site["slot"]} if "slot" in site else {})
        if pair := _key_pair(wishes, public_key, node.ssh):
            yield pair
        profile = profiles[node.pool]
        more_groups = (wishes.holdings.region.security_groups[given] for given in server.security_groups or ())
        arguments = {
            "ami": image["ImageId"],
            "instance_type": server.machine,
            "subnet_id": present.item["SubnetId"] if present else network.subnets[site["location"]],
            "private_ip": server.private_ip,
            "associate_public_ip_address": has_public_ipv4(wishes.spec, wishes.settings, server),
            "ipv6_address_count": None if wishes.stack == "ipv4" else 1,
            "vpc_security_group_ids": list(dict.fromkeys((*groups[node.pool], *more_groups))),
            "source_dest_check": is_tunnelled,
            "key_name": pair["key_name"]
            if pair
            else (wishes.settings.key_pair or None) and wishes.settings.key_pair.existing,
            "iam_instance_profile": profile[-1]["name"] if profile else brought.existing if brought else None,
            "user_data_base64": _packed(node, [public_key, *wishes.holdings.region.public_keys]),
            "metadata_options": {
                "http_endpoint": "enabled",
                "http_tokens": "required",
                "http_put_response_hop_limit": 2 if node.is_control_plane and has_driver else 1,
                "http_protocol_ipv6": "enabled" if wishes.stack == "ipv6" else None,
            },
            "root_block_device": {
                "encrypted": True,
                "kms_key_id": disk.key,
                "volume_size": disk.size,
                "volume_type": disk.ebs_type,
                "iops": disk.iops,
                "throughput": disk.throughput,
            },
            "volume_tags": wishes.tags(names.block_name(name), name),
            "instance_market_options": {"market_type": "spot"} if server.spot else None,
            "tags": tags,
            **(server.extra or {}),
        }
        keeps = (*_AT_CREATION, *sorted(server.extra or ()))
        after = (*network.way_out, *(x.address for x in profile))
        yield (instance := wishes.tagged("aws_instance", name, arguments, part, keeps=keeps, after=after))
        if slot := site.get("slot"):
            own = Part(f"address:{slot}", f"the elastic address {slot}", (*node.path, "floating_ip"))
            yield (address := wishes.tagged("aws_eip", slot, {"domain": "vpc"}, own))
            link = {"instance_id": instance["id"], "allocation_id": address["id"], "allow_reassociation": False}
            yield Block("aws_eip_association", instance.name, link, part, keeps=("allow_reassociation",))
