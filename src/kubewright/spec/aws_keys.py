"""The file's keys that only AWS has."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from kubewright.spec import cloud_values, values
from kubewright.spec.base import Section

ARN = r"arn:aws[-a-z]*:"
_IAM_NAME = r"[-\w+=,.@]{1,128}"


def named(pattern: str, what: str, example: str) -> AfterValidator:
    return AfterValidator(values.matching(pattern, what, f"Write one like {example}."))


def _brought(pattern: str, what: str, example: str) -> AfterValidator:
    return named(f"{pattern}|{cloud_values.BY_NAME}", what, f"{example}, or its tag, like Name=shop")


_LIST = BeforeValidator(values.as_list)
Account = Annotated[str, named(r"\d{12}", "an account's id", "123456789012"), values.titled("id", "string", "integer")]
Subnets = Annotated[
    tuple[Annotated[str, named(r"subnet-[0-9a-f]{8,17}", "a subnet's id", "subnet-0a1b2c3d")], ...], _LIST
]
SubnetsOrNames = Annotated[
    tuple[Annotated[str, _brought(r"subnet-[0-9a-f]{8,17}", "a subnet's id", "subnet-0a1b2c3d")], ...], _LIST
]
Groups = Annotated[tuple[Annotated[str, _brought(r"sg-[0-9a-f]{8,17}", "a group's id", "sg-0a1b2c3d")], ...], _LIST]
Policy = Annotated[
    str, named(rf"{ARN}iam::(aws|\d{{12}}):policy/[-\w+=,.@/]+", "a policy's ARN", "arn:aws:iam::aws:policy/NAME")
]
_TargetGroup = Annotated[
    str,
    _brought(
        rf"{ARN}elasticloadbalancing:[-a-z0-9]+:\d{{12}}:targetgroup/[-\w]+/\w+", "a target group's ARN", "arn:aws:..."
    ),
]
Key = Annotated[str, named(rf"{ARN}kms:[-\w:/]+", "a key's ARN", "arn:aws:kms:...")]
Title = Annotated[str, named(r"(?!sg-)\w([-\w. ]{0,120}\w)?", "a name that AWS takes", "shop-main")]
BalancerName = Annotated[
    str, named(r"(?!internal-)[a-zA-Z0-9]([-a-zA-Z0-9]{0,30}[a-zA-Z0-9])?", "a balancer's name", "shop-front")
]
TargetGroups = Annotated[tuple[_TargetGroup, ...], _LIST]


class InstanceProfile(Section):
    """What a pool's machines may do at AWS. kubewright's own allows what the controller and the disk driver need."""

    existing: Annotated[str, named(_IAM_NAME, "a profile's name", "nodes")] | None = Field(
        None, description="The name of a profile of yours."
    )
    policies: Annotated[tuple[Policy, ...], _LIST] = Field((), description="ARNs of more policies to attach.")


class KeyPair(Section):
    """The EC2 key pair of new machines. Unless set, kubewright makes one of the key that it logs in with."""

    existing: cloud_values.Word | None = Field(None, description="The name of one of yours, which then gets in too.")
