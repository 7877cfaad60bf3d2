"""What Kubestack installs on a cluster, as its workloads and add-ons."""

import re

from kubewright.importers.kubestack.modules import Module
from kubewright.importers.kubestack.overlay_table import OVERLAY, SHAPE
from kubewright.importers.kubestack.overlays import Overlay
from kubewright.importers.kubestack.reading import name_of
from kubewright.importers.kubestack.workspace import Workspace
from kubewright.importers.settings import Settings
from kubewright.importers.source import Document
from kubewright.importers.values import Unknown

_INGRESS = "ingress-nginx"
_LAST_WITH_MANIFESTS = 14


def features_of(space: Workspace, cluster: Document) -> Document:
    """The keys `addons` and `workloads`."""
    addons = dict(cluster.get("addons", {}))
    workloads = _manifests(space)
    has_address = bool(cluster["domain"] and cluster["domain"]["ingress"])
    overlays = [part for part in space.parts if part.kind == OVERLAY]
    names = dict[str, str]()
    for module in overlays:
        old = module.settings(space.environment)
        short = module.label.removeprefix(f"{space.cluster.label}_")
        key = "" if module.call.key is None or module.call.key == space.cluster.call.key else module.call.key
        name = name_of(f"{re.sub('^(service|feature)_', '', short)}-{key}", {*workloads, _INGRESS, *addons})
        overlay = Overlay(space, module, old, name)
        if has_address and module.catalogue_entry == "nginx" and not old.has("resources") and _INGRESS not in addons:
            addons[_INGRESS], names[module.place] = _ingress(space, module, old), _INGRESS
            if more := overlay.paths(old, "additional_resources"):
                workloads[name] = {"kustomize": more, "namespace": _INGRESS, "needs": [_INGRESS]}
        elif workload := overlay.workload():
            workloads[name], names[module.place] = workload, name
    for module in (x for x in overlays if names.get(x.place) in workloads):
        labels = re.findall(r"module\.([-\w]+)", module.call.block.literal("depends_on"))
        workloads[names[module.place]]["needs"] = [
            names[x.place] for x in overlays if x.label in labels and x.place in names
        ]
    _report_records(space, has_ingress=_INGRESS in addons, has_address=has_address)
    return {"addons": addons or None, "workloads": workloads or None}


def _manifests(space: Workspace) -> Document:
    """The early releases apply one overlay with the cluster."""
    path = space.cluster.inputs.text("manifest_path")
    usual = f"manifests/overlays/{space.environment}"
    release = space.cluster.flat_release
    if not path and release is not None and release <= _LAST_WITH_MANIFESTS and (space.source.folder / usual).is_dir():
        path = usual
    return {"manifests": {"kustomize": [space.source.path_in_result(path)]}} if path else {}


def _ingress(space: Workspace, module: Module, old: Settings) -> Document:
    """Only the add-on takes the reserved address, so it stands for the catalogue's manifests."""
    space.source.note(
        f"{module.place} becomes the add-on {_INGRESS}, at kubewright's version, and takes the domain's address."
    )
    counts = [(item.text("name"), item.number("count")) for item in old.sections("replicas")]
    patches = old.peek("patches")
    if isinstance(patches, list) and len(patches) == 1 and _sets_address(patches[0]):
        old.idle("The add-on's Service takes the reserved address by itself.", "patches")
    for key in ("variant", *(key for key in SHAPE if key != "replicas")):
        old.unsupported(key, f"The add-on is a chart, and takes no overlay. Say it in addons.{_INGRESS}.values.")
    return {"replicas": next((count for name, count in counts if name == "ingress-nginx-controller"), 2)}


def _sets_address(patch: object) -> bool:
    text = patch.get("patch") if isinstance(patch, dict) else None
    return isinstance(text, Unknown) and any(cause.endswith(".default_ingress_ip") for cause in text.causes)


def _report_records(space: Workspace, *, has_ingress: bool, has_address: bool) -> None:
    for inputs in (part.inputs for part in space.parts if part.kind.endswith("elb-dns")):
        for key in () if has_ingress else ("ingress_service_name", "ingress_service_namespace", "using_nlb"):
            inputs.unsupported(key, "Only an ingress add-on takes the domain's addresses. Add one, like traefik.")
    if has_address and not has_ingress and any(part.kind == OVERLAY for part in space.parts):
        space.source.note(
            "The domain leads to a new address, which an ingress add-on such as traefik takes by itself. "
            "For a Service of your own, see `kubewright output ingress-address`."
        )
