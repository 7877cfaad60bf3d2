"""Amazon EKS, as the rest of kubewright sees it."""

import base64
from collections.abc import Collection, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar

from kubewright.providers.aws import finding, region
from kubewright.providers.aws.account import Account, provider_settings
from kubewright.providers.eks import offer, sweeping
from kubewright.providers.eks.design import design
from kubewright.providers.eks.finding import Search
from kubewright.providers.eks.network import RANGES
from kubewright.providers.eks.sight import sight_of
from kubewright.providers.managed import Credential, Design, Kind, Sight, Sweep, Wishes
from kubewright.spec.managed.eks_keys import Eks as Settings
from kubewright.spec.managed.naming import Site
from kubewright.spec.model import ClusterSpec
from kubewright.spec.secrets import SecretReader

_TOKEN_LIFE = timedelta(minutes=14)  # EKS takes it for 15, whatever the signature says.
_NETWORK, _ROLES = Kind("the network", "network"), Kind("IAM roles and their rights", "other")
_ACCESS = Kind("access entries and their rights", "cluster", within="aws_eks_cluster")


class Eks:
    tofu_provider: ClassVar[str] = "aws"
    group_label: ClassVar[str] = "eks.amazonaws.com/nodegroup"
    kinds: ClassVar[Mapping[str, Kind]] = {
        **dict.fromkeys(("aws_vpc", RANGES, "aws_internet_gateway", "aws_subnet"), _NETWORK),
        "aws_eip": Kind("elastic addresses", "last"),
        "aws_nat_gateway": Kind("NAT gateways", "network"),
        **dict.fromkeys(("aws_route_table", "aws_route", "aws_route_table_association"), _NETWORK),
        **dict.fromkeys(finding.FIREWALL, Kind("the private endpoint's firewall", "network")),
        **dict.fromkeys(("aws_iam_role", "aws_iam_role_policy", "aws_iam_role_policy_attachment"), _ROLES),
        "aws_kms_key": Kind("the key for secrets", "other"),
        "aws_cloudwatch_log_group": Kind("the control plane's logs", "other"),
        "aws_eks_cluster": Kind("the cluster", "cluster"),
        "aws_iam_openid_connect_provider": Kind("the OIDC provider", "cluster"),
        **dict.fromkeys(("aws_eks_access_entry", "aws_eks_access_policy_association"), _ACCESS),
        "aws_eks_pod_identity_association": Kind("pod identities", "cluster", within="aws_eks_cluster"),
        "aws_eks_addon": Kind("EKS's add-ons", "cluster", within="aws_eks_cluster"),
        **dict.fromkeys(("aws_launch_template", "aws_eks_node_group"), Kind("the pools", "cluster")),
        "aws_route53_zone": Kind("the DNS zone", "other"),
        "aws_route53_record": Kind("DNS records", "other"),
    }

    def __init__(self, site: Site, reader: SecretReader) -> None:
        self._site = site
        self._account = Account(site.provider, reader)

    async def variables(self) -> Mapping[str, str]:
        return await self._account.variables()

    def provider_settings(self) -> Mapping[str, Any]:
        return provider_settings(self._site.provider)

    async def observe(self, spec: ClusterSpec | None, known: Mapping[str, Mapping[str, Any]]) -> Sight:
        offered = offer.Offer(await region.of_caller(self._account, [self._site.provider.account]))
        plane = await self._account.one("eks", "describe_cluster", "cluster", name=self._site.name)
        used = {*(address.partition(".")[0] for address in known), *(_used_by(spec) if spec else ())}
        found = await Search(self._account, self._site, plane, offered.others).everything(used)
        if spec:
            await offer.look_up(self._account, spec, offered, plane)
        by_address = finding.without_copies(found) if spec else finding.with_copies(found)
        return sight_of(plane, list(by_address.values()), offered)

    def design(self, wishes: Wishes) -> Design:
        return design(wishes)

    async def sweep(self, sight: Sight, allow: Collection[str]) -> Sweep:
        return await sweeping.sweep(self._account, self._site.name, sight, allow)

    async def credential(self) -> Credential:
        expires = datetime.now(UTC) + _TOKEN_LIFE
        proof = await self._account.proof_of_identity("x-k8s-aws-id", self._site.name)
        token = base64.urlsafe_b64encode(proof.encode()).decode().rstrip("=")
        return Credential(expires=expires, token=f"k8s-aws-v1.{token}")


def _used_by(spec: ClusterSpec) -> list[str]:
    eks = spec.kubernetes.eks or Settings()
    wanted = {
        "aws_iam_role": True,
        "aws_iam_openid_connect_provider": eks.oidc,
        "aws_cloudwatch_log_group": eks.logs is not False,
        "aws_kms_key": eks.secrets_key and not eks.secrets_key.existing,
        "aws_route53_zone": spec.domain,
    }
    return [kind for kind, is_used in wanted.items() if is_used]
