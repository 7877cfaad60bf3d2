"""etcd's safety rules. Each judges the real member list as it would be after a change."""

from collections.abc import Sequence

from kubewright.distros.base import EtcdMember
from kubewright.errors import RefusedError

Members = tuple[EtcdMember, ...]

MEND = "Bring it back, or give up on it with kubewright replace or forget."


def majority(voters: int) -> int:
    return voters // 2 + 1


def called(member: EtcdMember) -> str:
    return member.name or f"the member at {member.address}"


def ailing(members: Sequence[EtcdMember]) -> list[str]:
    return [called(member) for member in members if member.is_learner or not member.healthy]


def without(members: Members, leaving: EtcdMember) -> Members:
    rest = tuple(member for member in members if member.id != leaving.id)
    voters = [member for member in rest if not member.is_learner]
    healthy = sum(member.healthy for member in voters)
    if not voters:
        fix = (
            "Add control planes first, so that its data has somewhere to go. "
            "With max_surge: 0, volumes or a floating address, a node leaves before its successor comes."
        )
        raise RefusedError(f"{called(leaving)} is etcd's only member.", fix=fix)
    if healthy < majority(len(voters)):
        what = f"Without {called(leaving)}, etcd would lose its majority: {healthy} of {len(voters)} members healthy."
        raise RefusedError(what, cause=f"Not healthy: {', '.join(ailing(voters))}.", fix=MEND)
    return rest


def require_whole(members: Members, doing: str) -> None:
    """Adding or restarting a member leaves one that does not count for a while, so none other may be out."""
    if names := ailing(members):
        what = f"It is not safe to {doing} while etcd is not whole."
        raise RefusedError(what, cause=f"Not healthy: {', '.join(names)}.", fix=MEND)
