"""The names by which a resource is known in OpenTofu, and by which it is found again."""

import re

from kubewright.digests import digest

RESOURCE_TAG, SHAPE_TAG = "kubewright-resource", "kubewright-shape"
POLICY = "kubewright"
NO_REGION = "direct"  # In the mark of a record that `providers.dns` keeps.
DESTINATIONS = {"ipv4": ("destination_cidr_block", "0.0.0.0/0"), "ipv6": ("destination_ipv6_cidr_block", "::/0")}


def block_name(*words: object) -> str:
    name = re.sub(r"[^-\w]", "_", "-".join(str(word) for word in words if word))
    return "_" * name[0].isdigit() + name


def route_name(table: str, family: str) -> str:
    return family if table == "main" else block_name(table, family)


def short(text: str) -> str:
    return digest(text)[:6]


def unique(cluster: str, cluster_id: str, what: str, longest: int) -> str:
    """In the account, also beside an earlier cluster of this name."""
    name = re.sub("^(sg|internal)-", r"kw-\1-", f"{cluster}-{what}")  # AWS keeps those for itself.
    return f"{name[: longest - 7].rstrip('-')}-{short(f'{cluster_id} {what}')}"


def controllers_tag(cluster: str) -> str:
    """Kubernetes' controllers know the cluster's resources by it, and put it on those that they make."""
    return f"kubernetes.io/cluster/{cluster}"


def iam_path(region: str | None, cluster: str) -> str:
    """IAM spans all regions, and has no search by tag."""
    return f"/kubewright/{region}/{cluster}/"


def record_prefix(region: str | None, cluster: str) -> str:
    """A record takes no tags, but a weighted one has an identifier. A zone spans all regions."""
    return f"kubewright:{region}:{cluster}:"


def record_mark(region: str | None, cluster: str, cluster_id: str, node: str | None) -> str:
    """It has room for 128 characters, so a node's name goes without the cluster's. One that never had it gets a /."""
    ending = f"/{node}".removeprefix(f"/{cluster}-") if node else ""
    return f"{record_prefix(region, cluster)}{cluster_id}:{ending}"


def node_in_mark(cluster: str, ending: str) -> str:
    return ending[1:] if ending.startswith("/") else f"{cluster}-{ending}"


def record_name(item: dict[str, str]) -> str:
    return item["Name"].replace("\\052", "*").removesuffix(".")
