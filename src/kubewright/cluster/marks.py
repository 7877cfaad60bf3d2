"""A node's labels, annotations and taints. kubewright removes only those that it or the distribution set."""

import json
from dataclasses import dataclass
from typing import Any

from kubewright.spec.values import split_taint

DRAINED = "kubewright-drained"
NO_BALANCERS = "node.kubernetes.io/exclude-from-external-load-balancers"
_OURS = "kubewright-managed"


@dataclass(frozen=True)
class Marks:
    labels: dict[str, str]
    annotations: dict[str, str]
    taints: tuple[str, ...]
    unwanted_labels: tuple[str, ...] = ()  # Of those that the distribution sets.

    def patch(self, node: dict[str, Any]) -> dict[str, Any] | None:
        """The merge patch that gives the Node object these marks, or None if it has them."""
        metadata = node["metadata"]
        ours = _read_ours(metadata.get("annotations", {}).get(_OURS, ""))
        wanted = [dict(zip(("key", "value", "effect"), split_taint(text), strict=True)) for text in self.taints]
        note = {
            "labels": sorted(self.labels),
            "annotations": sorted(self.annotations),
            "taints": sorted(map(_id, wanted)),
        }
        changes = {}
        for kind, entries in (("labels", self.labels), ("annotations", self.annotations | {_OURS: json.dumps(note)})):
            current = metadata.get(kind, {})
            target = dict.fromkeys((*ours.get(kind, ()), *self.unwanted_labels * (kind == "labels"))) | entries
            changes[kind] = {key: value for key, value in target.items() if current.get(key) != value}
        reopened: dict[str, Any] = {}
        if DRAINED in metadata.get("annotations", {}):
            changes["annotations"][DRAINED], reopened = None, {"unschedulable": None}
        taints = node.get("spec", {}).get("taints", [])
        managed = {*ours.get("taints", ()), *note["taints"]}
        present = {(_id(taint), taint.get("value", "")) for taint in taints if _id(taint) in managed}
        if present == {(_id(taint), taint["value"]) for taint in wanted}:
            return {"metadata": changes, "spec": reopened} if any(changes.values()) else None
        # Taints are replaced as a whole, and controllers write them too: the version makes a lost update fail.
        others = [taint for taint in taints if _id(taint) not in managed]
        return {
            "metadata": changes | {"resourceVersion": metadata["resourceVersion"]},
            "spec": reopened | {"taints": others + wanted},
        }


def describe(patch: dict[str, Any]) -> str:
    keys = [key for kind in ("labels", "annotations") for key in patch["metadata"][kind] if key != _OURS]
    keys = [key for key in keys if not key.startswith("kubewright-")] + list(patch["spec"])
    return f"the node differs from the file in {', '.join(keys)}" if keys else "kubewright's own marks differ"


def _id(taint: dict[str, str]) -> str:
    return f"{taint['key']}:{taint['effect']}"


def _read_ours(note: str) -> dict[str, list[str]]:
    try:
        return {kind: list(keys) for kind, keys in json.loads(note).items()}
    except (ValueError, TypeError, AttributeError):
        return {}


def kubelet_version(node: dict[str, Any] | None) -> str:
    return str((node or {}).get("status", {}).get("nodeInfo", {}).get("kubeletVersion", "")).removeprefix("v")


def not_ready(node: dict[str, Any] | None) -> str | None:
    """Why the Node object is not ready, if it is not."""
    if node is None:
        return "it is not registered"
    ready: dict[str, str] = next(
        (item for item in node.get("status", {}).get("conditions", ()) if item["type"] == "Ready"), {}
    )
    return None if ready.get("status") == "True" else str(ready.get("message", "it has not reported yet"))
