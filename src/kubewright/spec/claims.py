"""Names and addresses that only one cluster, and in it only one host, may have."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import nodes_of
from kubewright.spec.problems import KeyPath


@dataclass(frozen=True)
class Claim:
    thing: Hashable
    shown: str
    owner: str
    path: KeyPath


def claims_of(spec: ClusterSpec) -> Iterator[Claim]:
    yield Claim(("cluster", spec.name), f"The name {spec.name}", "another cluster", ("name",))
    for key, address in spec.api:
        if address and (key == "address" or address != spec.api.address):
            # The API's address may be one of the cluster's own hosts; a floating address may not.
            yield Claim(("api", address), address, f"the API of {spec.name}", ("api", key))
    if floating := spec.api.floating_address:
        yield Claim((None, floating, None), floating, f"the API of {spec.name}", ("api", "floating_address"))
    for name, provider in spec.providers.items():
        for text in (provider.network and provider.network.range) or ():
            yield Claim(("range", text), text, f"the network of {spec.name}", ("providers", name, "network", "range"))
    for node in nodes_of(spec):
        if node.address is None:
            continue
        owner, site = f"the host {node.name} of {spec.name}", node.ssh.bastion.address if node.ssh.bastion else None
        # Hosts behind one forwarding address are told apart by their ports, once each names its own address.
        forwarded = bool(node.node_address) and node.address not in node.node_address
        thing = (site, node.address.lower(), node.ssh.port if forwarded else None)
        yield Claim(thing, node.address, owner, (*node.path, "address"))
        for address in node.node_address:
            if address != node.address:
                yield Claim((site, address, None), address, owner, (*node.path, "node_address"))
