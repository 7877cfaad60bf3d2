"""A security group for each pool. Its rules change together, in one request."""

from collections.abc import Iterator, Mapping, Sequence
from ipaddress import IPv4Network, collapse_addresses
from typing import Any

from kubewright.providers import base
from kubewright.providers.azure.frame import Frame
from kubewright.providers.azure.kinds import FIREWALL, MAIN, MEMBERS, label
from kubewright.providers.firewall_rules import Traffic, openings
from kubewright.spec.cloud_keys import Firewall
from kubewright.spec.nodes import mesh_of
from kubewright.tofu.config import Block, Part

_PART = Part(base.FIREWALL, "the security groups", ("firewall",))
_FIRST_PRIORITY, _LAST_PRIORITY = 1000, 4096
# In JSON, OpenTofu wants each of a rule's arguments.
_BLANK = {
    **dict.fromkeys(("description", "source_address_prefix", "destination_address_prefix"), ""),
    **{
        f"{side}_{what}": ()
        for side in ("source", "destination")
        for what in ("port_ranges", "address_prefixes", "application_security_group_ids")
    },
}


def members(frame: Frame) -> Block | None:
    """Stands for the cluster's own machines in a rule. In a mesh they need no more than strangers get."""
    wishes = frame.wishes
    if mesh_of(wishes.spec) or not _is_own(frame):
        return None
    return Block(MEMBERS, MAIN, frame.placed(wishes.record.prefix, wishes.labels()), _PART)


def firewalls(frame: Frame) -> dict[str, Block]:
    """By pool. There are none if the user brings one, or wants none."""
    wishes, blocks = frame.wishes, {}
    for pool, opened in openings(wishes.spec, wishes.record).items() if _is_own(frame) else ():
        placed = frame.placed(f"{wishes.record.prefix}-{pool}", wishes.labels() | {base.POOL_LABEL: pool})
        blocks[pool] = Block(FIREWALL, label(pool), placed | {"security_rule": [*_rules(frame, opened)]}, _PART)
    return blocks


def _is_own(frame: Frame) -> bool:
    firewall = frame.wishes.spec.firewall
    return firewall is not False and not (firewall and firewall.existing)


def _rules(frame: Frame, opened: Mapping[Traffic, Sequence[str]]) -> Iterator[dict[str, Any]]:
    """Each direction ends by denying the rest. Azure's own last rules would let the whole network in, and its peers."""
    is_closed = (frame.wishes.spec.firewall or Firewall()).egress != "open"
    own = members(frame)
    for direction in ("in", "out") if is_closed else ("in",):
        allowed: list[tuple[str, str, str | None, dict[str, Any]]] = []
        if own:
            allowed.append(("cluster", "all", None, {"application_security_group_ids": [own["id"]]}))
        for (way, protocol, ports), texts in opened.items():
            # Azure refuses ranges that overlap.
            ranges = collapse_addresses(IPv4Network(text, strict=False) for text in texts if ":" not in text)
            if way == direction and (prefixes := list(map(str, ranges))):
                allowed.append((f"{protocol}-{ports or 'any'}", protocol, ports, {"address_prefixes": prefixes}))
        for priority, (name, protocol, ports, peers) in enumerate(allowed, _FIRST_PRIORITY):
            yield _rule(name, (direction, protocol, ports), peers) | {"access": "Allow", "priority": priority}
        rest = _rule("nothing-else", (direction, "all", None), {"address_prefix": "*"})
        yield rest | {"access": "Deny", "priority": _LAST_PRIORITY}


def _rule(name: str, traffic: Traffic, peers: dict[str, Any]) -> dict[str, Any]:
    direction, protocol, ports = traffic
    far, near = ("source", "destination") if direction == "in" else ("destination", "source")
    return {
        **_BLANK,
        "name": f"{direction}-{name}",
        "direction": f"{direction.title()}bound",
        "protocol": "*" if protocol == "all" else protocol.title(),
        "source_port_range": "*",
        "destination_port_range": ports or "*",
        f"{near}_address_prefix": "*",
        **{f"{far}_{key}": value for key, value in peers.items()},
    }
