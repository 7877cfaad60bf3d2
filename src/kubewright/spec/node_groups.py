"""The cluster autoscaler's units. A group has one location, so a pool with several is shared out between them."""

from collections.abc import Iterator
from dataclasses import dataclass

from kubewright.digests import digest
from kubewright.spec.cloud_keys import Autoscale, Server

LONGEST_NAME = 46  # A server's name is its group's, a dash and 16 digits.


@dataclass(frozen=True, kw_only=True)
class NodeGroup:
    name: str
    pool: str
    location: str
    min: int
    max: int
    server: Server


def group_name(cluster: str, pool: str, location: str) -> str:
    """The only mark on the group's servers. The digest tells `shop`'s `staging-web` from `shop-staging`'s `web`."""
    return f"{cluster}-{pool}-{location}-{digest(f'{cluster} {pool}')[:6]}"


def pool_of_group(cluster: str, group: str, location: str) -> str | None:
    """None for another cluster's group."""
    pool = group.removeprefix(f"{cluster}-").rpartition(f"-{location}-")[0]
    return pool if group == group_name(cluster, pool, location) else None


def shared_out(cluster: str, pool: str, size: Autoscale, server: Server) -> Iterator[NodeGroup]:
    """The first locations take what is left over."""
    locations = list(dict.fromkeys(server.location or ()))
    for index, location in enumerate(locations[: size.max]):
        least, most = (len(range(index, total, len(locations))) for total in (size.min, size.max))
        name = group_name(cluster, pool, location)
        yield NodeGroup(name=name, pool=pool, location=location, min=least, max=most, server=server)
