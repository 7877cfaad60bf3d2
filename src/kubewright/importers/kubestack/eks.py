"""`aws/cluster` and its pools."""

import re

from kubewright.importers.kubestack import reading
from kubewright.importers.kubestack.eks_access import access_of
from kubewright.importers.kubestack.eks_subnets import Layout
from kubewright.importers.kubestack.workspace import Workspace
from kubewright.importers.ranges import free_range
from kubewright.importers.settings import Settings
from kubewright.importers.source import Document
from kubewright.spec.machine_ranges import PRIVATE_RANGES
from kubewright.spec.managed.eks_images import AMI_TYPES

_DEFAULT = "default_node_pool."


def document(space: Workspace) -> Document:
    old = space.old
    zones = reading.words(old, "cluster_availability_zones")
    whole = old.text("cluster_vpc_cidr", "10.0.0.0/16")
    others = list(space.pools())
    layout = Layout(space, whole, zones or [], [pool for _, pool in others])
    pools = {"default": _default_pool(old) | layout.of_pool(None, None)}
    for module, pool in others:
        name = reading.name_of(pool.text("name", module.label.rpartition("node_pool_")[2]), pools)
        location = reading.words(pool, "availability_zones") or None
        if location and not pool.has("vpc_subnet_newbits"):  # It takes the default pool's subnets, where there are any.
            location = [zone for zone in location if zone in (zones or ())] or location
        own = {"location": None if {*(location or ())} == {*(zones or ())} else location}
        own |= {"taints": reading.taints(pool, "taints")}
        pools[name] = _pool(pool, "", "disk_size", "tags") | own | layout.of_pool(pool, location)
    for made in pools.values():
        made["eks"]["subnet_ranges"] = made.pop("subnet_ranges", None)
    _remark(space)
    has_records = any(part.kind.endswith("elb-dns") for part in space.parts)
    return {
        "kubernetes": {
            "distribution": "eks",
            "version": reading.version(old, "cluster_version", parts=2),
            "eks": {"zones": zones or None, "subnet_ranges": layout.of_control_plane()} | _settings(space),
        },
        "providers": {"cloud": _provider(space, zones or []) | {"network": {"range": whole}}},
        "network": {"services": old.text("cluster_service_cidr") or _services(whole, pools)},
        "api": {"allow": _allowed(space)},
        "pools": pools,
        "domain": reading.domain(old, ingress=has_records),
        "addons": {"cluster-autoscaler": False},
    }


def _provider(space: Workspace, zones: list[str]) -> Document:
    given = space.provider("aws", "region", "profile", "access_key", "secret_key", "allowed_account_ids")
    of_zones = re.fullmatch(r"(.+\d)[a-z]", zones[0]) if zones else None
    accounts = given.get("allowed_account_ids") or []
    is_one = isinstance(accounts, list) and len(accounts) == 1 and isinstance(accounts[0], str | int)
    if accounts and not is_one:
        space.source.note("allowed_account_ids is left out, so no account is refused. Name one as account.")
    keys = {key: space.login(given, key) for key in ("access_key", "secret_key")}
    return {
        "type": "aws",
        "region": of_zones[1] if of_zones else space.known_text(given, "region"),
        "profile": None if any(keys.values()) else space.known_text(given, "profile"),
        "account": str(accounts[0]) if is_one else None,
        **keys,
    }


def _settings(space: Workspace) -> Document:
    old = space.old
    reading.only(old, "cluster_vpc_dns_hostnames", "true", "The VPC has DNS names, which the private endpoint needs.")
    reading.only(old, "cluster_vpc_dns_support", "true", "Nodes cannot join without the VPC's DNS.")
    if old.peek("cluster_aws_auth_map_accounts") == "":
        old.idle("It names no account.", "cluster_aws_auth_map_accounts")
    types = reading.words(old, "enabled_cluster_log_types")
    key = old.text("cluster_encryption_key_arn")
    return {
        "access": access_of(old),
        "oidc": not old.flag("disable_openid_connect_provider", False),
        "secrets_key": key and {"existing": key},
        "logs": types != [] and {"types": types, "days": 0},
    }


