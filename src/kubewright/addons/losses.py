"""What goes when a bundle shrinks or leaves the file. The rules that keep data and CRDs live here."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from kubewright.addons.objects import CRD, NAMESPACE, Object, Ref, dig, is_ours, release_of
from kubewright.addons.survey import Standing, Survey
from kubewright.errors import InputError
from kubewright.spec.catalogue import ENTRIES

_HOLDS_DATA = (("", "PersistentVolumeClaim"), ("", "PersistentVolume"), NAMESPACE)
_INSTEAD = {"delete-crds": "keep-crds", "delete-data": "keep-volumes"}
_WITH = {"delete-crds": "with every object of those kinds", "delete-data": "with the data"}


@dataclass(frozen=True, kw_only=True)
class Losses:
    deletes: tuple[Ref, ...] = ()
    spares: frozenset[Ref] = frozenset()  # Of the release's: Helm must not delete them, though kubewright may.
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
    losses = Losses(
        deletes=tuple(lost),
        spares=_spared(standing, [ref for ref in lost if lost[ref] is None], uninstalls=uninstalls),
        diff=tuple(lines),
        destroys=_some([ref for refs in grave.values() for ref in refs]) or _in_short(lost),
        needs_allow={
            kind: f"{name} loses {_some(refs)}, {_WITH[kind]} (or keep that: --allow {_INSTEAD[kind]})."
            for kind, refs in grave.items()
        },
    )
    if standing.built is None and (volumes := _served_volumes(name, survey, had)):
        why = f"{name} still serves the volumes {volumes}. {losses.needs_allow.get('delete-data', '')}".strip()
        needs_allow = {**losses.needs_allow, "delete-data": why}
        losses = replace(losses, destroys=f"the way to the volumes {volumes}", needs_allow=needs_allow)
    return replace(losses, needs_allow={kind: why for kind, why in losses.needs_allow.items() if kind not in allow})


def _is_unrendered(standing: Standing) -> bool:
    return bool(standing.built and standing.built.installation and standing.built.released is None)


def _in_release(standing: Standing) -> dict[Ref, Object]:
    return {Ref.of(item): item for item in (standing.release.objects if standing.release else ())}


def _had(name: str, standing: Standing) -> dict[Ref, Object]:
    """What may be deleted in its name. An object that was there before kubewright applied it has no label."""
    refs, live = standing.receipt.objects if standing.receipt else (), standing.live
    plain = {ref: live[ref] for ref in refs if ref in live and is_ours(live[ref]) and not release_of(live[ref])}
    return plain | {ref: item for ref, item in _in_release(standing).items() if release_of(live.get(ref, {})) == name}


def _spared(standing: Standing, harmless: Collection[Ref], *, uninstalls: bool) -> frozenset[Ref]:
    in_release = _in_release(standing)
    if _is_unrendered(standing):
        return frozenset(ref for ref, item in in_release.items() if _allowance_for(ref, item))
    staying = () if uninstalls or standing.built is None else map(Ref.of, standing.built.released or ())
    return frozenset((in_release.keys() & standing.live.keys()) - {*harmless, *staying})


def _allowance_for(ref: Ref, item: Object) -> str | None:
    takes_claims_along = dig(item, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
    if ref.type in _HOLDS_DATA or (takes_claims_along and dig(item, "spec", "volumeClaimTemplates")):
        return "delete-data"
    return "delete-crds" if ref.type == CRD else None


def _served_volumes(name: str, survey: Survey, had: Collection[Ref]) -> str:
    """Without its driver, a volume can no longer be mounted."""
    receipt = survey.standings[name].receipt
    entry = ENTRIES.get(name) if receipt and receipt.is_addon else None
    drivers = {*(entry.provisioners if entry else ()), *(ref.name for ref in had if ref.kind == "CSIDriver")}
    return _some([volume for volume, driver in survey.volumes.items() if driver in drivers])


def _in_short(refs: Collection[Ref]) -> str | None:
    return f"{len(refs)} objects" if len(refs) > 3 else _some(refs) or None


def _some(names: Collection[object]) -> str:
    return ", ".join(sorted(map(str, names))[:8]) + f" and {len(names) - 8} more" * (len(names) > 8)
