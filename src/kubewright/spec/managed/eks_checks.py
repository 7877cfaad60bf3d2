"""Mistakes in a file for EKS."""

import re
from collections import Counter
from collections.abc import Iterator

from kubewright.spec import aws_checks
from kubewright.spec.aws_checks import COMMON_ARGUMENTS, disk_faults, is_plain, login_faults, network_of, tag_faults
from kubewright.spec.cloud_values import machine_types
from kubewright.spec.extra import extra_faults
from kubewright.spec.machine_keys import Disk
from kubewright.spec.managed.eks_images import AMI_TYPES, SYSTEMS, ami_types_of, processor_of
from kubewright.spec.managed.eks_keys import Access, Eks, EksAddon, EksPool
from kubewright.spec.managed.eks_network import network_faults
from kubewright.spec.managed.eks_ranges import range_faults
from kubewright.spec.managed.naming import kubestack_labels
from kubewright.spec.model import ClusterSpec, Pool
from kubewright.spec.nodes import largest_size_of, provider_of, size_of, takes_system_pods
from kubewright.spec.problems import Doubts, Fault, KeyPath, listed, quoted, suggest
from kubewright.spec.values import split_taint

# By section: what it acts on beside the keys that all three take.
TAKES: dict[str, tuple[str, ...]] = {
    "Provider": ("profile", "access_key", "secret_key", "account"),
    "ProviderNetwork": ("subnets", "name", "extra"),
    "Pool": ("subnet", "public_ipv4"),
    "Disk": ("iops", "throughput", "key"),
}
# The resources that take `extra`, and what it may not set.
OWN_ARGUMENTS: dict[str, tuple[str, ...]] = {
    "aws_vpc": (*aws_checks.OWN_ARGUMENTS["aws_vpc"], "enable_dns_support"),
    "aws_eks_cluster": (
        *(*COMMON_ARGUMENTS, "name", "role_arn", "version", "vpc_config", "access_config", "encryption_config"),
        *("enabled_cluster_log_types", "kubernetes_network_config", "bootstrap_self_managed_addons"),
        "deletion_protection",
    ),
    "aws_eks_node_group": (
        *(*COMMON_ARGUMENTS, "cluster_name", "node_group_name", "node_group_name_prefix", "node_role_arn"),
        *("subnet_ids", "instance_types", "ami_type", "capacity_type", "disk_size", "remote_access", "labels"),
        *("taint", "launch_template", "scaling_config", "update_config", "version", "release_version"),
    ),
    "aws_launch_template": (
        *(*COMMON_ARGUMENTS, "name", "name_prefix", "image_id", "instance_type", "instance_requirements"),
        *("block_device_mappings", "metadata_options", "tag_specifications", "iam_instance_profile"),
        *("instance_market_options", "vpc_security_group_ids", "security_group_names"),
    ),
}
NETWORK_ADDONS, IDENTITY_AGENT, DISK_DRIVER = ("vpc-cni", "kube-proxy"), "eks-pod-identity-agent", "aws-ebs-csi-driver"
# The service accounts in kube-system that get a role unasked.
DISK_ACCOUNT, AUTOSCALER_ACCOUNT = "ebs-csi-controller-sa", "cluster-autoscaler"
_MOST_TYPES = 20
_OWN = ("kubernetes", "eks")


def is_admin(access: Access) -> bool:
    return access.policy == "cluster-admin" and not access.namespaces


def is_autoscaled(spec: ClusterSpec) -> bool:
    return any(pool.autoscale for pool in spec.pools.values())


def addons_of(spec: ClusterSpec) -> dict[str, EksAddon]:
    usual = dict.fromkeys((*NETWORK_ADDONS, "coredns", IDENTITY_AGENT, DISK_DRIVER), EksAddon())
    return {name: addon for name, addon in sorted((usual | (spec.kubernetes.eks or Eks()).addons).items()) if addon}


