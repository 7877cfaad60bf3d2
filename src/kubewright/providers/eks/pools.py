"""Each pool's node group and launch template."""

from collections.abc import Sequence

from kubewright.digests import digest_of
from kubewright.providers.aws.account import Json
from kubewright.providers.base import POOL_LABEL
from kubewright.providers.eks.draft import CLUSTER, CLUSTER_NAME, Draft
from kubewright.providers.eks.roles import Role
from kubewright.providers.managed import TAINT_EFFECTS, pool_part
from kubewright.spec.cloud_values import machine_types
from kubewright.spec.machine_keys import Disk
from kubewright.spec.managed.eks_images import ami_types_of
from kubewright.spec.managed.eks_keys import EksPool
from kubewright.spec.model import Pool
from kubewright.spec.nodes import largest_size_of, size_of
from kubewright.spec.values import split_taint
from kubewright.tofu.config import Block, Expression

_LONGEST_NAME = 63


def group_name(name: str, pool: Pool, subnets: Sequence[str]) -> str:
    """What is unset or at its default does not count, so that a key of a later release replaces nothing."""
    own = pool.eks or EksPool()
    disk = pool.disk or Disk()
    fixed = {
        "pool": name,
        "machine": sorted(machine_types(pool.machine)),
        "subnets": sorted(subnets),
        "image": pool.image != "al2023" and pool.image,
        "spot": pool.spot,
        "disk": disk.model_dump(exclude_defaults=True, exclude={"type"} if disk.ebs_type == "gp3" else None),
        "extra": pool.extra,
        "role": own.role,
        "security_groups": sorted(own.security_groups),
        "metadata": own.metadata.model_dump(exclude_defaults=True),
        "template": own.template,
    }
    digest = digest_of({key: value for key, value in fixed.items() if value})[:6]
    return f"{name[: _LONGEST_NAME - len(digest) - 1]}-{digest}"


def node_group(
    draft: Draft, name: str, subnets: Sequence[str], role: Role, after: Sequence[str]
) -> tuple[Block, Block]:
    """And its template, which comes first."""
    pool, wishes = draft.spec.pools[name], draft.wishes
    own = pool.eks or EksPool()
    group = group_name(name, pool, subnets)
    template = _template(draft, name, group)
    sizes = _sizes(draft, name, group)
    arguments = {
        "cluster_name": CLUSTER_NAME,
        "node_group_name": group,
        "version": wishes.version,
        "release_version": own.release,
        "node_role_arn": own.role or role.arn,
        "subnet_ids": sorted(subnets),
        "instance_types": machine_types(pool.machine),
        "ami_type": min(ami_types_of(pool)),
        "capacity_type": "SPOT" if pool.spot else "ON_DEMAND",
        "launch_template": {"id": template["id"], "version": template["latest_version"]},
        "scaling_config": sizes,
        "update_config": {"max_unavailable": pool.max_unavailable},
        "labels": wishes.node_labels(name),
        "taint": [
            {"key": key, "value": value or None, "effect": TAINT_EFFECTS[effect]}
            for key, value, effect in map(split_taint, sorted(pool.taints))
        ],
        "tags": own.tags | {POOL_LABEL: name},
        **(pool.extra or {}),
    }
    keeps = ["instance_types", "ami_type", *["version"] * (name not in wishes.upgrades_pools)]
    present = _present_sizes(draft, name).get(group)
    keeps += ["scaling_config[0].desired_size"] * bool(pool.autoscale and present in (None, sizes["desired_size"]))
    needs = (*after, *(() if own.role else role.addresses))
    return template, draft.tagged(
        "aws_eks_node_group", group, arguments, template.part, keeps=tuple(keeps), after=needs
    )


def _present_sizes(draft: Draft, name: str) -> dict[str, int]:
    groups = (draft.found[group.address].item for group in draft.wishes.sight.groups if group.pool == name)
    return {group["nodegroupName"]: group["scalingConfig"]["desiredSize"] for group in groups}


def _sizes(draft: Draft, name: str, group: str) -> Json:
    """The autoscaler's choice stands within the limits, and a successor starts with it."""
    pool = draft.spec.pools[name]
    present = _present_sizes(draft, name)
    least = size_of(pool)
    most = largest_size_of(pool)
    size = present.get(group, max(present.values(), default=(pool.eks and pool.eks.initial_count) or 0))
    return {"min_size": least, "max_size": max(most, 1), "desired_size": min(max(size, least), most)}


def _template(draft: Draft, name: str, group: str) -> Block:
    pool = draft.spec.pools[name]
    own = pool.eks or EksPool()
    disk = pool.disk or Disk()
    tags = draft.tags | own.tags | {POOL_LABEL: name, "Name": f"{draft.wishes.site.name}-{name}"}
    volume = {"volume_size": disk.size, "volume_type": disk.ebs_type, "iops": disk.iops, "throughput": disk.throughput}
    safety = {"encrypted": True, "kms_key_id": disk.key, "delete_on_termination": True}
    # Bottlerocket has a small disk for itself, and another for the containers.
    if min(ami_types_of(pool)).startswith("BOTTLEROCKET"):
        devices = {"/dev/xvda": {"volume_type": "gp3"} | safety, "/dev/xvdb": volume | safety}
    else:
        devices = {"/dev/xvda": volume | safety}
    # EKS adds its own group only to a template that has none.
    groups = [Expression(f"{CLUSTER}.vpc_config[0].cluster_security_group_id"), *own.security_groups]
    arguments = {
        "name": draft.unique(group, 125),
        "block_device_mappings": [{"device_name": device, "ebs": ebs} for device, ebs in devices.items()],
        "metadata_options": {
            "http_endpoint": "enabled",
            "http_tokens": own.metadata.tokens,
            "http_put_response_hop_limit": own.metadata.hops,
            "http_protocol_ipv6": "enabled" if own.metadata.ipv6 else None,
        },
        "vpc_security_group_ids": groups if own.security_groups else None,
        "tag_specifications": [{"resource_type": x, "tags": tags} for x in ("instance", "volume", "network-interface")],
        **(own.template or {}),
    }
    return draft.tagged("aws_launch_template", group, arguments, pool_part(name))
