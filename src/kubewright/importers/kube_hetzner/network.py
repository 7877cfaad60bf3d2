"""The provider, its private network and the pods'."""

from ipaddress import IPv4Network

from kubewright.importers.kube_hetzner.k3s_config import OwnSettings
from kubewright.importers.kube_hetzner.module import Module, filled
from kubewright.importers.ranges import free_part
from kubewright.importers.source import Document
from kubewright.spec.machine_ranges import USUAL_RANGE

PODS, SERVICES, _WHOLE = "10.42.0.0/16", "10.43.0.0/16", "10.0.0.0/8"
_PROTECTED = {"floating_ip": "floating_ips", "load_balancer": "balancers", "volume": "volumes"}


def network_of(module: Module, pools: Document, addons: Document, own: OwnSettings) -> Document:
    settings = module.settings
    pods = _range(module, "cluster_ipv4_cidr", PODS)
    services = _range(module, "service_ipv4_cidr", SERVICES)
    existing = next(iter(settings.texts("existing_network_id", [])), settings.section("existing_network").text("id"))
    if existing:
        settings.idle("The network that you bring has its own range.", "network_ipv4_cidr")
        module.note("Servers go into a subnet that your network has. Give it one that outlives the running cluster's.")
        whole = None
        network = {"existing": int(existing) if existing.isdecimal() else existing}
    else:
        holds_pods = addons.get("cilium", {}).get("routing") == "native"
        whole = _machine_range(module, [] if holds_pods else [pods, services])
        network = filled({"range": None if str(whole) == USUAL_RANGE else str(whole)})
    nat = _nat(module, pools, whole)
    if existing and nat is not None:
        module.note("nat sets the default route of your network, which the running cluster uses too. Bring another.")
    provider = {"type": "hetzner", "token": _token(module), "network": network, **_for_servers(module)}
    return {
        "providers": {"hetzner": filled(provider) | ({} if nat is None else {"nat": nat})},
        "network": {
            "plugin": settings.text("cni_plugin", "flannel"),
            "wireguard": _has_wireguard(module) or own.has_wireguard,
            "pods": str(pods),
            "services": str(services),
        },
    }


def _has_wireguard(module: Module) -> bool:
    settings = module.settings
    is_wanted = settings.flag("enable_wireguard", False)
    backend = settings.text("flannel_backend")
    if backend not in (None, "vxlan", "wireguard-native"):
        settings.unsupported("flannel_backend", "The file has VXLAN. For routing without it, use Cilium's native.")
    return (
        is_wanted if backend is None or settings.text("cni_plugin", "flannel") != "flannel" else "wireguard" in backend
    )


def _token(module: Module) -> Document | None:
    reference = module.secret(module.settings.take("hcloud_token"), "HCLOUD_TOKEN", "a token of the Hetzner project")
    return None if reference == {"env": "HCLOUD_TOKEN"} else reference


def _for_servers(module: Module) -> Document:
    settings = module.settings
    protection = module.settings.section("enable_delete_protection")
    if protection.flag("load_balancer"):
        module.note("protect covers the API's balancer. Protect the one that hetzner-ccm makes in Hetzner's console.")
    return {
        "ssh_keys": [text for key in ("hcloud_ssh_key_id", "ssh_hcloud_key_label") if (text := settings.text(key))],
        "reverse_dns": settings.text("base_domain"),
        "protect": [kind for key, kind in _PROTECTED.items() if protection.flag(key)],
    }


def _range(module: Module, key: str, default: str) -> IPv4Network:
    try:
        return IPv4Network(module.settings.text(key, default), strict=False)
    except ValueError:
        module.settings.unsupported(key, f"It has to be an IPv4 range. The file has {default}.")
        return IPv4Network(default)


def _machine_range(module: Module, taken: list[IPv4Network]) -> IPv4Network:
    """kube-hetzner has the pods inside the network. Here they lie beside it, unless Hetzner routes to them."""
    whole = _range(module, "network_ipv4_cidr", _WHOLE)
    part = IPv4Network(free_part(str(whole), map(str, taken)))
    if part != whole and module.settings.has("network_ipv4_cidr"):
        module.note(f"The private network is {part}, a part of {whole} that has no pods or services in it.")
    return part


def _nat(module: Module, pools: Document, whole: IPv4Network | None) -> Document | None:
    settings = module.settings
    if not settings.has("nat_router"):
        settings.idle("There is no NAT router.", "nat_router_subnet_index")
        return _nat_for_private_pools(module, pools)
    router = settings.section("nat_router")
    if router.flag("enable_sudo"):
        router.idle("ssh.user is an administrator there.", "enable_sudo")
    index = settings.number("nat_router_subnet_index")
    subnet = None
    if index is not None and whole and whole.prefixlen <= 21 and 0 < index < 256:
        subnet = str(list(whole.subnets(prefixlen_diff=8))[index])
    elif index is not None:
        settings.unsupported("nat_router_subnet_index", "The network has no such part. Set the provider's nat.subnet.")
    own = {"machine": router.text("server_type"), "location": router.text("location")}
    return filled(own | {"subnet": subnet, "labels": router.pairs("labels")})


def _nat_for_private_pools(module: Module, pools: Document) -> Document | None:
    """With it a server is private unless its pool says otherwise, so all others have to."""
    servers = [x for pool in pools.values() for x in (pool, *pool.get("nodes", {}).values())]
    if all(server.get("public_ipv4", True) for server in servers):
        return None
    for pool in pools.values():
        pool |= {key: pool.get(key, True) for key in ("public_ipv4", "public_ipv6")}
    module.note("The file adds a NAT router, one more server: nodes without IPv4 need it for their downloads.")
    return {}
