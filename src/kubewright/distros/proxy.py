"""The variables that send a host through the file's proxy, and past it for the cluster's own addresses."""

from urllib.parse import quote

from kubewright.distros.base import Layout
from kubewright.hosts.batch import digest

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
    api = (spec.api.address, spec.api.floating_address, record.balancer)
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
    """A service reads the system's authorities only once, so a new one has to change its settings too."""
    trusted = authority(layout)
    return variables(layout) | ({"KUBEWRIGHT_AUTHORITY": digest(trusted)[:16]} if trusted else {})
