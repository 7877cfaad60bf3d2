"""Moves an object between a release and another owner, without deleting it."""

from collections.abc import Iterable

from kubewright.addons.kube import ApiError, Kube
from kubewright.addons.objects import NAMESPACE, OWNER_LABEL, RELEASE_KEYS, Ref, dig, release_of

_CONFLICT = 409


async def from_release(kube: Kube, cluster: str, release: tuple[str, str], refs: Iterable[Ref]) -> None:
    """They become kubewright's own, which any workload may take. One that another release has taken meanwhile stays."""
    for ref in refs:
        for attempts_left in reversed(range(5)):
            live = await kube.get(ref, only_metadata=True)
            if live is None or release_of(live) != release:
                break
            marks = {"labels": {OWNER_LABEL: cluster}, "annotations": dict.fromkeys(RELEASE_KEYS)}
            try:
                await kube.merge(ref, {"metadata": marks | {"resourceVersion": live["metadata"]["resourceVersion"]}})
                break
            except ApiError as error:
                if error.status != _CONFLICT or not attempts_left:
                    raise


async def drop_fields(kube: Kube, ref: Ref, manager: str) -> None:
    """Those that only an earlier owner set would otherwise stay for ever."""
    shares = dig(await kube.get(ref, only_metadata=True), "metadata", "managedFields") or ()
    for share in (x for x in shares if (x.get("manager"), x.get("operation")) == (manager, "Apply")):
        await kube.apply(ref.bare(share["apiVersion"]), manager)


async def namespace_for(kube: Kube, release: tuple[str, str]) -> None:
    """For a chart that has its own namespace as a template. Helm needs it beforehand, and takes it only with these."""
    if await kube.get(ref := Ref(*NAMESPACE, "", release[1]), only_metadata=True) is None:
        annotations = dict(zip(RELEASE_KEYS, release, strict=True))
        marks = {"name": ref.name, "labels": {"app.kubernetes.io/managed-by": "Helm"}, "annotations": annotations}
        await kube.apply(ref.bare("v1") | {"metadata": marks}, "helm")
