"""The VPC, its subnet, and the firewall. Each opening is a rule, so a new one opens before the old one closes."""

from collections.abc import Iterator
from typing import Any

from kubewright.providers.base import FIREWALL, owner_labels
from kubewright.providers.firewall_rules import openings
from kubewright.providers.google import names
from kubewright.providers.tofu_machines.wishes import Wishes
from kubewright.spec.cloud_keys import Firewall
from kubewright.spec.nodes import mesh_of
from kubewright.tofu.config import Block, Part

_LOWEST_PRIORITY = 65534
_RULES = Part(FIREWALL, "the firewall", ("firewall",))


def _name(wishes: Wishes, *words: str | None) -> str:
    record = wishes.record
    title = "-".join(filter(None, (record.prefix, *words)))
    return names.unique(title, record.name, record.scope, wishes.settings.region, *words)


def tags_of(wishes: Wishes, pool: str) -> list[str]:
    """That of all the provider's machines, and the pool's."""
    return [_name(wishes), _name(wishes, pool)]


def _marked(wishes: Wishes, kind: str, name: str, arguments: dict[str, Any], part: Part) -> Block:
    marks = owner_labels(wishes.record) | {names.REGION_MARK: wishes.settings.region or ""}
    return Block(kind, name, {"name": name, "description": names.described(marks)} | arguments, part)


def network(wishes: Wishes) -> list[Block]:
    """The subnet comes last."""
    settings = wishes.settings.network
    part = Part("network", "the network", (*wishes.path, "network"))
    brought = settings and settings.existing
    vpc = _marked(wishes, names.NETWORK, _name(wishes), {"auto_create_subnetworks": False}, part)
    subnet = {"network": brought or vpc["id"], "ip_cidr_range": wishes.holdings.offer.range}
    return [*[vpc] * (not brought), _marked(wishes, names.SUBNET, _name(wishes), subnet, part)]


def firewall(wishes: Wishes, vpc: str) -> Iterator[Block]:
    if wishes.spec.firewall is False:
        return

    def rule(words: tuple[str | None, ...], **arguments: Any) -> Block:
        arguments = {"network": vpc, "target_tags": [_name(wishes)], "direction": "INGRESS"} | arguments
        return _marked(wishes, names.FIREWALL, _name(wishes, *words), arguments, _RULES)

    everything = {"protocol": "all"}
    if mesh_of(wishes.spec) is None:
        yield rule(("inside",), allow=everything, source_tags=[_name(wishes)])
    for pool, table in openings(wishes.spec, wishes.record).items():
        for (direction, protocol, port), given in table.items():
            # The machines have no IPv6. Google would read a rule with no range as one for all.
            if ranges := [text for text in given if ":" not in text]:
                inward, outward = {"source_ranges": ranges}, {"direction": "EGRESS", "destination_ranges": ranges}
                yield rule(
                    (pool, direction, protocol, port),
                    allow={"protocol": {"gre": "47"}.get(protocol, protocol), "ports": port and [port]},
                    target_tags=[_name(wishes, pool)],
                    **(inward if direction == "in" else outward),
                )
    if (wishes.spec.firewall or Firewall()).egress != "open":
        near, far = [wishes.holdings.offer.range], ["0.0.0.0/0"]
        yield rule(("out-inside",), direction="EGRESS", allow=everything, destination_ranges=near)
        yield rule(("out",), direction="EGRESS", deny=everything, destination_ranges=far, priority=_LOWEST_PRIORITY)
