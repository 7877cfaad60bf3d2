"""What goes when a bundle shrinks or leaves the file. The rules that keep data and CRDs live here."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

from kubewright.addons.building import Built
from kubewright.addons.objects import CRD, NAMESPACE, Object, Ref, dig, is_ours, release_of
from kubewright.addons.survey import Standing, Survey
from kubewright.errors import InputError
from kubewright.spec.catalogue import ENTRIES
from kubewright.wording import in_a_row

_HOLDS_DATA = (("", "PersistentVolumeClaim"), ("", "PersistentVolume"), NAMESPACE)
_INSTEAD = {"delete-crds": "keep-crds", "delete-data": "keep-volumes"}
_WITH = {"delete-crds": "with every object of those kinds", "delete-data": "with the data"}


@dataclass(frozen=True, kw_only=True)
class Losses:
    deletes: tuple[Ref, ...] = ()
    spares: frozenset[Ref] = frozenset()  # Of the release's: Helm must not delete them, though kubewright may.
    hands_over: tuple[Ref, ...] = ()  # Of the release's, to another workload or to its own new form.
    diff: tuple[str, ...] = ()
    destroys: str | None = None
    needs_allow: Mapping[str, str] = field(default_factory=dict)


def wanted_objects(survey: Survey) -> set[Ref]:
    """With the namespaces that they are in. A bundle that could not be built wants what it has."""
    owners: dict[Ref, str] = {}
    for name, standing in survey.standings.items():
        for ref in standing.built.everything if standing.built else ():
            if owners.setdefault(ref, name) != name and ref.type not in (CRD, NAMESPACE):
                raise InputError(f"Both {owners[ref]} and {name} have {ref}.", fix="Keep it in one of them.")
    unknown = (name for name, x in survey.standings.items() if name in survey.failures or _is_unrendered(x))
    refs = {*owners, *(ref for name in unknown for ref in _had(name, survey.standings[name]))}
    return refs | {Ref(*NAMESPACE, "", ref.namespace) for ref in refs}


def losses_of(
    name: str, survey: Survey, wanted: Collection[Ref], allow: Collection[str], *, uninstalls: bool
) -> Losses:
    standing, lost, lines = survey.standings[name], {}, []
    had = _had(name, standing)
    for ref in sorted(had.keys() - wanted):
        kind = _allowance_for(ref, had[ref])
        is_marked = dig(had[ref], "metadata", "annotations", "helm.sh/resource-policy") == "keep"
        if kind not in allow and (is_marked or _INSTEAD.get(kind or "") in allow):
            lines.append(f"= {ref} stays")
        else:
            lost[ref] = kind
            lines.append(f"- {ref}")
    grave = {kind: refs for kind in _INSTEAD if (refs := [ref for ref in lost if lost[ref] == kind])}
    spares = _spared(standing, [ref for ref in lost if lost[ref] is None], uninstalls=uninstalls)
    losses = Losses(
        deletes=tuple(lost),
        spares=spares,
        hands_over=tuple(
            sorted(ref for ref in spares if ref in had and ref in wanted and not _is_unrendered(standing))
        ),
        diff=tuple(lines),
        destroys=_some([ref for refs in grave.values() for ref in refs]) or _in_short(lost),
        needs_allow={
            kind: f"{name} loses {_some(refs)}, {_WITH[kind]} (or keep that: --allow {_INSTEAD[kind]})."
            for kind, refs in grave.items()
        },
    )
    for what, why in _other_data(name, survey, had):
        needs_allow = {
            **losses.needs_allow,
            "delete-data": f"{why} {losses.needs_allow.get('delete-data', '')}".strip(),
        }
        losses = replace(losses, destroys=what, needs_allow=needs_allow)
    return replace(losses, needs_allow={kind: why for kind, why in losses.needs_allow.items() if kind not in allow})


def _is_unrendered(standing: Standing) -> bool:
    return bool(standing.built and standing.built.installation and standing.built.released is None)


def _had(name: str, standing: Standing) -> dict[Ref, Object]:
    """What may be deleted in its name. An object that was there before kubewright applied it has no label."""
    refs = standing.receipt.objects if standing.receipt else ()
    live = standing.live
    own = (name, standing.release.namespace) if standing.release else standing.receipt and standing.receipt.release
    plain = {ref: live[ref] for ref in refs if ref in live and is_ours(live[ref]) and not release_of(live[ref])}
    released = {ref: live[ref] for ref in refs if ref in live} | standing.released
    # As the API has it, where that is known in full: the newest revision may never have reached it.
    released |= {ref: live[ref] for ref in released.keys() & live.keys() if "spec" in live[ref]}
    return plain | {ref: item for ref, item in released.items() if own and release_of(live.get(ref, {})) == own}


def _spared(standing: Standing, harmless: Collection[Ref], *, uninstalls: bool) -> frozenset[Ref]:
    in_release = standing.released
    if _is_unrendered(standing):
        return frozenset(ref for ref, item in in_release.items() if _allowance_for(ref, item))
    staying = () if uninstalls or standing.built is None else map(Ref.of, standing.built.released or ())
    return frozenset(in_release.keys() - {*harmless, *staying})


def _allowance_for(ref: Ref, item: Object) -> str | None:
    takes_claims_along = dig(item, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
    if ref.type in _HOLDS_DATA or (takes_claims_along and dig(item, "spec", "volumeClaimTemplates")):
        return "delete-data"
    return "delete-crds" if ref.type == CRD else None


def _other_data(name: str, survey: Survey, had: Collection[Ref]) -> Iterator[tuple[str, str]]:
    """What is lost though kubewright deletes no object that holds it, and the reason."""
    standing = survey.standings[name]
    if standing.built:
        if remade := _some(list(_remade_by_hooks(standing, standing.built))):
            yield remade, f"{name} has {remade} as a hook, which Helm deletes and makes anew."
        return
    entry = ENTRIES.get(name) if standing.receipt and standing.receipt.is_addon else None
    drivers = {*(entry.provisioners if entry else ()), *(ref.name for ref in had if ref.kind == "CSIDriver")}
    if volumes := _some([volume for volume, driver in survey.volumes.items() if driver in drivers]):
        yield f"the way to the volumes {volumes}", f"{name} still serves the volumes {volumes}."
    elif entry and entry.farewell:
        yield f"all data that {name} keeps", f"{name} deletes all its data when it is removed."


def _remade_by_hooks(standing: Standing, built: Built) -> Iterator[Ref]:
    release = standing.release
    event = "upgrade" if release and release.was_deployed and release.namespace == built.bundle.namespace else "install"
    for hook in built.hooks:
        ref = Ref.of(hook)
        marks = hook["metadata"]["annotations"]
        is_deleted = "before-hook-creation" in marks.get("helm.sh/hook-delete-policy", "before-hook-creation")
        if ref.type in _HOLDS_DATA and ref in standing.live and event in marks["helm.sh/hook"] and is_deleted:
            yield ref


def _in_short(refs: Collection[Ref]) -> str | None:
    return f"{len(refs)} objects" if len(refs) > 3 else _some(refs) or None


def _some(names: Collection[object]) -> str:
    return in_a_row(sorted(map(str, names)))
