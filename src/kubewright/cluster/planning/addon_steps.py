"""Puts the changes to add-ons and workloads among the nodes' steps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kubewright.addons.changes import Change
from kubewright.addons.installing import Installer
from kubewright.cluster.acting.addons import Deploy, Phase
from kubewright.cluster.workspace import Workspace
from kubewright.engine.steps import Step

_API_IS_UP = ("record", "part:settings")


def with_addons(steps: Sequence[Step[Workspace]], changes: Sequence[Change]) -> tuple[Step[Workspace], ...]:
    """The network and the cloud controller come before any node is waited for, and all else after every node's step."""
    early = [_beginning(change) for change in changes if _is_foundation(change)]
    first = tuple(step.id for step in early)
    waiting = (replace(x, needs=(*x.needs, *first)) if x.id.startswith(("ready:", "dns-ready")) else x for x in steps)
    ends = tuple(step.id for step in steps if step.id != "reach")
    late = (
        replace(step, needs=(*_API_IS_UP, "dns-ready", *step.needs), after=(*ends, *step.after))
        for step in _late(changes)
    )
    return (*waiting, *early, *late)


def _is_foundation(change: Change) -> bool:
    return bool(change.built and change.built.bundle.is_foundation)


def _id(change: Change) -> str:
    """Of the step after which it is healthy, or gone."""
    if change.built is None:
        return f"remove:{change.name}"
    return f"{'healthy' if _is_foundation(change) else 'workload' if change.built.bundle.workload else 'addon'}:{change.name}"


def _step(step_id: str, change: Change, *phases: Phase) -> Step[Workspace]:
    return Step(
        id=step_id,
        title=change.title,
        reason=change.reason,
        diff=change.diff,
        destroys=change.destroys,
        action=Deploy(change, phases),
    )


def _beginning(change: Change) -> Step[Workspace]:
    return replace(_step(f"addon:{change.name}", change, Installer.begin), needs=_API_IS_UP, after=("part:kube-proxy",))


def _late(changes: Sequence[Change]) -> Iterator[Step[Workspace]]:
    ids = {change.name: _id(change) for change in changes}
    staying, leaving = ([x for x in changes if bool(x.built) == stays] for stays in (True, False))
    addons = [x for x in staying if x.built and not x.built.bundle.workload]
    # What goes frees its ports and names first, unless something that stays has to let go of it.
    last = {name for x in staying if x.receipt for name in x.receipt.needs}
    for _ in leaving:
        last |= {name for x in leaving if x.name in last and x.receipt for name in x.receipt.needs}
    last |= {x.name for x in leaving if _is_addon(x) and any(y.name in last and not _is_addon(y) for y in leaving)}
    for change in leaving:
        users = [x for x in (changes if change.name in last else leaving) if x is not change and _used(x, change)]
        yield replace(_step(_id(change), change, Installer.remove), needs=tuple(map(_id, users)))
    for change in staying:
        assert change.built
        bundle = change.built.bundle
        needs = tuple(ids[name] for name in bundle.needs if name in ids)
        before = [*(x for x in leaving if x.name not in last), *(addons if bundle.workload else ())]
        if _is_foundation(change):
            title, action = f"wait until {change.name} is healthy", Deploy(change, (Installer.finish,))
            yield Step(
                id=_id(change), title=title, reason=change.reason, action=action, needs=(f"addon:{change.name}",)
            )
        else:
            step = _step(_id(change), change, Installer.begin, Installer.finish)
            yield replace(step, needs=needs, after=tuple(map(_id, (*before, *filter(_is_foundation, staying)))))


def _is_addon(change: Change) -> bool:
    return bool(change.receipt and change.receipt.is_addon)


def _used(user: Change, leaving: Change) -> bool:
    """A workload may use any add-on. A receipt's needs from two unfinished runs could form a circle, so only one way counts."""
    assert leaving.receipt
    if user.receipt is None or user.name in leaving.receipt.needs:
        return False
    return leaving.name in user.receipt.needs or (_is_addon(leaving) and not _is_addon(user) and user.built is None)
