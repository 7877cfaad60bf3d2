"""Hetzner's controller and disk driver, and the autoscaler."""

import re
from typing import Literal

from kubewright.importers.hetzner_k3s.layouts import Config
from kubewright.importers.hetzner_k3s.lines import flags
from kubewright.importers.hetzner_k3s.table import AUTOSCALER_TIMES, TABLE
from kubewright.importers.source import Document

Addon = Document | Literal[False] | None
_CCM, _CSI, _AUTOSCALER = "addons.cloud_controller_manager", "addons.csi_driver", "addons.cluster_autoscaler"
_MAKERS = re.compile(r"https://(?:raw\.githubusercontent|github)\.com/hetznercloud/\S*?/v(\d+\.\d+\.\d+)/")
_TAG = "v1.34.3"  # What hetzner-k3s runs on any release of Kubernetes.


def addons(old: Config, pools: dict[str, Document], version: str, *, has_mesh: bool, is_raised: bool) -> Document:
    """`is_raised`: the cluster gets a later Kubernetes than the input's, for which the input's pins were not made."""
    autoscaler = _autoscaler(old, [x for x in pools.values() if "autoscale" in x], version)
    if has_mesh:
        old.source.note(
            "With hosts of your own there is a mesh, and so no LoadBalancer services or volumes of Hetzner's."
        )
        for path in (f"{part}.{key}" for part in (_CCM, _CSI) for key in ("enabled", "manifest_url")):
            old.unsupported(path, "It cannot run in a mesh. Use a balancer pool, and addons.longhorn for volumes.")
            old.idle_unless_set(path)
        return {}
    controller = _of_hetzner(old, _CCM, is_raised)
    if controller is False and isinstance(autoscaler, dict):
        old.unsupported(
            f"{_CCM}.enabled", "The autoscaler needs it, so it is on. To run both yourself, set both false."
        )
        controller = None
    return {
        "hetzner-ccm": controller,
        "hetzner-csi": _of_hetzner(old, _CSI, is_raised),
        "cluster-autoscaler": None if autoscaler == {} else autoscaler,
    }


def _of_hetzner(old: Config, part: str, is_raised: bool) -> Addon:
    url = f"{part}.manifest_url"
    if not old.flag(f"{part}.enabled", True):
        old.idle("It is not installed.", url)
        return False
    if not (address := old.text(url)):
        return None
    if is_raised:
        old.unsupported(url, "The file has a later Kubernetes, and so the release that fits it. Pin one with version.")
    elif found := _MAKERS.match(address):
        return {"version": found[1]}
    else:
        old.unsupported(url, "It comes from its makers' chart. Change that with the add-on's version and values.")
    return None


def _autoscaler(old: Config, pools: list[Document], version: str) -> Addon:
    paths = [f"{_AUTOSCALER}.{key}" for key in TABLE.keys_under(_AUTOSCALER)]
    if not pools:
        old.idle("No pool is autoscaled.", "cluster_autoscaler_args", *paths)
        return None
    if not old.flag(f"{_AUTOSCALER}.enabled", True):
        old.idle("It is not installed.", "cluster_autoscaler_args", *(x for x in paths if not x.endswith("enabled")))
        return False
    if old.text(f"{_AUTOSCALER}.manifest_url").startswith("https://raw.githubusercontent.com/kubernetes/autoscaler/"):
        old.idle("The same autoscaler comes from its chart.", f"{_AUTOSCALER}.manifest_url")
    times = {key: old.text(f"{_AUTOSCALER}.{key}", usual) for key, usual in AUTOSCALER_TIMES.items()}
    changed = {key.replace("_", "-"): text for key, text in times.items() if text != AUTOSCALER_TIMES[key]}
    own = {"image_tag": _tag(old, pools, version), "extra_args": flags(old.root, "cluster_autoscaler_args") | changed}
    return {key: value for key, value in own.items() if value}


def _tag(old: Config, pools: list[Document], version: str) -> str | None:
    """kubewright sets it up in a way that takes 1.33, or 1.34 where the pools' images differ."""
    path = f"{_AUTOSCALER}.container_image_tag"
    least = 34 if len({x["image"] for x in pools}) > 1 else 33
    if _minor(tag := old.text(path)) >= least:
        return tag
    old.unsupported(path, f"kubewright needs the autoscaler of 1.{least} or later, and the file has such a one.")
    return None if _minor(version) >= least else _TAG


def _minor(version: str) -> int:
    found = re.match(r"v?1\.(\d\d?)", version)
    return int(found[1]) if found else 0
