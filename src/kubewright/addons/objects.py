"""Kubernetes objects as plain data, and the references to them."""

import base64
import functools
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, NamedTuple

import yaml
from yaml.composer import Composer

from kubewright.errors import InputError

Object = dict[str, Any]
Kind = tuple[str, str]  # With its group.

CRD, NAMESPACE, SECRET = ("apiextensions.k8s.io", "CustomResourceDefinition"), ("", "Namespace"), ("", "Secret")
JOB = ("batch", "Job")
_ALIAS = re.compile(r"[-:,\[] \*[\w-]+\s*($|[],}#])", re.MULTILINE)
RELEASE_KEYS = ("meta.helm.sh/release-name", "meta.helm.sh/release-namespace")
OWNER_LABEL = "kubewright-cluster"


class Ref(NamedTuple):
    """It leaves the API's version out, since that does not make another object."""

    group: str
    kind: str
    namespace: str
    name: str

    @classmethod
    def of(cls, item: Object) -> "Ref":
        metadata = item["metadata"]
        return cls(
            item["apiVersion"].rpartition("/")[0], item["kind"], metadata.get("namespace") or "", metadata["name"]
        )

    @property
    def type(self) -> Kind:
        return self.group, self.kind

    @property
    def is_custom(self) -> bool:
        return "." in self.group and (not self.group.endswith(".k8s.io") or self.group.startswith("gateway."))

    def placed(self, namespace: str, cluster_wide: Collection[Kind]) -> "Ref":
        return self._replace(namespace="" if self.type in cluster_wide else self.namespace or namespace)

    def bare(self, api_version: str) -> Object:
        metadata = {"name": self.name} | ({"namespace": self.namespace} if self.namespace else {})
        return {"apiVersion": api_version, "kind": self.kind, "metadata": metadata}

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}{'/' * bool(self.namespace)}{self.name}"


def placed(items: Iterable[Object], namespace: str, cluster_wide: Collection[Kind]) -> dict[Ref, Object]:
    found = {}
    for item in items:
        ref = Ref.of(item).placed(namespace, cluster_wide)
        metadata = {key: value for key, value in item["metadata"].items() if key != "namespace"}
        found[ref] = item | {"metadata": metadata | ({"namespace": ref.namespace} if ref.namespace else {})}
    return found


def dig(data: Any, *path: str) -> Any:
    for key in path:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def is_ours(item: Object) -> bool:
    return dig(item, "metadata", "labels", OWNER_LABEL) is not None


def release_of(item: Object) -> tuple[str, str] | None:
    name, namespace = (dig(item, "metadata", "annotations", key) for key in RELEASE_KEYS)
    return (name, namespace) if name else None


def manager_of(ref: Ref, bundle: str) -> str:
    """Several workloads may declare one namespace or CRD, so each has its own share of those."""
    return f"kubewright-{bundle}" if ref.type in (NAMESPACE, CRD) else "kubewright"


def for_applying(item: Object) -> Object:
    """Without what server-side apply would never settle."""
    if "aggregationRule" in item:  # A controller writes its rules.
        return {key: value for key, value in item.items() if key != "rules"}
    texts = item.get("stringData") if Ref.of(item).type == SECRET else None
    if isinstance(texts, dict) and all(isinstance(text, str) for text in texts.values()):
        # The API turns these into data, and would not notice that one has left.
        data = (item.get("data") or {}) | {key: base64.b64encode(text.encode()).decode() for key, text in texts.items()}
        return {key: value for key, value in item.items() if key != "stringData"} | {"data": data}
    return item


def owned(item: Object, cluster: str) -> Object:
    labels = (item["metadata"].get("labels") or {}) | {OWNER_LABEL: cluster}
    return item | {"metadata": item["metadata"] | {"labels": labels}}


def map_leaves(data: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(data, dict):
        return {key: map_leaves(value, change) for key, value in data.items()}
    return [map_leaves(item, change) for item in data] if isinstance(data, list | tuple) else change(data)


class _Loader(yaml.CSafeLoader):
    """Reads scalars as Kubernetes does. PyYAML, because a chart's CRDs are megabytes and this loader is compiled."""

    def construct_text(self, node: yaml.ScalarNode) -> Any:
        return node.value

    def construct_number(self, node: yaml.ScalarNode) -> Any:
        if ":" in node.value:  # Kubernetes has no base 60.
            return node.value
        return self.construct_yaml_int(node) if node.tag.endswith("int") else self.construct_yaml_float(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        return {key if isinstance(key, str) else str(key).lower(): value for key, value in mapping.items()}


for _tag in ("timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_text)
for _tag in ("int", "float"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_number)
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?[0-9]+(\.[0-9]*)?[eE][-+]?[0-9]+$"), list("-+0123456789")
)


class _AnchorLoader(Composer, _Loader):
    """Slower, and lets an anchor's name be used again, as YAML does."""

    def __init__(self, stream: str) -> None:
        _Loader.__init__(self, stream)
        Composer.__init__(self)

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        if isinstance(event := self.peek_event(), yaml.ScalarEvent | yaml.CollectionStartEvent) and event.anchor:
            self.anchors.pop(event.anchor, None)
        return super().compose_node(parent, index)


def parse(text: str, source: str) -> list[Object]:
    try:
        return list(_flattened(yaml.load_all(text, _AnchorLoader if _ALIAS.search(text) else _Loader), source))
    except (yaml.YAMLError, ValueError) as error:
        cause = getattr(error, "problem", None) or "A value cannot be read."  # The whole error would quote secrets.
        raise InputError(f"{source} does not give valid YAML.", cause=cause, fix="Correct it.") from None


def _flattened(documents: Iterable[Any], source: str) -> Iterator[Object]:
    for item in filter(None, documents):
        if str(dig(item, "kind")).endswith("List") and "items" in item:
            yield from _flattened(item["items"] or (), source)
        elif all(isinstance(dig(item, *path), str) for path in (["apiVersion"], ["kind"], ["metadata", "name"])):
            if not isinstance(item["metadata"].get("namespace") or "", str):
                raise InputError(f"{source} has a namespace that is no text.", fix="Put it in quotes.")
            yield item
        elif not dig(item, "metadata", "annotations", "helm.sh/hook"):  # Helm lets a hook have its name generated.
            what = f"{source} has a {dig(item, 'kind') or 'document'} without apiVersion, kind or metadata.name."
            raise InputError(what, fix="Give every object all three, as text.")


def by_template(manifest: str, source: str) -> Iterator[tuple[str, Object]]:
    """Each object of Helm's output, with the file that it came from."""
    pieces = re.split(r"^---\n# Source: (.*)\n", manifest, flags=re.MULTILINE)
    for path, text in zip(["", *pieces[1::2]], pieces[::2], strict=True):
        yield from ((path, item) for item in _parse_once(text.rstrip("\n") + "\n", path or source))


# A release's record mostly repeats what its chart has just rendered.
_parse_once = functools.lru_cache(maxsize=2048)(parse)


def dump(*items: Any) -> str:
    return yaml.dump_all(items, Dumper=_Dumper, allow_unicode=True, width=2**20)


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(
    str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)
)
