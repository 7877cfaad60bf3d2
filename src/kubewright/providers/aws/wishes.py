"""What every builder of resources needs to know."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from kubewright.providers.aws import names
from kubewright.providers.aws.inventory import Holdings
from kubewright.providers.base import machine_step, owner_labels
from kubewright.providers.wishes import CloudWishes
from kubewright.spec.aws_checks import is_plain, stack_of
from kubewright.spec.nodes import Node
from kubewright.tofu.config import Block, Part


@dataclass(frozen=True)
class Wishes(CloudWishes):
    holdings: Holdings

    @cached_property
    def stack(self) -> str:
        return stack_of(self.spec, self.settings)

    def name(self, what: str, longest: int) -> str:
        """IAM's names hold for all regions, and a pool that moves is in two for a while."""
        return names.unique(self.record.prefix, self.record.id + self.record.scope, what, longest)

    def tags(self, name: str, node: str | None = None) -> dict[str, str]:
        own = {"Name": node or f"{self.record.name}-{name.removeprefix('_')}", names.RESOURCE_TAG: name}
        return (self.settings.labels or {}) | owner_labels(self.record, node) | own

    def tagged(
        self,
        kind: str,
        name: str,
        arguments: dict[str, Any],
        part: Part,
        title: str | None = None,
        **more: Any,
    ) -> Block:
        tags = self.tags(name := names.block_name(name), part.node) | arguments.get("tags", {})
        tags |= {"Name": title} if title else {}
        if kind.startswith(("aws_iam", "aws_lb")):
            tags = {key: value for key, value in tags.items() if is_plain(key + value)}
        return Block(kind, name, arguments | {"tags": tags}, part, **more)


def machine_part(node: Node) -> Part:
    return Part(machine_step(node.name), f"the machine {node.name}", node.path, node.name)
