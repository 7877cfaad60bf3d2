"""What was found, in the planner's terms."""

import base64
from collections.abc import Iterator, Sequence
from typing import Any

from kubewright.providers.aws import names
from kubewright.providers.aws.account import Json
from kubewright.providers.aws.finding import of_type
from kubewright.providers.base import POOL_LABEL
from kubewright.providers.eks import domain
from kubewright.providers.eks.offer import Offer
from kubewright.providers.managed import ControlPlane, Group, Sight
from kubewright.tofu.state import Found

_AT_WORK = ("CREATING", "PENDING", "UPDATING", "DELETING")
_NOUNS = {
    "aws_eks_cluster": "the control plane",
    "aws_eks_node_group": "the pool {}",
    "aws_eks_addon": "the add-on {}",
    "aws_nat_gateway": "the NAT gateway in {}",
}
# By their names for `output`: the address, and the key in AWS's description.
_IDS = {
    "cluster-arn": ("aws_eks_cluster.main", "arn"),
    "oidc-provider-arn": ("aws_iam_openid_connect_provider.main", "Arn"),
    "node-role-arn": ("aws_iam_role.nodes", "Arn"),
    "secrets-key-arn": ("aws_kms_key.secrets", "Arn"),
}


def sight_of(plane: Json | None, found: Sequence[Found], offer: Offer) -> Sight:
    addresses = domain.ingress_addresses(found)
    return Sight(
        account=offer.region.account,
        control_plane=_control_plane(plane, found) if plane else None,
        groups=tuple(map(_group, of_type(found, "aws_eks_node_group"))),
        found=tuple(found),
        unsettled=next(_unsettled(found), ""),
        ingress=domain.service_address(addresses),
        outputs={key: value for key, value in _outputs(plane, found, addresses).items() if value},
        details=offer,
    )


def _failure(item: Json) -> str:
    if item["status"] in ("ACTIVE", *_AT_WORK):
        return ""
    return " ".join(issue["message"] for issue in item.get("health", {}).get("issues", ())) or str(item["status"])


def _control_plane(plane: Json, found: Sequence[Found]) -> ControlPlane:
    return ControlPlane(
        cluster_id=next((item.cluster_id for item in of_type(found, "aws_eks_cluster")), ""),
        version=plane["version"],
        endpoint=plane.get("endpoint", ""),
        authority=base64.b64decode(plane.get("certificateAuthority", {}).get("data", "")).decode(),
        failure=_failure(plane),
    )


def _group(found: Found) -> Group:
    name, item = found.item["nodegroupName"], found.item
    pool = item["tags"].get(POOL_LABEL, name.rpartition("-")[0])
    return Group(name=name, pool=pool, address=found.address, version=item["version"], failure=_failure(item))


def _unsettled(found: Sequence[Found]) -> Iterator[str]:
    for item in (item for item in found if item.type in _NOUNS):
        if (item.item.get("status") or item.item["State"]).upper() in _AT_WORK:
            yield _NOUNS[item.type].format(item.name.removeprefix("_"))


def _outputs(plane: Json | None, found: Sequence[Found], addresses: Sequence[Found]) -> dict[str, Any]:
    items = {x.address: x.item for x in found}
    network = (plane or {}).get("resourcesVpcConfig", {})
    zone = next((item.item for item in of_type(found, "aws_route53_zone")), None)
    gateways = (item.item for item in of_type(found, "aws_nat_gateway"))
    return {name: items[address][key] for name, (address, key) in _IDS.items() if address in items} | {
        "vpc-id": network.get("vpcId"),
        "security-group-id": network.get("clusterSecurityGroupId"),
        "subnet-ids": sorted(item.id for item in of_type(found, "aws_subnet")),
        "oidc-issuer": (plane or {}).get("identity", {}).get("oidc", {}).get("issuer"),
        "nat-addresses": sorted(
            x["PublicIp"] for item in gateways for x in item["NatGatewayAddresses"] if "PublicIp" in x
        ),
        "domain": zone and names.record_name(zone),
        "name-servers": zone and zone["NameServers"],
        "ingress-address": [address.item["PublicIp"] for address in addresses],
    }
