"""`kubernetes.config`: kubeadm's and containerd's own settings, held to the keys that those programs have.

In config_keys.json a shape is "text", "number" (whole), "fraction", "flag" or "any", a list of one shape, or a map of
shapes, where "*" stands for every key.
"""

import dataclasses
import functools
import json
import re
from collections.abc import Iterator
from importlib import resources
from typing import Any

from kubewright.spec.problems import Fault, KeyPath, quoted, suggest
from kubewright.spec.tree import Unquoted

POOL_KINDS = ("InitConfiguration", "JoinConfiguration", "KubeletConfiguration", "containerd")

TAKEN_FROM = {
    "ClusterConfiguration.kubernetesVersion": "kubernetes.version",
    "ClusterConfiguration.clusterName": "name",
    "ClusterConfiguration.controlPlaneEndpoint": "api.address",
    "ClusterConfiguration.networking.podSubnet": "network.pods",
    "ClusterConfiguration.networking.serviceSubnet": "network.services",
    "KubeProxyConfiguration.clusterCIDR": "network.pods",
    "InitConfiguration.localAPIEndpoint": "a host's node_address",
    "InitConfiguration.nodeRegistration.taints": "a pool's taints",
    "JoinConfiguration.nodeRegistration.taints": "a pool's taints",
}
OWNED = {
    *TAKEN_FROM,
    *(f"ClusterConfiguration.{key}" for key in ("certificatesDir", "etcd.external", "etcd.local.dataDir")),
    *(f"InitConfiguration.{key}" for key in ("bootstrapTokens", "certificateKey")),
    *(f"JoinConfiguration.{key}" for key in ("discovery", "controlPlane", "caCertPath")),
    *(
        f"{kind}.{key}"
        for kind in ("InitConfiguration", "JoinConfiguration")
        for key in ("dryRun", "patches", "skipPhases", "nodeRegistration.name", "nodeRegistration.criSocket")
    ),
    *(f"containerd.{key}" for key in ("version", "root", "state", "grpc.address")),
}
_FLAGS = {"true": True, "false": False, "yes": True, "no": False, "on": True, "off": False}
_WHOLE = re.compile(r"-?(0|[1-9][0-9]{0,18})")
_DECIMAL = re.compile(r"-?[0-9]{1,16}(\.[0-9]{1,20})?(e-[0-9]{1,2})?")


@functools.cache
def _shapes() -> dict[str, Any]:
    shapes: dict[str, Any] = json.loads(resources.files(__package__).joinpath("config_keys.json").read_text())
    return shapes


def kinds() -> list[str]:
    return list(_shapes())


def typed_config(config: dict[str, Any]) -> dict[str, Any]:
    """Give each scalar the type of its key: `maxPods: "110"` is a number, and `imageTag: 3.10` stays text."""
    typed: dict[str, Any] = _typed(config, _shapes())
    return typed


def _typed(value: Any, shape: Any) -> Any:
    if isinstance(value, dict):
        shapes = shape if isinstance(shape, dict) else {}
        # Null leaves a key unset, but an unknown key stays, to be reported.
        is_open = not shapes or "*" in shapes
        items = ((key, child) for key, child in value.items() if child is not None or not (is_open or key in shapes))
        return {str(key): _typed(child, shapes.get(key, shapes.get("*", "any"))) for key, child in items}
    if isinstance(value, list):
        return [_typed(item, shape[0] if isinstance(shape, list) else "any") for item in value]
    if not isinstance(value, str):
        return value
    guess = shape == "any" and isinstance(value, Unquoted)
    if (shape == "flag" and value.lower() in _FLAGS) or (
        guess and value in ("true", "True", "TRUE", "false", "False", "FALSE")
    ):
        return _FLAGS[value.lower()]
    if (shape in ("number", "fraction") or guess) and _WHOLE.fullmatch(value):
        return int(value)
    if _DECIMAL.fullmatch(value) and (shape == "fraction" or (guess and "." in value and str(float(value)) == value)):
        return float(value)
    return str(value)


def config_faults(config: dict[str, Any], path: KeyPath) -> Iterator[Fault]:
    for fault in _faults(config, _shapes(), ()):
        yield dataclasses.replace(fault, path=(*path, *fault.path))


def _faults(value: Any, shape: Any, path: KeyPath) -> Iterator[Fault]:
    name = ".".join(map(str, path))
    if name in OWNED or path[1:] in (("apiVersion",), ("kind",)):
        fix = f"Use {TAKEN_FROM[name]} instead." if name in TAKEN_FROM else "Remove it."
        yield Fault(path, "kubewright sets this itself.", fix, in_key=True)
    elif isinstance(value, dict) and (isinstance(shape, dict) or shape == "any"):
        shapes = {"*": "any"} if shape == "any" else shape
        for key, child in value.items():
            if key in shapes or "*" in shapes or (len(path) == 1 and key in ("apiVersion", "kind")):
                yield from _faults(child, shapes.get(key, shapes.get("*")), (*path, key))
            else:
                yield Fault((*path, key), "Unknown key.", suggest(key, shapes), in_key=True)
        if (
            isinstance(path[-1] if path else None, int)
            and "name" in shapes
            and value.keys() <= shapes.keys() - {"name"}
        ):
            yield Fault(path, "This entry has no name.", "Add name: NAME.")
    elif isinstance(value, list) and (isinstance(shape, list) or shape == "any"):
        for index, item in enumerate(value):
            yield from _faults(item, "any" if shape == "any" else shape[0], (*path, index))
    elif isinstance(shape, dict):
        yield Fault(path, "This must be a map.", "Write its keys as key: value.")
    elif isinstance(shape, list):
        example = "[{name: NAME, value: VALUE}]" if path[-1] in ("extraArgs", "kubeletExtraArgs") else "[a, b]"
        yield Fault(path, "This must be a list.", f"Write it like {example}.")
    elif value is None or (shape == "text" and not isinstance(value, str)):
        yield Fault(path, "This must be text.", "Write one value.")
    elif shape == "flag" and not isinstance(value, bool):
        yield Fault(path, f"{quoted(value)} is neither true nor false.", "Write true or false.")
    elif shape == "number" and not isinstance(value, int):
        yield Fault(path, f"{quoted(value)} is not a whole number.", "Write digits only, with no leading zero.")
    elif shape == "fraction" and not isinstance(value, int | float):
        yield Fault(path, f"{quoted(value)} is not a number.", "Write one like 0.9.")


def overlay(base: Any, *layers: Any) -> Any:
    """Merge settings, later over earlier. Arguments, volumes and certificate names add to those before them."""
    for layer in layers:
        base = _overlay(base, layer, "")
    return base


def _overlay(base: Any, layer: Any, key: str) -> Any:
    if isinstance(base, dict) and isinstance(layer, dict):
        return base | {name: _overlay(base.get(name), value, name) for name, value in layer.items()}
    if isinstance(base, list) and key in ("extraArgs", "kubeletExtraArgs", "extraVolumes"):
        renamed = {item.get("name") for item in layer}
        return [item for item in base if item.get("name") not in renamed] + layer
    if isinstance(base, list) and key in ("certSANs", "ignorePreflightErrors"):
        return list(dict.fromkeys(base + layer))
    return layer
