"""What the cluster's identity may do outside the node resource group."""

from collections.abc import Iterator

from kubewright.providers.aks.finding import role_mark
from kubewright.providers.aks.frame import Frame
from kubewright.providers.aks.kinds import CLUSTER, ROLE
from kubewright.providers.base import unknown
from kubewright.spec.managed.aks_derived import brought_identity, brought_subnet
from kubewright.tofu.config import Block, Expression, Part

ROLES = Part("roles", "the cluster's roles", ("kubernetes", "aks", "identity"))


def role_blocks(frame: Frame, subnet: str | None, address: Block | None) -> Iterator[Block]:
    """Where both the identity and the scope are the user's, so is the role: other clusters may share it."""
    wishes = frame.wishes
    identity = brought_identity(frame.wishes.spec)
    grants = {}
    if subnet and not (identity and brought_subnet(wishes.spec)):
        grants["subnet"] = "Network Contributor", subnet
    if address:
        grants["address"] = "Network Contributor", address["id"]
    if address and (frame.group or not identity):
        grants["group"] = "Reader", frame.group_id  # The cloud controller finds the address by listing the group's.
    own = Expression(f"{CLUSTER}.main.identity[0].principal_id")
    for name, (role, scope) in grants.items():
        arguments = {
            "scope": scope,
            "role_definition_name": role,
            "principal_id": (frame.details.principal or unknown("principal")) if identity else own,
            "principal_type": "ServicePrincipal",
            "description": role_mark(wishes.spec.name, wishes.cluster_id, name),
        }
        yield Block(ROLE, name, arguments, ROLES, keeps=("scope",), after=(f"{CLUSTER}.main",), is_disposable=True)
