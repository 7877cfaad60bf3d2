"""From a bundle to the objects that it stands for."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from kubewright import files
from kubewright.addons import kustomize, objects, sources
from kubewright.addons.bundles import Bundle
from kubewright.addons.diffs import disguises
from kubewright.addons.helm import Installation, Rendered
from kubewright.addons.kube import Kube
from kubewright.addons.objects import CRD, NAMESPACE, Kind, Object, Ref, dig, map_leaves
from kubewright.addons.parameters import Parameters
from kubewright.airgap.bundle_file import BundleFile
from kubewright.digests import digest_of
from kubewright.errors import InputError, KubewrightError
from kubewright.spec.base import Secret
from kubewright.spec.secrets import SecretReader

# For a cluster that does not exist yet, and so cannot tell.
_CLUSTER_WIDE = {
    CRD,
    NAMESPACE,
    ("", "PersistentVolume"),
    ("apiregistration.k8s.io", "APIService"),
    ("networking.k8s.io", "IngressClass"),
    ("scheduling.k8s.io", "PriorityClass"),
    *(("storage.k8s.io", kind) for kind in ("CSIDriver", "StorageClass")),
    *(("rbac.authorization.k8s.io", kind) for kind in ("ClusterRole", "ClusterRoleBinding")),
    *(("admissionregistration.k8s.io", f"{kind}WebhookConfiguration") for kind in ("Mutating", "Validating")),
}


@dataclass(frozen=True, kw_only=True)
class Built:
    bundle: Bundle
    installation: Installation | None = None
    first: list[Object] = field(default_factory=list, repr=False)  # All of a bundle with no chart.
    released: list[Object] | None = field(default=None, repr=False)  # None where the chart cannot be rendered yet.
    hooks: list[Object] = field(default_factory=list, repr=False)
    last: list[Object] = field(default_factory=list, repr=False)
    variables: dict[str, str] = field(default_factory=dict, repr=False)  # For its command.
    secrets: tuple[str, ...] = field(default=(), repr=False)
    digest: str = ""
    public_digest: str = ""  # It leaves the secrets out, so that none can be guessed from it.

    @property
    def own(self) -> dict[Ref, Object]:
        """What kubewright applies itself."""
        return {Ref.of(item): item for item in (*self.first, *self.last)}

    @property
    def everything(self) -> dict[Ref, Object]:
        return self.own | {Ref.of(item): item for item in self.released or ()}

    def with_chart(self, rendered: Rendered) -> "Built":
        return replace(self, first=[*rendered.crds, *self.first], released=rendered.objects, hooks=rendered.hooks)

    def placed(self, cluster_wide: Collection[Kind]) -> "Built":
        def place(items: list[Object]) -> list[Object]:
            return list(objects.placed(items, self.bundle.namespace, cluster_wide).values())

        lists = {
            name: place(items) for name in ("first", "released", "hooks", "last") if (items := getattr(self, name))
        }
        return replace(self, **lists)  # type: ignore[arg-type]


def cluster_wide_kinds(kube: Kube | None, builts: Iterable[Built]) -> set[Kind]:
    crds = (item for built in builts for ref, item in built.everything.items() if ref.type == CRD)
    new = {
        (dig(x, "spec", "group"), dig(x, "spec", "names", "kind")) for x in crds if dig(x, "spec", "scope") == "Cluster"
    }
    return _CLUSTER_WIDE | new | {kind for kind, its in (kube.kinds if kube else {}).items() if not its.is_namespaced}


async def build(
    bundle: Bundle,
    reader: SecretReader,
    kube: Kube | None,
    kubernetes: str,
    *,
    is_early: bool,
    is_upgrade: bool,
    offline: BundleFile | None = None,
) -> Built:
    """It is early while something that it needs is not installed."""
    secrets: list[str] = []

    def reveal(value: Any) -> Any:
        if isinstance(value, Secret):
            secrets.append(reader.read(value))
            reader.masker.learn(*disguises(secrets[-1]))
            return secrets[-1]
        return value

    workload = bundle.workload
    parameters = Parameters(map_leaves(workload.parameters if workload else {}, reveal))
    first = map_leaves(bundle.prerequisites, reveal)
    last = map_leaves(bundle.companions, reveal)
    built = Built(bundle=bundle, first=first, last=last, variables=parameters.texts)
    if bundle.chart:
        values = map_leaves(parameters.fill(bundle.values), reveal)
        chart = await sources.chart(bundle, reader, offline)
        installation = Installation(name=bundle.name, namespace=bundle.namespace, chart=chart, values=values)
        basis: list[Any] = [sources.contents(chart, bundle.called), values, *first]
        rendered = await _rendered(bundle, installation, kube, kubernetes, is_early=is_early, is_upgrade=is_upgrade)
        built = replace(built, installation=installation)
        if rendered:
            built = built.with_chart(rendered)
    else:
        paths = await sources.manifests(bundle, reader, offline)
        if workload:
            items = await kustomize.build(bundle.name, workload, reader.folder, paths, parameters)
        else:
            items = [item for path in paths for item in _read(path, bundle)]
        basis = [*first, *items]
        built = replace(built, first=basis)
    command = workload.after if workload else None
    if unused := sorted(parameters.values.keys() - parameters.used if not command else ()):
        what = f"workloads.{bundle.name}.parameters.{unused[0]}: nothing in the workload has ${{{unused[0]}}}."
        raise InputError(what, fix="Use it, or remove it.")
    basis = [*basis, *last, bundle.namespace, command, parameters.texts]
    public = [dig(item, "metadata") if dig(item, "kind") == "Secret" else item for item in basis]
    return replace(
        built,
        secrets=tuple(dict.fromkeys(secrets)),
        digest=digest_of(basis),
        public_digest=digest_of(map_leaves(public, lambda leaf: _without(secrets, leaf))),
    )


def _without(secrets: list[str], leaf: Any) -> Any:
    for secret in secrets if isinstance(leaf, str) else ():
        leaf = leaf.replace(secret, "")
    return leaf


def _read(path: Path, bundle: Bundle) -> list[Object]:
    with files.named(path):
        return objects.parse(path.read_text("utf-8-sig", errors="replace"), f"A manifest of {bundle.called}")


async def _rendered(
    bundle: Bundle, installation: Installation, kube: Kube | None, kubernetes: str, *, is_early: bool, is_upgrade: bool
) -> Rendered | None:
    try:
        return await installation.render(kube, kubernetes, is_upgrade=is_upgrade)
    except KubewrightError as error:
        # A chart may ask for a kind or an object that only what it needs will make.
        if is_early and "specifications of the schema" not in error.cause:
            return None
        what = f"The chart of {bundle.called} does not work with its values."
        fix = f"Correct its values or its version{', or name what it needs' if bundle.workload else ''}."
        raise InputError(what, cause=error.cause, fix=fix) from None