def faults(spec: ClusterSpec, doubts: Doubts, provider: str) -> Iterator[Fault]:
    settings = spec.providers[provider]
    path = ("providers", provider)
    eks = spec.kubernetes.eks or Eks()
    yield from login_faults(path, settings, doubts)
    if not re.fullmatch(r"[a-z]+(-[a-z]+)+-\d+[a-z]?", settings.region or ""):
        yield Fault((*path, "region"), "This is not a region of AWS's.", "Write one like eu-west-1.")
    yield from _tags((*path, "labels"), settings.labels or {})
    if spec.kubernetes.version.count(".") > 1:
        fix = f"Write {'.'.join(spec.kubernetes.version.split('.')[:2])}."
        yield Fault(("kubernetes", "version"), "EKS chooses the patch release itself.", fix)
    if not (doubts.about(*path, "network", "*") or doubts.about("network", "*") or doubts.about(*_OWN, "*")):
        yield from list(network_faults(spec, path, settings)) or range_faults(spec, settings)
    yield from _extra((*path, "network", "extra"), network_of(settings).extra, "aws_vpc")
    yield from _extra((*_OWN, "extra"), eks.extra, "aws_eks_cluster")
    yield from _access(eks, doubts)
    yield from _identities(spec, eks, doubts)
    yield from _addons(spec, eks)
    for name, pool in spec.pools.items():
        if any("." not in machine for machine in machine_types(pool.machine)):
            yield Fault(("pools", name, "machine"), "This is not a type of AWS's.", "Write one like m7i.large.")
        yield from _pool(("pools", name), pool, spec)
        yield from _machines(("pools", name), pool, spec.kubernetes.version)
    if not (doubts.about("pools", "*") or any(doubts.about("pools", name, "*") for name in spec.pools)):
        yield from _room_for_addons(spec)


def _extra(path: KeyPath, extra: dict[str, object] | None, resource: str) -> Iterator[Fault]:
    return extra_faults(path, extra, resource, OWN_ARGUMENTS[resource]) if extra else iter(())


def _tags(path: KeyPath, tags: dict[str, str]) -> Iterator[Fault]:
    yield from tag_faults(path, tags)
    for key, value in tags.items():
        if (key + value).isprintable() and not is_plain(key + value):
            yield Fault((*path, key), "EKS refuses a character of this tag.", "Use letters, digits and _ . : / = + - @")
        elif key.startswith("eks:"):
            yield Fault((*path, key), "EKS sets this tag.", "Choose another key.", in_key=True)


def _access(eks: Eks, doubts: Doubts) -> Iterator[Fault]:
    principals = Counter(access.principal for access in eks.access.values())
    for name, access in eks.access.items():
        if doubts.about(*(path := (*_OWN, "access", name)), "*"):
            continue
        if principals[access.principal] > 1:
            yield Fault((*path, "principal"), "Another entry has this principal.", "Keep one of them.")
        if not (access.policy or access.groups):
            yield Fault(path, "This allows nothing.", "Add policy, like view, or groups.")
        elif access.namespaces and not access.policy:
            yield Fault((*path, "namespaces"), "These limit a policy.", "Add policy, or remove them.")
        if any(group.startswith("system:") for group in access.groups or ()):
            fix = "For system:masters, write policy: cluster-admin."
            yield Fault((*path, "groups"), "EKS refuses groups that begin with system:", fix)
        if (access.username or "").startswith(("system:", "eks:", "aws:", "amazon:", "iam:")):
            yield Fault((*path, "username"), "EKS keeps this prefix for itself.", "Choose another name.")
    is_known = not any(path[:3] == (*_OWN, "access") for path in doubts.paths)
    if is_known and not (eks.creator_is_admin or any(map(is_admin, eks.access.values()))):
        fix = "Give an entry of access policy: cluster-admin, with no namespaces."
        yield Fault((*_OWN, "creator_is_admin"), "This leaves the cluster no administrator.", fix)


def _identities(spec: ClusterSpec, eks: Eks, doubts: Doubts) -> Iterator[Fault]:
    own = [DISK_ACCOUNT] * (DISK_DRIVER in addons_of(spec)) + [AUTOSCALER_ACCOUNT] * is_autoscaled(spec)
    taken = {("kube-system", account) for account in own}
    for name, identity in sorted(eks.pod_identities.items()):
        if doubts.about(*(path := (*_OWN, "pod_identities", name)), "*"):
            continue
        if bool(identity.policies) == bool(identity.role):
            yield Fault(path, "This takes either policies or role.", "Give one of the two.")
        if (account := (identity.namespace, identity.service_account or name)) in taken:
            yield Fault(path, f"{'/'.join(account)} has a role already.", "Remove this.")
        taken.add(account)
    if taken and eks.addons.get(IDENTITY_AGENT) is False:
        message = f"Without it, {'/'.join(min(taken))} cannot use its role."
        yield Fault((*_OWN, "addons", IDENTITY_AGENT), message, "Leave it on.")
    if eks.node_policies and all(pool.eks and pool.eks.role for pool in spec.pools.values()):
        yield Fault((*_OWN, "node_policies"), "Each pool has a role of yours, which is never changed.", "Remove it.")


