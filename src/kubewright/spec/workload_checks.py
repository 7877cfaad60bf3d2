"""Mistakes in the user's own workloads."""

import graphlib
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from kubewright import files
from kubewright.spec.catalogue import ENTRIES
from kubewright.spec.model import ClusterSpec
from kubewright.spec.problems import Doubts, Fault, quoted, suggest
from kubewright.spec.workload_keys import Overlay, Workload, is_remote

_LONGEST_RELEASE_NAME = 53
_OF_A_REPOSITORY = ("version", "username", "password", "plain_http")


def workload_faults(spec: ClusterSpec, doubts: Doubts, addons: set[str]) -> Iterator[Fault]:
    workloads = spec.workloads or {}
    for name, workload in workloads.items():
        path = ("workloads", name)
        if name in addons:
            yield Fault(path, "An add-on has this name.", "Rename the workload.")
        if len(name) > _LONGEST_RELEASE_NAME:
            yield Fault(path, f"Helm takes names of up to {_LONGEST_RELEASE_NAME} characters.", "Shorten it.")
        if not doubts.about(*path, "*"):
            yield from (replace(fault, path=(*path, *fault.path)) for fault in _own_faults(workload))
        for other in (x for x in workload.needs if x not in {*workloads, *addons} and not doubts.about("workloads", x)):
            fix = (
                f"Add it under addons, as {other}: {{}}." if other in ENTRIES else suggest(other, [*workloads, *addons])
            )
            yield Fault((*path, "needs"), f"The cluster has no workload or add-on {quoted(other)}.", fix)
    try:
        graphlib.TopologicalSorter({name: workload.needs for name, workload in workloads.items()}).prepare()
    except graphlib.CycleError as error:
        circle = error.args[1][::-1]
        yield Fault(("workloads", circle[0], "needs"), f"{' needs '.join(circle)}.", "Break the circle.")


def missing_paths(spec: ClusterSpec, folder: Path) -> Iterator[str]:
    """No fault of the file's, since most commands do without them."""
    for name, workload in (spec.workloads or {}).items():
        chart = [workload.chart] if workload.chart and not workload.repository else []
        for location in (*chart, *(workload.kustomize or ()), *(workload.manifests or ())):
            if not is_remote(location) and not os.access(path := files.resolve(location, folder), os.F_OK):
                yield f"workloads.{name}: there is no {path}, and plan will need it."


def _idle(workload: Workload, keys: tuple[str, ...], message: str) -> Iterator[Fault]:
    return (Fault((key,), message, "Remove it.") for key in keys if getattr(workload, key))


def _own_faults(workload: Workload) -> Iterator[Fault]:
    if workload.chart:
        yield from _idle(workload, ("kustomize", "manifests", *Overlay.model_fields), "A chart does not take this.")
        yield from _chart_faults(workload, workload.chart)
        return
    makers = (workload.config_map_generator, workload.secret_generator, workload.generators, workload.components)
    if not (workload.kustomize or workload.manifests or any(makers)):
        yield Fault((), "This has nothing to install.", "Add chart, kustomize or manifests.")
        return
    yield from _idle(workload, ("repository", "values", "secret_values", *_OF_A_REPOSITORY), "Only a chart takes this.")
    for index, patch in enumerate(workload.patches or ()):
        if bool(patch.path) == bool(patch.patch):
            yield Fault(("patches", index), "A patch is either in a file or here.", "Give one of path and patch.")


def _chart_faults(workload: Workload, chart: str) -> Iterator[Fault]:
    is_oci = chart.startswith("oci://")
    if ("://" in chart and not is_oci) or chart.startswith("-") or (workload.repository and "/" in chart):
        fix = "Write its name, with the address as repository. Or write oci://HOST/PATH/NAME, or a folder, alone."
        yield Fault(("chart",), "This does not name a chart.", fix)
    elif not (is_oci or workload.repository):
        yield from _idle(
            workload, _OF_A_REPOSITORY, "With no repository, the chart is a folder and does not take this."
        )
    elif not workload.version:
        yield Fault((), "A chart from a repository needs a version.", "Add it, like version: 1.2.3.")
    if workload.plain_http and workload.repository and not workload.repository.startswith("oci://"):
        yield Fault(("plain_http",), "This is for oci:// alone.", "Remove it.")
    if bool(workload.username) != bool(workload.password):
        yield Fault((), "A login needs both username and password.", "Add the other.")
