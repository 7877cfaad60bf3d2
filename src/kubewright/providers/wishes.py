"""The file and the record together. Each cloud adds what it has found, and plans from that."""

from dataclasses import dataclass, replace
from functools import cached_property

from kubewright.spec.cloud_keys import Provider
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import Node, provider_key, provider_of, stem_of, templates
from kubewright.spec.problems import KeyPath
from kubewright.store.records import ClusterRecord


@dataclass(frozen=True)
class CloudWishes:
    spec: ClusterSpec
    record: ClusterRecord

    @cached_property
    def settings(self) -> Provider:
        return provider_of(self.spec)

    @property
    def path(self) -> KeyPath:
        return "providers", provider_key(self.spec)

    @cached_property
    def nodes(self) -> dict[str, Node]:
        """Those that stay, also if their stage comes later."""
        wanted = templates(self.spec)
        return {name: replace(wanted[stem_of(name)], name=name) for name, x in self.record.nodes.items() if x.site}
