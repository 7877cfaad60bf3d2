"""Chooses the address by which other nodes know a host. One choice serves the kubelet, etcd and the pod network."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from ipaddress import ip_address, ip_network

from kubewright.errors import KubewrightError
from kubewright.hosts.facts import Facts, Link


def shared_addresses(hosts: Iterable[Facts]) -> set[str]:
    """Those that several hosts have, like the NAT address of virtual machines. They identify nobody."""
    counts = Counter(address for facts in hosts for address in {link.address for link in facts.links})
    return {address for address, count in counts.items() if count > 1}


def within(address: str, ranges: Iterable[str]) -> bool:
    return any(ip_address(address) in ip_network(text) for text in ranges)


def choose(
    name: str,
    links: Sequence[Link],
    family: int,
    *,
    given: Sequence[str],
    declared: Sequence[str],
    ssh_address: str,
    unusable: Collection[str],
) -> Link:
    """In this order: the host's `node_address`, `network.nodes`, the SSH address, the default route's interface."""
    links = [link for link in links if ip_address(link.address).version == family]
    usable = [link for link in links if link.address not in unusable]
    if wanted := [str(ip_address(address)) for address in given if ip_address(address).version == family]:
        candidates = [link for link in links if link.address in wanted]
        among = f"equal to {wanted[0]}"
    elif ranges := [text for text in declared if ip_network(text).version == family]:
        candidates = [link for link in usable if within(link.address, ranges)]
        among = f"in {', '.join(ranges)}"
    else:
        by_ssh = [link for link in usable if link.address == ssh_address]
        candidates = by_ssh or [link for link in usable if link.is_default] or usable
        among = "of its own"
    if len({link.address for link in candidates}) != 1:
        amount = f"several IPv{family} addresses" if candidates else f"no IPv{family} address"
        listed = [f"{link.address} on {link.interface}{'' if link in usable else ' (shared)'}" for link in links]
        cause = f"It has: {', '.join(listed)}." if listed else ""
        fix = "Set its node_address, or network.nodes for all hosts."
        raise KubewrightError(f"{name} has {amount} {among}.", cause=cause, fix=fix)
    return candidates[0]


def overlaps(name: str, facts: Facts, ranges: Mapping[str, Sequence[str]]) -> Iterator[KubewrightError]:
    """`ranges` are by their key under `network`. A member has links in them by right."""
    for link in facts.links if facts.owner is None else ():
        for key, texts in ranges.items():
            if any(ip_network(link.network).overlaps(ip_network(text)) for text in texts):
                what = f"{link.network} on {link.interface} of {name} overlaps network.{key}."
                yield KubewrightError(what, fix=f"Move network.{key} to a range that no host uses.")