def _services(whole: str, pools: Document) -> str:
    """EKS's own choice."""
    usual = "172.20.0.0/16" if whole.startswith("10.") else "10.100.0.0/16"
    return free_range(usual, [whole, *(pool.get("subnet") for pool in pools.values())])


def _allowed(space: Workspace) -> list[str] | None:
    old, key = space.old, "cluster_endpoint_public_access"
    inner = list(PRIVATE_RANGES) if old.flag("cluster_endpoint_private_access", False) else []
    if (is_public := old.flag(key)) is None and old.peek(key) not in (None, ""):
        space.source.note(f"{old.place}.{key} cannot be read. The public endpoint is closed until you set api.allow.")
        return inner
    if is_public is False:
        old.idle("There is no public endpoint.", "cluster_public_access_cidrs")
        return inner
    outer = reading.allowed(space.source, old, "cluster_public_access_cidrs")
    if outer is None or old.peek("cluster_public_access_cidrs") == []:
        return ["0.0.0.0/0", *inner] if inner else None
    return [*outer, *inner]


def _default_pool(old: Settings) -> Document:
    machines = f"{_DEFAULT}instance_types"
    if old.has("cluster_instance_types"):
        machines = "cluster_instance_types"
        old.idle("cluster_instance_types stands in its place.", "cluster_instance_type")
    return _pool(old, _DEFAULT, "root_device_volume_size", "additional_node_tags", machines)


def _pool(old: Settings, at: str, disk: str, tags: str, machines: str = "instance_types") -> Document:
    types = reading.words(old, machines) or []
    first = old.number(f"{at}desired_capacity")
    least = old.number(f"{at}min_size", 1 if first is None else first)
    most = old.number(f"{at}max_size", max(least, first or 1))
    if first is not None and not least <= first <= most:
        old.unsupported(
            f"{at}desired_capacity", "It lies outside the pool's limits, so the pool starts at the nearest."
        )
    first = min(max(1 if first is None else first, least), most)
    if (image := old.text(f"{at}ami_type")) and image not in AMI_TYPES:
        old.unsupported(f"{at}ami_type", "The pool gets Amazon Linux 2023. Its image may also be bottlerocket.")
    return {
        "machine": types[0] if len(types) == 1 else types or None,
        "autoscale": {"min": least, "max": most},
        "image": image if image in AMI_TYPES else None,
        "disk": old.number(f"{at}{disk}", 20),
        "labels": old.pairs(f"{at}labels"),
        "eks": {
            "initial_count": None if first == least else first,
            "release": old.text(f"{at}ami_release_version"),
            "metadata": _metadata(old, f"{at}metadata_options."),
            "tags": reading.pairs(old, f"{at}{tags}"),
        },
    }


def _metadata(old: Settings, at: str) -> Document:
    reading.only(old, f"{at}http_endpoint", "enabled", "Nodes cannot join without the metadata service.")
    if old.peek(f"{at}instance_metadata_tags") == "disabled":
        old.idle("The metadata service shows no tags.", f"{at}instance_metadata_tags")
    return {
        "tokens": reading.choice(old, f"{at}http_tokens", reading.same("required", "optional")),
        "hops": old.number(f"{at}http_put_response_hop_limit"),
        "ipv6": reading.choice(old, f"{at}http_protocol_ipv6", reading.same("enabled", "disabled")) == "enabled",
    }


def _remark(space: Workspace) -> None:
    space.source.note(
        "On EKS, Kubestack runs no autoscaler, so the file turns kubewright's off and pools keep their first size. "
        "Remove `cluster-autoscaler: false` to have them scale."
    )
    if space.cluster.flat_release is not None:
        space.source.note(
            "EKS nodes move from Amazon Linux 2 to 2023, where pods cannot use the node's role. Give them "
            "kubernetes.eks.pod_identities, or set the pool's eks.metadata.hops to 2."
        )
