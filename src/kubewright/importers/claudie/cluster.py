"""One of a manifest's clusters, as a document."""

import re
from collections.abc import Iterable
from ipaddress import IPv4Network, ip_network

from kubewright.importers.claudie import autoscaling, ports
from kubewright.importers.claudie.balancers import balancing
from kubewright.importers.claudie.fleet import Fleet
from kubewright.importers.claudie.machines import DATA_PATH
from kubewright.importers.claudie.manifest import Manifest
from kubewright.importers.claudie.names import Variables
from kubewright.importers.claudie.proxy import has_login, proxy_of
from kubewright.importers.settings import Settings
from kubewright.importers.source import Document
from kubewright.importers.tables import not_supported
from kubewright.spec.machine_ranges import PRIVATE_RANGES
from kubewright.spec.values import OLDEST_MINOR, address_in, is_ip

NO_CONTROL_PLANE = not_supported(
    "Its cluster has no control pool that can be imported. Give that one at Hetzner, AWS, Google or Azure, or a static"
    " one, and import again."
)
_SERVICES = "10.96.0.0/12"
_SSH_PORT = 22522
_LONGHORN = {
    "path": DATA_PATH,
    "values": {
        "defaultSettings": {
            "defaultDataLocality": "best-effort",
            "nodeDrainPolicy": "block-for-eviction-if-contains-last-replica",
        }
    },
}


def cluster_document(manifest: Manifest, name: str, key: str, variables: Variables) -> Document | None:
    """None if it would have no control plane."""
    settings = manifest.clusters[name]
    balancers = manifest.balancers_of(name)
    listed = settings.section("pools")
    nodes_range = _range(settings)
    control = manifest.pools_in(listed, "control")
    compute = manifest.pools_in(listed, "compute")
    pools = [*control, *compute]
    roles = [role for balancer in balancers.values() for role in ports.roles_of(balancer, manifest).values()]
    if not control:
        for part in (
            settings,
            *roles,
            *(x.settings for x in compute),
            *(x.account.settings for x in compute if x.account),
        ):
            manifest.leave_out(part, NO_CONTROL_PLANE)
        return None
    autoscales = (
        any(map(autoscaling.bounds_of, compute))
        and autoscaling.fits_one_network(
            pools, len(balancers) + 2
        )  # One for the API, and maybe one more control plane.
        and _suits_hetzner(nodes_range)
        and not (has_login(settings) or any(map(ports.needs_a_pool, roles)))
    )
    if autoscales:
        variables.source.note(f"{key} {autoscaling.WITHOUT_MESH}")
    fleet = Fleet(manifest, variables, autoscales)
    for role, own in (("control-plane", control), ("worker", compute)):
        for pool in own:
            fleet.add(pool, role)
    fleet.make_control_planes_odd(listed)
    document = balancing(balancers, fleet) | {"pools": fleet.pools(), "providers": fleet.providers(nodes_range)}
    proxy = proxy_of(settings, key, variables, is_at_hetzner=any(pool.cloud == "hetzner" for pool in pools))
    version = _version(settings, autoscaling.oldest_minor(compute) if autoscales else OLDEST_MINOR)
    has_cloud = any("hosts" not in pool for pool in document["pools"].values())
    privacy = {"wireguard": True} if autoscales else {"mesh": {"range": nodes_range}}
    return document | {
        "name": key,
        "kubernetes": {"distribution": "kubeadm", "version": version, "install": {"proxy": proxy}},
        "network": {"plugin": "cilium", **privacy, "services": _services(nodes_range, document["pools"].values())},
        "ssh": {"port": _SSH_PORT} if has_cloud and not manifest.is_inline else None,
        "firewall": {"icmp": True} if has_cloud else None,
        "addons": {"cilium": {"hubble": True}, "longhorn": _LONGHORN, "hetzner-csi": False if autoscales else None},
    }


def _range(settings: Settings) -> str | None:
    if text := settings.text("network"):
        try:
            return str(IPv4Network(text.strip(), strict=False))
        except ValueError:
            settings.unsupported("network", "It has to be an IPv4 range. The mesh has kubewright's usual one.")
    return None


def _suits_hetzner(nodes_range: str | None) -> bool:
    own = IPv4Network(nodes_range or PRIVATE_RANGES[0])
    return own.prefixlen <= 24 and any(own.subnet_of(IPv4Network(text)) for text in PRIVATE_RANGES)


def _services(nodes_range: str | None, pools: Iterable[Document]) -> str | None:
    """kubewright's own is a part of Claudie's, and leaves more room for the user's addresses."""
    addresses = (host["address"] for pool in pools for host in pool.get("hosts", {}).values())
    is_taken = any(is_ip(address) and address_in(address, _SERVICES) for address in addresses)
    return None if is_taken or (nodes_range and ip_network(nodes_range).overlaps(ip_network(_SERVICES))) else _SERVICES


def _version(settings: Settings, oldest: int) -> str | None:
    version = settings.text("version", "").strip().removeprefix("v")
    if (parts := re.fullmatch(r"1\.(\d{1,2})(\.\d+)?", version)) and int(parts[1]) < oldest:
        who = "kubewright" if oldest == OLDEST_MINOR else "Autoscaling"
        settings.unsupported(
            "version", f"{who} needs 1.{oldest} or newer, so {version} becomes 1.{oldest}. Try your workloads on it."
        )
        return f"1.{oldest}"
    return version or None
