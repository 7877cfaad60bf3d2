"""`kubernetes.config` for k3s and RKE2: the keys of config.yaml, held to those that a role and a version accept."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from kubewright.spec.problems import Fault, KeyPath, quoted, suggest

Shape = Literal["flag", "list", "text"]

_OWNED_ARGUMENTS = {
    "etcd-arg": ("name", "data-dir", "wal-dir", "listen-client-urls", "listen-peer-urls", "force-new-cluster"),
    "kube-apiserver-arg": ("authentication-config", "encryption-provider-config", "etcd-servers", "secure-port"),
    "kube-controller-manager-arg": ("allocate-node-cidrs", "cluster-cidr"),
}


def shaped(*, flags: str, lists: str, texts: str) -> dict[str, Shape]:
    shapes: dict[Shape, str] = {"flag": flags, "list": lists, "text": texts}
    return {key: shape for shape, keys in shapes.items() for key in keys.split()}


def one_or_more(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _name(argument: object) -> str:
    return str(argument).lstrip("-").partition("=")[0]


def merge(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Later over earlier. A component's arguments add to those before them, and replace those of the same name."""
    merged: dict[str, Any] = {}
    for key, value in (item for layer in layers for item in layer.items() if item[1] is not None):
        if key.endswith("-arg"):
            renamed = set(map(_name, one_or_more(value)))
            value = [item for item in merged.get(key, ()) if _name(item) not in renamed] + one_or_more(value)
        merged[key] = value
    return merged


@dataclass(frozen=True, kw_only=True)
class ConfigKeys:
    title: str
    every_node: Mapping[str, Shape]
    servers_only: Mapping[str, Shape]
    cluster_wide: Sequence[str]
    since: Mapping[str, int]  # The first minor release whose every patch has the key. An unknown key is skipped.
    owned: Mapping[str, str]  # With what to use instead.

    def faults(self, config: Mapping[str, Any], path: KeyPath, *, minor: int, has_servers: bool) -> Iterator[Fault]:
        is_whole_cluster = path == ("kubernetes", "config")
        shapes = {**self.every_node, **self.servers_only}
        for key, value in config.items():
            where = (*path, key)
            if key in self.owned:
                fix = f"Use {self.owned[key]} instead." if self.owned[key] else "Remove it."
                yield Fault(where, "kubewright decides this itself.", fix, in_key=True)
            elif key not in shapes:
                yield Fault(where, f"{self.title} has no such key.", suggest(key, shapes), in_key=True)
            elif key in self.servers_only and not has_servers:
                fix = "Remove it." if is_whole_cluster else "Move it to kubernetes.config."
                yield Fault(where, "Only control planes take this.", fix, in_key=True)
            elif key in self.cluster_wide and not is_whole_cluster:
                yield Fault(where, "This holds for the whole cluster.", "Move it to kubernetes.config.", in_key=True)
            elif minor < self.since.get(key, 0):
                message = f"Not every {self.title} 1.{minor} has this key."
                yield Fault(where, message, f"Remove it, or use 1.{self.since[key]} or newer.", in_key=True)
            elif value is not None:
                yield from self._value_faults(key, shapes[key], value, where)

    def _value_faults(self, key: str, shape: Shape, value: Any, path: KeyPath) -> Iterator[Fault]:
        items = one_or_more(value) if shape == "list" else [value]
        if any(item is None or isinstance(item, dict | list) for item in items):
            example = "a list like [name=value]" if key.endswith("-arg") else "plain values"
            yield Fault(path, f"{self.title} takes no map or nested list here.", f"Write {example}.")
        elif shape == "flag" and not isinstance(value, bool):
            yield Fault(path, f"{quoted(value)} is neither true nor false.", "Write true or false, with no quotes.")
        else:
            for name in sorted(set(map(_name, items)).intersection(_OWNED_ARGUMENTS.get(key, ()))):
                fix = "Use kubernetes.authentication instead." if name == "authentication-config" else "Remove it."
                yield Fault(path, f"kubewright decides {name} itself.", fix)
