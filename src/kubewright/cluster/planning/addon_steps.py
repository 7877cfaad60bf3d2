"""Puts the changes to add-ons and workloads among the nodes' steps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kubewright.addons.changes import Change
from kubewright.addons.installing import Installer
from kubewright.cluster.acting.addons import Deploy, Phase
from kubewright.cluster.workspace import Workspace
from kubewright.engine.steps import Step

Steps = Iterator[Step[Workspace]]

_API_IS_UP = ("record", "part:settings")


def with_addons(steps: Sequence[Step[Workspace]], changes: Sequence[Change]) -> tuple[Step[Workspace], ...]:
    """The network and the cloud controller come before any node is waited for, and all else after every node's step.

    A node's failure stops none of them, since the new settings of an add-on may be its cure.
    """
    early = [
        replace(_step(change, Installer.begin), id=f"addon:{change.name}", needs=_API_IS_UP, after=("part:kube-proxy",))
        for change in filter(_is_foundation, changes)
    ]
    first = tuple(step.id for step in early)
    ends = tuple(step.id for step in steps if step.id != "reach")
    waiting = (replace(x, needs=(*x.needs, *first)) if x.id.startswith(("ready:", "dns-ready")) else x for x in steps)
    late = (replace(step, needs=(*_API_IS_UP, *step.needs), after=(*ends, *step.after)) for step in in_order(changes))
    return (*waiting, *early, *late)


def _is_foundation(change: Change) -> bool:
    return bool(change.built and change.built.bundle.is_foundation)


def _is_addon(change: Change) -> bool:
    return change.built.bundle.workload is None if change.built else bool(change.receipt and change.receipt.is_addon)


def _id(change: Change) -> str:
    """Of the step after which it is healthy, or gone."""
    kind = "healthy" if _is_foundation(change) else "addon" if _is_addon(change) else "workload"
    return f"{kind if change.built else 'remove'}:{change.name}"


def _step(change: Change, *phases: Phase) -> Step[Workspace]:
    return Step(
        id=_id(change),
        title=change.title,
        reason=change.reason,
        diff=change.diff,
        destroys=change.losses.destroys,
        action=Deploy(change, phases),
    )


def in_order(changes: Sequence[Change]) -> Steps:
    """What goes frees its ports and names first, unless something that stays has yet to let go of it."""
    staying = [change for change in changes if change.built]
    leaving = _users_first([change for change in changes if not change.built])
    last: list[Change] = []
    for index, change in enumerate(leaving):
        users = [x for x in leaving[:index] if _needed(x, change) or (_is_addon(change) and not _is_addon(x))]
        users += (x for x in staying if _needed(x, change))
        if any(x.built or x in last for x in users):
            last.append(change)
        yield replace(_step(change, Installer.remove), needs=tuple(map(_id, users)))
    freeing = [change for change in leaving if change not in last]
    for change in staying:
        assert change.built
        if _is_foundation(change):
            title = f"wait until {change.name} is healthy"
            action = Deploy(change, (Installer.finish,))
            yield Step(
                id=_id(change), title=title, reason=change.reason, action=action, needs=(f"addon:{change.name}",)
            )
            continue
        needs = (x for x in staying if x.name in change.built.bundle.needs)
        before = (*freeing, *filter(_is_foundation if _is_addon(change) else _is_addon, staying))
        step = _step(change, Installer.begin, Installer.finish)
        yield replace(step, needs=tuple(map(_id, needs)), after=tuple(map(_id, before)))


def _needed(user: Change, other: Change) -> bool:
    return bool(user.receipt and other.name in user.receipt.needs)


def _users_first(leaving: list[Change]) -> list[Change]:
    """The receipts of unfinished runs can form a circle. It is then broken anywhere."""
    left = sorted(leaving, key=_is_addon)
    ordered = []
    while left:
        ordered.append(next((x for x in left if not any(_needed(user, x) for user in left)), left[0]))
        left.remove(ordered[-1])
    return ordered
