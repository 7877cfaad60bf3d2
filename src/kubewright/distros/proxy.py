"""The variables that send a host through the file's proxy, and past it for the cluster's own addresses."""

from collections.abc import Callable, Iterator, Sequence
from urllib.parse import quote, urlsplit

from kubewright.digests import digest
from kubewright.distros.base import Layout
from kubewright.errors import RefusedError
from kubewright.hosts.batch import STATE, Component, File
from kubewright.hosts.way_out import environment_file
from kubewright.spec.nodes import Node
from kubewright.spec.values import address_in, is_ip

AUTHORITY, PASSWORD = "(install) authority", "(proxy) password"  # Among a layout's `registry_secrets`.
# Whole ranges, so that a new node changes nothing on the others.
_PRIVATE = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16", "fc00::/7")
_CURRENT = f"{STATE}/no-proxy"


def _lasting(layout: Layout) -> list[str]:
    """A change to these restarts the service that has them. Nodes, providers and balancers come and go without one."""
    spec, record, config = layout.spec, layout.record, layout.spec.kubernetes.config
    domain = config.get("cluster-domain") or config.get("ClusterConfiguration", {}).get("networking", {}).get(
        "dnsDomain"
    )
    own = ("localhost", "127.0.0.1", "::1", ".svc", f".{domain or 'cluster.local'}", *_PRIVATE)
    of_nodes = record.mesh.ranges if record.mesh else record.machine_ranges
    ranges = (*spec.network.pods, *spec.network.services, *spec.network.nodes, *of_nodes)
    join = spec.kubernetes.rke2 and spec.kubernetes.rke2.join
    users = spec.kubernetes.install.proxy.no_proxy if spec.kubernetes.install.proxy else ()
    return list(dict.fromkeys(filter(None, (*own, *ranges, urlsplit(join.url).hostname if join else None, *users))))


def _uncovered(layout: Layout, listed: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each node's name and address. One that a cloud has yet to choose counts unless it is to be in a network."""
    ranges = [text for text in listed if "/" in text]
    for name, node in sorted(layout.record.nodes.items()):
        for address in (x for x in node.node_addresses if x not in listed):
            if not (any(address_in(address, x) for x in ranges) if is_ip(address) else layout.record.machine_ranges):
                yield name, address


def exceptions(layout: Layout) -> list[str]:
    spec, record = layout.spec, layout.record
    ranges = (text for _, provider in sorted(record.providers.items()) for text in provider.machine_ranges)
    api = (spec.api.address, spec.api.floating_address, record.balancer, record.join_address)
    listed = [*_lasting(layout), *ranges, *filter(None, (*api, *(spec.kubernetes.tls_names or ())))]
    return list(dict.fromkeys((*listed, *(address for _, address in _uncovered(layout, listed)))))


def _spelt_twice(lower: dict[str, str]) -> dict[str, str]:
    """Programs differ in which they read."""
    return lower | {name.upper(): value for name, value in lower.items()}


def _variables(layout: Layout, listing: Callable[[Layout], list[str]]) -> dict[str, str]:
    if (proxy := layout.spec.kubernetes.install.proxy) is None:
        return {}
    url = proxy.url
    if proxy.username:
        password = layout.registry_secrets.get(PASSWORD)
        login = f"{quote(proxy.username, safe='')}:{quote(password, safe='') if password else '<secret password>'}"
        url = url.replace("://", f"://{login}@", 1)
    return _spelt_twice({"http_proxy": url, "https_proxy": url, "no_proxy": ",".join(listing(layout))})


def variables(layout: Layout) -> dict[str, str]:
    """For commands."""
    return _variables(layout, exceptions)


def lasting_variables(layout: Layout) -> dict[str, str]:
    """For a file that is not to change with each node."""
    return _variables(layout, _lasting)


def authority(layout: Layout) -> str | None:
    if layout.spec.kubernetes.install.authority is None:
        return None
    return layout.registry_secrets.get(AUTHORITY, "<secret authority>") + "\n"


def _prefixed(layout: Layout, found: dict[str, str]) -> dict[str, str]:
    """Only RKE2 pulls an image itself, so elsewhere containerd alone gets the proxy."""
    prefix = "CONTAINERD_" * (layout.spec.kubernetes.distribution == "k3s")
    return {prefix + name: value for name, value in found.items()}


def for_services(layout: Layout) -> dict[str, str]:
    """For the unit that pulls images."""
    found = _prefixed(layout, lasting_variables(layout))
    # A service reads the system's authorities only once, so a new one has to change its settings too.
    return found | ({"KUBEWRIGHT_AUTHORITY": digest(trusted)[:16]} if (trusted := authority(layout)) else {})


def unit_lines(layout: Layout) -> list[str]:
    """They follow that unit's own variables."""
    return [f"EnvironmentFile=-{_CURRENT}"] * bool(layout.spec.kubernetes.install.proxy)


def current_exceptions(layout: Layout, node: Node) -> list[Component]:
    """The whole list, which the unit reads whenever it next starts. The user's own variables go before it."""
    if layout.spec.kubernetes.install.proxy is None:
        return []
    layers = (layout.spec.kubernetes.environment, *(layer.environment for layer in node.kubernetes))
    users = {name for layer in layers for name in layer or ()}
    found = _prefixed(layout, _spelt_twice({"no_proxy": ",".join(exceptions(layout))}))
    text = environment_file({name: value for name, value in found.items() if name not in users})
    return [Component("no-proxy", (File(_CURRENT, text),))]


def refusals(layout: Layout) -> Iterator[RefusedError]:
    """RKE2 would reach such a node through the proxy, and naming each would restart all nodes for a new one."""
    if layout.spec.kubernetes.distribution != "rke2" or not layout.spec.kubernetes.install.proxy:
        return
    for name, address in _uncovered(layout, _lasting(layout)):
        if is_ip(address):
            fix = "Add a range that holds all nodes' addresses to kubernetes.install.proxy.no_proxy."
            yield RefusedError(f"The other nodes would reach {name} at {address} through the proxy.", fix=fix)
