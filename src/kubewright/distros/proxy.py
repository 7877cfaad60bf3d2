"""The variables that send a host through the file's proxy, and past it for the cluster's own addresses."""

from collections.abc import Iterator
from urllib.parse import quote, urlsplit

from kubewright.distros.base import Layout
from kubewright.errors import RefusedError
from kubewright.hosts.batch import digest
from kubewright.spec.values import address_in, is_ip

AUTHORITY, PASSWORD = "(install) authority", "(proxy) password"  # Among a layout's `registry_secrets`.
# Whole ranges, so that a new node changes nothing on the others.
_PRIVATE = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16", "fc00::/7")


def exceptions(layout: Layout) -> list[str]:
    spec, record, config = layout.spec, layout.record, layout.spec.kubernetes.config
    domain = config.get("cluster-domain") or config.get("ClusterConfiguration", {}).get("networking", {}).get(
        "dnsDomain"
    )
    own = ("localhost", "127.0.0.1", "::1", ".svc", f".{domain or 'cluster.local'}", *_PRIVATE)
    ranges = (*spec.network.pods, *spec.network.services, *spec.network.nodes, *record.machine_ranges)
    join = spec.kubernetes.rke2 and spec.kubernetes.rke2.join
    api = (spec.api.address, spec.api.floating_address, record.balancer, urlsplit(join.url).hostname if join else None)
    users = spec.kubernetes.install.proxy.no_proxy if spec.kubernetes.install.proxy else ()
    return list(dict.fromkeys(filter(None, (*own, *ranges, *api, *users))))


def variables(layout: Layout) -> dict[str, str]:
    """In both spellings, since programs differ in which they read."""
    if (proxy := layout.spec.kubernetes.install.proxy) is None:
        return {}
    url = proxy.url
    if proxy.username:
        password = layout.registry_secrets.get(PASSWORD)
        login = f"{quote(proxy.username, safe='')}:{quote(password, safe='') if password else '<secret password>'}"
        url = url.replace("://", f"://{login}@", 1)
    lower = {"http_proxy": url, "https_proxy": url, "no_proxy": ",".join(exceptions(layout))}
    return lower | {name.upper(): value for name, value in lower.items()}


def authority(layout: Layout) -> str | None:
    if layout.spec.kubernetes.install.authority is None:
        return None
    return layout.registry_secrets.get(AUTHORITY, "<secret authority>") + "\n"


def for_services(layout: Layout) -> dict[str, str]:
    """For the unit that pulls images. Only RKE2 pulls one itself, so elsewhere containerd alone gets the proxy."""
    prefix = "CONTAINERD_" * (layout.spec.kubernetes.distribution == "k3s")
    found = {prefix + name: value for name, value in variables(layout).items()}
    # A service reads the system's authorities only once, so a new one has to change its settings too.
    return found | ({"KUBEWRIGHT_AUTHORITY": digest(trusted)[:16]} if (trusted := authority(layout)) else {})


def refusals(layout: Layout) -> Iterator[RefusedError]:
    """RKE2 would reach such a node through the proxy, and naming each would restart all nodes for a new one."""
    if layout.spec.kubernetes.distribution != "rke2" or not layout.spec.kubernetes.install.proxy:
        return
    direct = exceptions(layout)
    for name, node in layout.record.nodes.items():
        for address in filter(is_ip, node.node_addresses):
            if address not in direct and not any(address_in(address, text) for text in direct if "/" in text):
                fix = "Add a range that holds all nodes' addresses to kubernetes.install.proxy.no_proxy."
                yield RefusedError(f"The other nodes would reach {name} at {address} through the proxy.", fix=fix)
