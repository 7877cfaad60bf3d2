"""The container images that an add-on or a workload will run, as far as its objects tell."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

from kubewright.addons.building import Built
from kubewright.addons.objects import CRD, Object, Ref, dig
from kubewright.spec.install_keys import full_image_name

_CONTAINERS = ("containers", "initContainers")
_CALICO = ("node", "cni", "typha", "kube-controllers", "apiserver", "csi", "node-driver-registrar")


def images_of(built: Built) -> set[str]:
    """By their full names."""
    named = [text for x in _containers_of(built) for text in (x.get("image"), *_handed_on(x))]
    named += (text for item in _objects(built) for text in _of_calico(item, built.bundle.version))
    return {name for text in named if isinstance(text, str) and (name := full_image_name(text))}


def always_pulled(built: Built) -> set[str]:
    """Those for which the kubelet asks the registry even when the node has them."""
    found = set()
    for container in _containers_of(built):
        if name := full_image_name(text := str(container.get("image"))):
            is_latest = text.partition("@")[0].endswith(":latest") or name.endswith(":latest")
            if (container.get("imagePullPolicy") or ("Always" if is_latest else "")) == "Always":
                found.add(name)
    return found


def _objects(built: Built) -> list[Object]:
    return [item for item in (*built.everything.values(), *built.hooks) if Ref.of(item).type != CRD]


def _containers_of(built: Built) -> Iterator[dict[str, Any]]:
    def below(data: Any) -> Iterator[dict[str, Any]]:
        """At any depth, since custom resources hold pods' templates too."""
        for key, value in data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ():
            if key in _CONTAINERS and isinstance(value, list):
                yield from (item for item in value if isinstance(item, dict) and item.get("image"))
            else:
                yield from below(value)

    return below(_objects(built))


def _handed_on(container: dict[str, Any]) -> Iterator[str]:
    """An operator is told the images of its pods in flags like --engine-image, or in variables."""
    words = [str(word) for key in ("command", "args") for word in container.get(key) or ()]
    pairs = [*itertools.pairwise(words), *(word.partition("=")[::2] for word in words)]
    pairs += ((str(dig(item, "name")), str(dig(item, "value"))) for item in container.get("env") or ())
    return (text for key, text in pairs if re.fullmatch(r"(?i)[-\w]*image[-\w]*", key) and re.search("/.+[:@]", text))


def _of_calico(item: Object, version: str) -> Iterator[str]:
    """Its operator has their names compiled in."""
    if Ref.of(item).type == ("operator.tigera.io", "Installation") and version:
        registry = dig(item, "spec", "registry") or "quay.io"
        path = dig(item, "spec", "imagePath") or "calico"
        prefix = f"{registry.rstrip('/')}/{path}/{dig(item, 'spec', 'imagePrefix') or ''}"
        yield from (f"{prefix}{name}:v{version.removeprefix('v')}" for name in _CALICO)
