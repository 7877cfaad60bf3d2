"""Builds what the file asks for, and looks at what the cluster has of it. It changes nothing."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from kubewright.addons import objects, receipts, releases, sources
from kubewright.addons.building import Built, build, cluster_wide_kinds
from kubewright.addons.bundles import Bundle
from kubewright.addons.diffs import disguises
from kubewright.addons.kube import ApiError, Kube
from kubewright.addons.objects import CRD, Kind, Object, Ref, dig, is_ours, manager_of, owned
from kubewright.addons.receipts import Receipt
from kubewright.addons.releases import Release
from kubewright.airgap.bundle_file import BundleFile
from kubewright.errors import KubewrightError
from kubewright.masking import Masker
from kubewright.spec.secrets import SecretReader

_AT_ONCE = 4

Releases = Mapping[tuple[str, str], Release]  # By name and namespace.


@dataclass(frozen=True, kw_only=True)
class Standing:
    """One name: what is wanted under it, and what is there."""

    built: Built | None = None  # None when the file no longer has it.
    receipt: Receipt | None = None
    release: Release | None = None
    live: Mapping[Ref, Object] = field(default_factory=dict, repr=False)  # Of a release's objects, only the metadata.
    foreseen: Mapping[Ref, Object] = field(default_factory=dict, repr=False)  # As the API would store them.
    refusals: Mapping[Ref, str] = field(default_factory=dict)
    is_name_taken: bool = False  # By a release that kubewright did not install.

    @property
    def released(self) -> dict[Ref, Object]:
        return {Ref.of(item): item for item in (self.release.objects if self.release else ())}


@dataclass(frozen=True, kw_only=True)
class Survey:
    standings: Mapping[str, Standing] = field(default_factory=dict)
    volumes: Mapping[str, str] = field(default_factory=dict)  # The provisioner of each.
    failures: Mapping[str, KubewrightError] = field(default_factory=dict)  # Bundles that could not be built.
    warnings: tuple[str, ...] = ()
    masker: Masker = field(default_factory=Masker, repr=False, compare=False)


async def survey(
    cluster: str,
    bundles: Sequence[Bundle],
    kube: Kube | None,
    reader: SecretReader,
    kubernetes: str,
    offline: BundleFile | None = None,
) -> Survey:
    """`kube` is None for a cluster that is yet to be made."""
    noted = await receipts.read_all(kube) if kube else {}
    reader.masker.learn(*(text for receipt in noted.values() for x in receipt.secrets for text in disguises(x)))
    pinned = [_pinned(bundle, noted.get(bundle.name)) for bundle in bundles]
    await sources.fetch_programs(offline)
    places = {(x.name, x.namespace) for x in bundles if x.chart} | {x.release for x in noted.values() if x.release}
    found = await asyncio.gather(*(releases.read(kube, *place) for place in places)) if kube else []
    in_helm = {place: release for place, release in zip(places, found, strict=False) if release}
    builts, failures = await _build_all(pinned, reader, kube, kubernetes, noted, in_helm, offline)
    cluster_wide = cluster_wide_kinds(kube, builts.values())
    standings = {
        name: Standing(
            built=builts[name].placed(cluster_wide) if name in builts else None,
            receipt=_placed(noted[name], cluster_wide) if name in noted else None,
        )
        for name in dict.fromkeys([*builts, *sorted(noted)])
    }
    volumes = {}
    if kube:
        looks = (
            _look(cluster, kube, name, _with_release(name, standing, in_helm, cluster_wide))
            for name, standing in standings.items()
        )
        standings = dict(zip(standings, await asyncio.gather(*looks), strict=True))
        volumes = await _volumes(kube) if noted.keys() - builts.keys() else {}
    warnings = (
        f"{bundle.name} stays at {kept.version}. To take the catalogue's, set its version to {bundle.version}."
        for bundle, kept in zip(bundles, pinned, strict=True)
        if bundle.version != kept.version
    )
    return Survey(
        standings=standings, volumes=volumes, failures=failures, warnings=tuple(warnings), masker=reader.masker
    )


def _pinned(bundle: Bundle, receipt: Receipt | None) -> Bundle:
    if bundle.is_default_version and receipt and receipt.is_addon and receipt.version and bundle.version:
        return replace(bundle, version=receipt.version)
    return bundle


def _placed(receipt: Receipt, cluster_wide: Collection[Kind]) -> Receipt:
    """When it was written, the cluster may not have known a kind. The same object must not pass for two."""
    return receipt.model_copy(
        update={"objects": tuple(x.placed(receipt.namespace, cluster_wide) for x in receipt.objects)}
    )


async def _build_all(
    bundles: Sequence[Bundle],
    reader: SecretReader,
    kube: Kube | None,
    kubernetes: str,
    noted: Mapping[str, Receipt],
    in_helm: Releases,
    offline: BundleFile | None,
) -> tuple[dict[str, Built], dict[str, KubewrightError]]:
    slots = asyncio.Semaphore(_AT_ONCE)

    async def attempt(bundle: Bundle) -> Built | KubewrightError:
        is_early = any(name not in noted or not noted[name].done for name in bundle.needs)
        is_upgrade = bool((release := in_helm.get((bundle.name, bundle.namespace))) and release.was_deployed)
        async with slots:
            try:
                return await build(
                    bundle, reader, kube, kubernetes, is_early=is_early, is_upgrade=is_upgrade, offline=offline
                )
            except KubewrightError as error:
                return error.masked(reader.masker.mask)

    results = dict(zip((x.name for x in bundles), await asyncio.gather(*map(attempt, bundles)), strict=True))
    builts = {name: result for name, result in results.items() if isinstance(result, Built)}
    return builts, {name: result for name, result in results.items() if not isinstance(result, Built)}


def _with_release(name: str, standing: Standing, in_helm: Releases, cluster_wide: Collection[Kind]) -> Standing:
    built = standing.built
    noted = standing.receipt.release if standing.receipt else None
    wanted = (name, built.bundle.namespace) if built and built.installation else None
    release = next((in_helm[place] for place in (noted, wanted) if place and place in in_helm), None)
    if release:
        items = objects.placed(release.objects, release.namespace, cluster_wide).values()
        release = replace(release, objects=list(items))
    return replace(standing, release=release, is_name_taken=wanted != noted and wanted in in_helm)


async def _look(cluster: str, kube: Kube, name: str, standing: Standing) -> Standing:
    built, receipt, release = standing.built, standing.receipt, standing.release
    own = built.own if built else {}
    in_chart = {Ref.of(x) for x in (*(release.objects if release else ()), *(built.hooks if built else ()))}
    # CRDs can be megabytes, and an add-on's agent may rewrite its own manifests. While their source is as it was,
    # only their presence is checked.
    is_downloaded = bool(built and built.bundle.urls)
    is_unchanged = bool(built and receipt and receipt.done == built.digest)
    compared = {ref: item for ref, item in own.items() if not (is_unchanged and (ref.type == CRD or is_downloaded))}
    leaving = set(receipt.objects if receipt else ()) - own.keys()
    live: dict[Ref, Object] = {}
    foreseen: dict[Ref, Object] = {}
    refusals: dict[Ref, str] = {}

    async def look_at(ref: Ref) -> None:
        wanted = compared.get(ref)
        is_whole = wanted or ref.kind == "StatefulSet"  # Its spec says whether it takes its claims along.
        if found := await kube.get(ref, like=wanted, only_metadata=not is_whole):
            live[ref] = found
        if wanted and kube.serves(wanted) and (found or ref.type != CRD):
            try:
                labelled = owned(wanted, cluster) if found is None or is_ours(found) else wanted
                foreseen[ref] = await kube.apply(labelled, manager_of(ref, name), dry_run=True)
            except ApiError as error:
                if not error.status:
                    raise
                refusals.update({ref: error.cause} if found or error.status in (400, 422) else {})

    await asyncio.gather(*map(look_at, {*(built.everything if built else ()), *leaving, *in_chart}))
    return replace(standing, live=live, foreseen=foreseen, refusals=refusals)


async def _volumes(kube: Kube) -> dict[str, str]:
    found = {}
    for volume in await kube.list(("", "PersistentVolume")):
        claim = dig(volume, "spec", "claimRef")
        metadata = volume["metadata"]
        name = f"{metadata['name']} (of {claim['namespace']}/{claim['name']})" if claim else metadata["name"]
        made_by = dig(metadata, "annotations", "pv.kubernetes.io/provisioned-by")
        found[name] = dig(volume, "spec", "csi", "driver") or made_by or ""
    return found
