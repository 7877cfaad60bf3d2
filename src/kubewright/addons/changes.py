"""From a survey to what has to be done, and why. A pure function."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from kubewright.addons.building import Built
from kubewright.addons.diffs import Differ
from kubewright.addons.losses import Losses, losses_of, wanted_objects
from kubewright.addons.objects import JOB, Ref, is_ours, release_of
from kubewright.addons.receipts import Receipt
from kubewright.addons.survey import Standing, Survey
from kubewright.digests import digest_of

_ONE_OFF = (JOB, ("", "Pod"))  # These may be cleared away once they have run.
_ADOPT = "adopt-release"


@dataclass(frozen=True, kw_only=True)
class Change:
    name: str
    title: str
    reason: str
    built: Built | None  # None for a removal.
    receipt: Receipt | None
    losses: Losses
    diff: tuple[str, ...]
    uninstalls: bool  # The release on the receipt goes first.
    takes_over: tuple[Ref, ...] = ()  # Objects of the chart that kubewright made in another way.
    is_upgrade: bool = False
    skips: frozenset[Ref] = frozenset()  # Jobs that have run and gone.


def changes_of(survey: Survey, allow: Collection[str]) -> list[Change]:
    wanted = wanted_objects(survey)
    changes = []
    for name, standing in survey.standings.items():
        if name in survey.failures:
            continue
        built, receipt = standing.built, standing.receipt
        is_in_place = bool(built and built.installation and receipt and receipt.namespace == built.bundle.namespace)
        uninstalls = bool(receipt and receipt.has_release and not is_in_place)
        losses = losses_of(name, survey, wanted, allow, uninstalls=uninstalls)
        if standing.is_name_taken and _ADOPT not in allow:
            why = f"Helm has a release {name} that kubewright did not install."
            losses = replace(losses, needs_allow={**losses.needs_allow, _ADOPT: why})
        removal = Change(
            name=name,
            title=f"remove the {'add-on' if receipt and receipt.is_addon else 'workload'} {name}",
            reason="the file no longer has it",
            built=built,
            receipt=receipt,
            losses=losses,
            diff=losses.diff,
            uninstalls=uninstalls,
        )
        if change := _Comparison(built, standing, survey).in_place_of(removal) if built else removal:
            changes.append(change)
    return changes


def allowances_for(changes: Iterable[Change]) -> dict[str, str]:
    needed: dict[str, str] = {}
    for kind, why in (pair for change in changes for pair in change.losses.needs_allow.items()):
        needed[kind] = f"{needed.get(kind, '')} {why}".strip()
    return needed


@dataclass(frozen=True)
class _Comparison:
    built: Built
    standing: Standing
    survey: Survey

    def in_place_of(self, removal: Change) -> Change | None:
        receipt, live = self.standing.receipt, self.standing.live
        is_as_built = bool(receipt and receipt.done == self.built.digest)
        skips = frozenset(ref for ref in self.built.own if is_as_built and ref.type == JOB and ref not in live)
        own = tuple(self._own_differences(skips))
        if not (reason := self._reason(has_drifted=bool(own))):
            return None
        arriving, foreign = self._arriving()
        refusals = (f"! {ref} exists and is not kubewright's, so Helm will not take it." for ref in foreign)
        release = self.standing.release
        return replace(
            removal,
            title=self._title(),
            reason=reason,
            diff=(*self._release_differences(), *own, *refusals, *removal.diff),
            takes_over=() if foreign else tuple(arriving),
            is_upgrade=bool(release and release.was_deployed and not removal.uninstalls),
            skips=skips,
        )

    def _title(self) -> str:
        receipt, bundle = self.standing.receipt, self.built.bundle
        if receipt is None:
            return f"install {bundle.called} {bundle.version}".strip()
        moves = bool(receipt.version and bundle.version) and receipt.version != bundle.version
        return f"update {bundle.called}" + f" from {receipt.version} to {bundle.version}" * moves

    def _reason(self, *, has_drifted: bool) -> str | None:
        built, receipt, release = self.built, self.standing.receipt, self.standing.release
        if receipt is None:
            return "Helm has it already" if release else "it is not installed"
        if not receipt.done or (release and release.status != "deployed"):
            return "its last change did not finish"
        if receipt.done != built.digest:
            return "its settings or its files changed"
        if built.installation:
            if release is None:
                return "its release is gone"
            is_other_version = built.bundle.version.lstrip("v") not in ("", release.version.lstrip("v"))
            if is_other_version or release.values != built.installation.values:
                return "its release was changed by hand"
            if missing := self._missing():
                return f"{min(missing)} is missing"
        return "it was changed in the cluster" if has_drifted else None

    def _missing(self) -> set[Ref]:
        return {ref for ref in self.standing.released.keys() - self.standing.live.keys() if ref.type not in _ONE_OFF}

    def _arriving(self) -> tuple[list[Ref], list[Ref]]:
        """The chart's objects that exist and are not yet its own: kubewright's, and someone else's."""
        own, live = (self.built.bundle.name, self.built.bundle.namespace), self.standing.live
        ours = {x.receipt.release for x in self.survey.standings.values() if x.receipt} - {None}
        refs = [ref for ref in map(Ref.of, self.built.released or ()) if ref in live and release_of(live[ref]) != own]
        arriving = [
            ref for ref in refs if (release_of(live[ref]) in ours if release_of(live[ref]) else is_ours(live[ref]))
        ]
        return arriving, [ref for ref in refs if ref not in arriving]

    @property
    def _differ(self) -> Differ:
        workload, receipt = self.built.bundle.workload, self.standing.receipt
        return Differ(self.survey.masker, {kind for x in (workload, receipt) if x for kind in x.sensitive})

    def _own_differences(self, skips: Collection[Ref]) -> Iterator[str]:
        standing, differ = self.standing, self._differ
        for ref, item in self.built.own.items():
            live = standing.live.get(ref)
            refusal = standing.refusals.get(ref)
            if refusal and ref.type == JOB and "immutable" in refusal:
                yield f"~ {ref} is made anew, and runs again"
            elif refusal:
                cause = "" if ref.kind in ("Secret", *differ.sensitive) else differ.masker.mask(refusal)[:300]
                yield f"! {ref}: the API refuses it now. {cause}"
            elif ref not in skips and (ref in standing.foreseen or live is None):
                yield from differ.of_object(ref, live, standing.foreseen.get(ref, item))

    def _release_differences(self) -> Iterator[str]:
        built = self.built
        release = self.standing.release
        differ = self._differ
        missing = self._missing()
        if built.installation and release:
            are_ours = bool(self.standing.receipt and self.standing.receipt.values == digest_of(release.values))
            yield from differ.of_values(release.values, built.installation.values, are_ours=are_ours)
        if built.installation and built.released is None:
            yield "? its objects are known once what it needs is there"
        old = {ref: item for item in (release.objects if release else ()) if (ref := Ref.of(item)) not in missing}
        for item in built.released or ():
            yield from differ.of_object(Ref.of(item), old.get(Ref.of(item)), item)
