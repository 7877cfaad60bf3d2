"""From a survey to what has to be done. A pure function: the rules that keep data and CRDs live here."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from kubewright.addons.building import Built
from kubewright.addons.diffs import Differ
from kubewright.addons.objects import CRD, NAMESPACE, Object, Ref, dig, is_ours
from kubewright.addons.receipts import Receipt
from kubewright.addons.survey import Standing, Survey
from kubewright.errors import InputError
from kubewright.spec.catalogue import ENTRIES

_CLAIMS = (("", "PersistentVolumeClaim"), ("", "PersistentVolume"))
_ONE_OFF = (("batch", "Job"), ("", "Pod"))  # These may be cleared away once they have run.
_INSTEAD = {"delete-crds": "keep-crds", "delete-data": "keep-volumes"}


@dataclass(frozen=True, kw_only=True)
class Change:
    name: str
    title: str
    reason: str
    built: Built | None  # None for a removal.
    receipt: Receipt | None
    diff: tuple[str, ...] = ()
    uninstalls: bool = False  # The release on the receipt goes first.
    takes_over: bool = False  # The chart has objects that another bundle had.
    deletes: tuple[Ref, ...] = ()  # By kubewright itself, at the end.
    spares: frozenset[Ref] = frozenset()  # Of the release's: Helm must not delete them.
    skips: frozenset[Ref] = frozenset()  # Jobs that have run and gone.
    destroys: str | None = None
    needs_allow: Mapping[str, str] = field(default_factory=dict)


def changes_of(survey: Survey, allow: Collection[str]) -> list[Change]:
    claims = _claims(survey)
    standings = ((name, standing) for name, standing in survey.standings.items() if name not in survey.failures)
    found = (_Comparison(name, standing, survey, claims, allow).change() for name, standing in standings)
    return [change for change in found if change]


def allowances_for(changes: Iterable[Change]) -> dict[str, str]:
    needed: dict[str, str] = {}
    for kind, why in (pair for change in changes for pair in change.needs_allow.items()):
        needed[kind] = f"{needed.get(kind, '')} {why}".strip()
    return needed


def _had(standing: Standing) -> dict[Ref, Object]:
    """What may be deleted in its name. An object that existed before kubewright first applied it has no label."""
    refs = standing.receipt.objects if standing.receipt else ()
    plain = {ref: item for ref in refs if (item := standing.live.get(ref)) and is_ours(item)}
    return plain | {Ref.of(item): item for item in (standing.release.objects if standing.release else ())}


def _claims(survey: Survey) -> dict[Ref, str]:
    claims: dict[Ref, str] = {}
    for name, standing in survey.standings.items():
        for ref in standing.built.everything if standing.built else _had(standing) if name in survey.failures else ():
            if claims.setdefault(ref, name) != name and ref.type not in (CRD, NAMESPACE):
                raise InputError(f"Both {claims[ref]} and {name} have {ref}.", fix="Keep it in one of them.")
    return claims


def _allowance_for(ref: Ref, item: Object) -> str | None:
    takes_claims_along = dig(item, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
    if ref.type in (*_CLAIMS, NAMESPACE) or (takes_claims_along and dig(item, "spec", "volumeClaimTemplates")):
        return "delete-data"
    return "delete-crds" if ref.type == CRD else None


def _some(names: Collection[object]) -> str:
    return ", ".join(sorted(map(str, names))[:8]) + f" and {len(names) - 8} more" * (len(names) > 8)


@dataclass(frozen=True)
class _Comparison:
    name: str
    standing: Standing
    survey: Survey
    claims: Mapping[Ref, str]
    allow: Collection[str]

    def change(self) -> Change | None:
        built, receipt, release = self.standing.built, self.standing.receipt, self.standing.release
        if built is None:
            assert receipt
            title, reason = (
                f"remove {'the add-on' if receipt.is_addon else 'the workload'} {self.name}",
                "the file no longer has it",
            )
            removal = Change(
                name=self.name, title=title, reason=reason, built=None, receipt=receipt, uninstalls=receipt.has_release
            )
            return self._with_volumes(self._with_losses(removal))
        is_as_built = bool(receipt and receipt.done == built.digest)
        skips = frozenset(x for x in built.own if is_as_built and x.type in _ONE_OFF and x not in self.standing.live)
        own = tuple(self._own_differences(built, skips))
        if (reason := self._reason(built, has_drifted=bool(own)) or "") == "":
            return None
        moves = bool(
            receipt and receipt.has_release and (not built.installation or receipt.namespace != built.bundle.namespace)
        )
        others = {
            ref
            for name, x in self.survey.standings.items()
            for ref in _had(x)
            if name != self.name or not release or moves
        }
        taken = {"adopt-release": f"Helm has a release {self.name} that kubewright did not install."}
        change = Change(
            name=self.name,
            title=self._title(built),
            reason=reason,
            built=built,
            receipt=receipt,
            diff=(*self._release_differences(built), *own),
            uninstalls=moves,
            takes_over=not others.isdisjoint(map(Ref.of, built.released or ())),
            skips=skips,
            needs_allow=taken if self.standing.is_name_taken and "adopt-release" not in self.allow else {},
        )
        return self._with_losses(change)

    def _title(self, built: Built) -> str:
        was, now = self.standing.receipt and self.standing.receipt.version, built.bundle.version
        if self.standing.receipt is None:
            return f"install {built.bundle.called} {now}".strip()
        return f"update {built.bundle.called}" + f" from {was} to {now}" * bool(was and now and was != now)

    def _reason(self, built: Built, *, has_drifted: bool) -> str | None:
        receipt, release = self.standing.receipt, self.standing.release
        if receipt is None:
            return "it is not installed"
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
        refs = map(Ref.of, self.standing.release.objects if self.standing.release else ())
        return {ref for ref in refs if ref not in self.standing.live and ref.type not in _ONE_OFF}

    def _differ(self, built: Built) -> Differ:
        now = built.bundle.workload.sensitive if built.bundle.workload else ()
        return Differ(self.survey.masker, {*now, *(self.standing.receipt.sensitive if self.standing.receipt else ())})

    def _own_differences(self, built: Built, skips: Collection[Ref]) -> Iterator[str]:
        standing, differ = self.standing, self._differ(built)
        for ref, item in built.own.items():
            live = standing.live.get(ref)
            if ref in standing.refusals:
                is_hidden = ref.kind in ("Secret", *differ.sensitive)
                yield f"! {ref}: the API refuses it now. {'' if is_hidden else differ.masker.mask(standing.refusals[ref][:300])}"
            elif ref in standing.foreseen or live is None:
                yield from () if ref in skips else differ.of_object(ref, live, standing.foreseen.get(ref, item))

    def _release_differences(self, built: Built) -> Iterator[str]:
        release, differ, missing = self.standing.release, self._differ(built), self._missing()
        if built.installation and release:
            yield from differ.of_values(release.values, built.installation.values)
        if built.installation and built.released is None:
            yield "? its objects are known once what it needs is there"
        old = {ref: item for item in (release.objects if release else ()) if (ref := Ref.of(item)) not in missing}
        for item in built.released or ():
            yield from differ.of_object(Ref.of(item), old.get(Ref.of(item)), item)

    def _with_losses(self, change: Change) -> Change:
        built, had = change.built, _had(self.standing)
        in_release = set(map(Ref.of, self.standing.release.objects if self.standing.release else ()))
        staying = set() if change.uninstalls else set(map(Ref.of, (built and built.released) or ()))
        # What another bundle wants stays. So does a namespace that one of them is in.
        wanted = {*self.claims, *(Ref(*NAMESPACE, "", ref.namespace) for ref in self.claims)}
        lost: dict[Ref, str | None] = {}
        lines = []
        for ref in sorted(ref for ref in had if ref not in wanted and ref in self.standing.live):
            kind = _allowance_for(ref, had[ref])
            is_marked = dig(had[ref], "metadata", "annotations", "helm.sh/resource-policy") == "keep"
            if kind not in self.allow and (is_marked or _INSTEAD.get(kind or "") in self.allow):
                lines.append(f"= {ref} stays")
            else:
                lost[ref] = kind
                lines.append(f"- {ref}")
        by_helm = {ref for ref, kind in lost.items() if ref in in_release and kind is None}
        needs_allow = dict(change.needs_allow)
        for kind in _INSTEAD.keys() & lost.values() - set(self.allow):
            what = _some([ref for ref in lost if lost[ref] == kind])
            needs_allow[kind] = f"{self.name} loses {what}, with all in it (or keep that: --allow {_INSTEAD[kind]})."
        gravest = [ref for ref, kind in lost.items() if kind] or list(lost)
        return replace(
            change,
            diff=(*change.diff, *lines),
            deletes=tuple(ref for ref in lost if ref not in by_helm),
            spares=frozenset(in_release - by_helm - staying),
            destroys=_some(gravest) or None,
            needs_allow=needs_allow,
        )

    def _with_volumes(self, change: Change) -> Change:
        """Without its driver, a volume can no longer be mounted."""
        assert change.receipt
        had, entry = _had(self.standing), ENTRIES.get(self.name) if change.receipt.is_addon else None
        drivers = {*(entry.provisioners if entry else ()), *(ref.name for ref in had if ref.kind == "CSIDriver")}
        volumes = [name for name, driver in self.survey.volumes.items() if driver in drivers]
        if not volumes:
            return change
        needed = (
            {}
            if "delete-data" in self.allow
            else {"delete-data": f"{self.name} still serves the volumes {_some(volumes)}."}
        )
        return replace(
            change, destroys=f"the way to the volumes {_some(volumes)}", needs_allow={**change.needs_allow, **needed}
        )
