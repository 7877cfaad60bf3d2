"""Surveys as literal data."""

from kubewright.addons.building import Built
from kubewright.addons.bundles import Bundle
from kubewright.addons.helm import Installation
from kubewright.addons.installing import receipt_for
from kubewright.addons.objects import RELEASE_KEYS, Ref, owned
from kubewright.addons.releases import Release
from kubewright.addons.survey import Standing
from kubewright.spec.workload_keys import Workload

_VERSIONS = {"CustomResourceDefinition": "apiextensions.k8s.io/v1", "StatefulSet": "apps/v1", "Job": "batch/v1"}


def item(kind, name, annotations=None, **body):
    metadata = {"name": name} | ({} if kind in ("CustomResourceDefinition", "Namespace") else {"namespace": "apps"})
    metadata |= {"annotations": annotations} if annotations else {}
    return {"apiVersion": _VERSIONS.get(kind, "v1"), "kind": kind, "metadata": metadata, **body}


def built(name, *items, chart=False, values=None, is_addon=False, **settings):
    workload = None if is_addon else Workload(sensitive=["Login"])
    bundle = Bundle(**{"name": name, "namespace": "apps", "timeout": 1, "workload": workload} | settings)
    digest = repr((items, values, settings))
    if not chart:
        return Built(bundle=bundle, first=list(items), digest=digest)
    installation = Installation(name=name, namespace=bundle.namespace, chart=b"", values=values or {})
    return Built(bundle=bundle, installation=installation, released=list(items), digest=digest)


def installed(old, new):
    """As a survey finds it after `old` was installed."""
    live, release = {ref: owned(x, "c") for ref, x in old.own.items()}, None
    if old.installation:
        mark = {
            "metadata": {"annotations": dict(zip(RELEASE_KEYS, (old.bundle.name, old.bundle.namespace), strict=True))}
        }
        live |= dict.fromkeys(map(Ref.of, old.released), mark)
        values = old.installation.values
        release = Release(
            namespace=old.bundle.namespace, status="deployed", version="", values=values, objects=old.released
        )
    return Standing(built=new, receipt=receipt_for(old), release=release, live=live, foreseen=new.own if new else {})