def _addons(spec: ClusterSpec, eks: Eks) -> Iterator[Fault]:
    for name, addon in eks.addons.items():
        path = (*_OWN, "addons", name)
        if addon is None:
            yield Fault(path, "This says nothing.", "Write {} to have it, or false.")
        elif addon is False and name in (*NETWORK_ADDONS, "coredns"):
            yield Fault(path, "The cluster does not work without it.", "Leave it on.")
        elif addon and dict(spec.addons or ()).get(name):
            yield Fault(path, f"addons.{name} installs it too.", "Keep one of the two.")
    if eks.secrets_key and eks.secrets_key.existing and ":key/" not in eks.secrets_key.existing:
        yield Fault((*_OWN, "secrets_key", "existing"), "This must name the key itself.", "Give its ARN, with key/.")


def _pool(path: KeyPath, pool: Pool, spec: ClusterSpec) -> Iterator[Fault]:
    own = pool.eks or EksPool()
    shared = provider_of(spec).labels or {}
    yield from disk_faults((*path, "disk"), pool.disk or Disk())
    yield from _extra((*path, "extra"), pool.extra, "aws_eks_node_group")
    yield from _extra((*path, "eks", "template"), own.template, "aws_launch_template")
    yield from _tags((*path, "eks", "tags"), own.tags)
    if len(own.tags) <= aws_checks.MOST_TAGS < len(shared | own.tags) and len(shared) <= aws_checks.MOST_TAGS:
        yield Fault(
            (*path, "eks", "tags"), f"With the provider's, there is room for {aws_checks.MOST_TAGS}.", "Remove some."
        )
    for key, value in (kubestack_labels(spec) | pool.labels).items():
        if key.startswith("eks.amazonaws.com/") or len(key) > 63 or not value:
            where = (*path, "labels", key) if key in pool.labels else ("kubestack",)
            message = "EKS takes a label with a value, and a key of up to 63 characters outside eks.amazonaws.com/."
            yield Fault(where, message, "Change it.")
    if any(len(split_taint(taint)[0]) > 63 for taint in pool.taints):
        yield Fault((*path, "taints"), "EKS takes a key of up to 63 characters.", "Shorten it.")
    for where, number, most in (
        (("max_unavailable",), pool.max_unavailable, 100),
        (("eks", "metadata", "hops"), own.metadata.hops, 64),
    ):
        if number > most:
            yield Fault((*path, *where), f"EKS takes up to {most}.", "Lower it.")
    if (first := own.initial_count) is not None and not (
        pool.autoscale and size_of(pool) <= first <= pool.autoscale.max
    ):
        yield Fault((*path, "eks", "initial_count"), "This must lie within autoscale.", "Correct it, or remove it.")
    if pool.count == 0 and is_autoscaled(spec):
        message = "EKS leaves an empty pool room for one node, and the autoscaler would use it."
        yield Fault((*path, "count"), message, "Remove the pool, or write autoscale: {max: 1}.")


def _machines(path: KeyPath, pool: Pool, version: str) -> Iterator[Fault]:
    machines = machine_types(pool.machine)
    images = ami_types_of(pool)
    release = pool.eks and pool.eks.release
    if pool.image and pool.image not in (*SYSTEMS, *AMI_TYPES):
        yield Fault(
            (*path, "image"), f"EKS has no image {quoted(pool.image)}.", suggest(pool.image, SYSTEMS + AMI_TYPES)
        )
    elif len(machines) > _MOST_TYPES:
        yield Fault((*path, "machine"), f"EKS takes up to {_MOST_TYPES} types.", "Remove some.")
    elif len(images) > 1:
        message = f"A pool has one image, and these need {listed(sorted(images))}."
        yield Fault((*path, "machine"), message, "Put them in different pools.")
    elif misfits := [machine for machine in machines if processor_of(machine) not in min(images)]:
        yield Fault((*path, "image"), f"{misfits[0]} needs one for {processor_of(misfits[0])}.", "Remove it.")
    elif release and any(x.startswith("AL2023") for x in images) and release.split(".")[:2] != version.split(".")[:2]:
        yield Fault(
            (*path, "eks", "release"), f"This is no release for Kubernetes {version}.", "Move it, or remove it."
        )


def _room_for_addons(spec: ClusterSpec) -> Iterator[Fault]:
    """EKS would wait twenty minutes for CoreDNS, and the autoscaler cannot make the node that it is to run on."""
    pools = spec.pools.values()
    if any(map(largest_size_of, pools)) and not any(size_of(pool) and takes_system_pods(pool) for pool in pools):
        fix = "Keep one node or more in a pool with no taint but CriticalAddonsOnly."
        yield Fault(("pools",), "No node is sure to take CoreDNS and the other add-ons.", fix)
