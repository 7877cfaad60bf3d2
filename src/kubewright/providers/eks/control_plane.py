"""The cluster itself, with its endpoint's firewall, its logs, its key and its OIDC provider."""

from collections.abc import Iterator

from kubewright.providers.aws import names
from kubewright.providers.eks import roles
from kubewright.providers.eks.draft import CLUSTER, Draft
from kubewright.providers.eks.network import Network
from kubewright.providers.eks.zones import present_zones
from kubewright.providers.managed import CONTROL_PLANE
from kubewright.spec.managed.eks_keys import Logs
from kubewright.spec.managed.eks_network import is_inner
from kubewright.tofu.config import Block, Expression

KEY = "aws_kms_key.secrets"
# EKS never tells these back.
_AT_CREATION = ("bootstrap_self_managed_addons", "access_config[0].bootstrap_cluster_creator_admin_permissions")


def log_group_name(cluster: str) -> str:
    return f"/aws/eks/{cluster}/cluster"


def logs_of(draft: Draft) -> Logs | None:
    logs = Logs() if draft.eks.logs is None else draft.eks.logs
    return logs if logs and logs.types else None


def _key(draft: Draft) -> str | None:
    return (draft.eks.secrets_key.existing or Expression(f"{KEY}.arn")) if draft.eks.secrets_key else None


def control_plane(draft: Draft, network: Network) -> Iterator[Block]:
    spec = draft.spec
    role = roles.of_control_plane(draft)
    logs = logs_of(draft)
    key = _key(draft)
    needs = [*role.blocks, *_log_group(draft)]
    if isinstance(key, Expression):
        settings = {"description": f"Secrets of {draft.wishes.site.name}", "enable_key_rotation": True}
        needs.append(draft.tagged("aws_kms_key", "secrets", settings, CONTROL_PLANE))
    group, *rules = _firewall(draft, network)
    outside = ["0.0.0.0/0"] if spec.api.allow is None else sorted({x for x in spec.api.allow if not is_inner(x)})
    arguments = {
        "name": draft.wishes.site.name,
        "version": draft.wishes.version,
        "role_arn": role.arn,
        "deletion_protection": spec.protect,
        "vpc_config": {
            "subnet_ids": [network.usual(zone) for zone in network.zones],
            "security_group_ids": [group["id"]],
            "endpoint_private_access": True,  # The nodes' way, whatever api.allow says.
            "endpoint_public_access": bool(outside),
            "public_access_cidrs": outside or None,
        },
        "kubernetes_network_config": {"service_ipv4_cidr": spec.network.services[0]},
        "access_config": {"authentication_mode": "API", "bootstrap_cluster_creator_admin_permissions": False},
        "bootstrap_self_managed_addons": False,
        "enabled_cluster_log_types": sorted({*logs.types}) if logs else None,
        "encryption_config": {"resources": ["secrets"], "provider": {"key_arn": key}} if key else None,
        **(draft.eks.extra or {}),
    }
    keeps = (*_AT_CREATION, *["version"] * (not draft.wishes.upgrades_control_plane))
    yield from (*needs, group, *rules)
    yield draft.tagged(
        "aws_eks_cluster", "main", arguments, CONTROL_PLANE, keeps=keeps, after=tuple(x.address for x in needs)
    )
    if draft.eks.oidc:
        trust = {"url": Expression(f"{CLUSTER}.identity[0].oidc[0].issuer"), "client_id_list": ["sts.amazonaws.com"]}
        yield draft.tagged("aws_iam_openid_connect_provider", "main", trust, CONTROL_PLANE)


def _log_group(draft: Draft) -> Iterator[Block]:
    """EKS would make one that keeps all for ever. Turning the logs off deletes none of them."""
    name = log_group_name(draft.wishes.site.name)
    logs = logs_of(draft)
    if (logs or "aws_cloudwatch_log_group.main" in draft.found) and name not in draft.offer.others:
        arguments = {"name": name, "retention_in_days": logs.days if logs else None}
        keeps = () if logs else ("retention_in_days",)
        yield draft.tagged("aws_cloudwatch_log_group", "main", arguments, CONTROL_PLANE, keeps=keeps)


def _firewall(draft: Draft, network: Network) -> Iterator[Block]:
    """The group comes first. It is of the network, so that a move to another VPC is seen to need a new cluster."""
    arguments = {"name": draft.unique("api", 255), "description": "The private endpoint", "vpc_id": network.vpc}
    yield (group := draft.tagged("aws_security_group", "api", arguments, network.part))
    for text in filter(is_inner, draft.spec.api.allow or ()):
        rule = {"security_group_id": group["id"], "cidr_ipv4": text, "ip_protocol": "tcp"}
        rule_name = names.block_name("api", text)
        ports = {"from_port": 443, "to_port": 443}
        yield draft.tagged("aws_vpc_security_group_ingress_rule", rule_name, rule | ports, CONTROL_PLANE)


def outgrown(draft: Draft) -> Iterator[str]:
    """The provider would fail on the first, and pass over the second."""
    if draft.eks.zones and (present := present_zones(draft)) and present != sorted(draft.eks.zones):
        yield f"its zones, {', '.join(present)}, cannot change"
    used = next((x["provider"]["keyArn"] for x in (draft.plane or {}).get("encryptionConfig") or ()), None)
    wanted = _key(draft)
    if isinstance(wanted, Expression) and KEY in draft.found:
        wanted = draft.found[KEY].item["Arn"]
    if used and wanted and used != wanted:
        yield "its secrets_key cannot change"
