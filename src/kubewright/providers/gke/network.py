"""The VPC, its subnets, Cloud NAT, the IAP proxy, and the cluster's DNS zone."""

from collections.abc import Iterator
from typing import Any

from kubewright.providers.gke import names
from kubewright.providers.managed import DOMAIN, NETWORK, Wishes
from kubewright.spec.machine_ranges import node_range
from kubewright.spec.managed.gke_checks import gke_of, has_nat
from kubewright.spec.managed.gke_keys import CloudNat, FlowLogs
from kubewright.spec.managed.naming import Site, domain_of
from kubewright.tofu.config import Block, Expression, Part

NODES = Expression("google_compute_subnetwork.nodes.id")
NAT = "google_compute_router_nat.main"

_IAP_RANGE = "35.235.240.0/20"
_PROXY_SCRIPT = f"""#!/bin/sh
set -e
command -v tinyproxy || {{ apt-get update && apt-get install -y tinyproxy; }}
printf '%s\\n' 'User tinyproxy' 'Group tinyproxy' 'Port {names.PROXY_PORT}' 'Timeout 3600' 'Allow {_IAP_RANGE}' \\
  'ConnectPort 443' 'PidFile "/run/tinyproxy/tinyproxy.pid"' >/etc/tinyproxy/tinyproxy.conf
systemctl restart tinyproxy
"""


def _own(key: str, noun: str) -> Part:
    return Part(key.replace("_", "-"), noun, ("kubernetes", "gke", key))


def labels_of(wishes: Wishes) -> dict[str, str]:
    return (wishes.site.provider.labels or {}) | wishes.owner


def _named(wishes: Wishes, suffix: str = "") -> dict[str, str]:
    name = "-".join(filter(None, (wishes.site.name, suffix)))
    return {"name": name, "description": names.mark(wishes.spec.name, wishes.cluster_id)}


def vpc_of(wishes: Wishes) -> str:
    network = wishes.site.provider.network
    return str(network.existing) if network and network.existing else Expression("google_compute_network.main.id")


def proxy_zone(site: Site) -> str:
    return site.location if site.location != site.provider.region else f"{site.location}-b"


def network(wishes: Wishes) -> Iterator[Block]:
    own = gke_of(wishes.spec)
    part = Part(NETWORK, "the network", (*wishes.provider_path, "network"))

    def subnet(name: str, text: str, part: Part, **more: Any) -> Block:
        arguments = _named(wishes, name) | {"network": vpc_of(wishes), "ip_cidr_range": text} | more
        return Block("google_compute_subnetwork", name, arguments, part)

    if isinstance(vpc_of(wishes), Expression):
        yield Block("google_compute_network", "main", {**_named(wishes), "auto_create_subnetworks": False}, part)
    logs = _flow_logs(own.flow_logs) if own.flow_logs else None
    yield subnet("nodes", node_range(wishes.site.provider), part, private_ip_google_access=True, log_config=logs)
    if own.proxy_range:
        part = _own("proxy_range", "the subnet for gateways")
        yield subnet("proxy", own.proxy_range, part, purpose="REGIONAL_MANAGED_PROXY", role="ACTIVE")
    if own.psc_range:
        part = _own("psc_range", "the subnet for Private Service Connect")
        yield subnet("psc", own.psc_range, part, purpose="PRIVATE_SERVICE_CONNECT")
    if own.iap_proxy:
        yield (iap := subnet("iap", own.iap_proxy.range, _own("iap_proxy", "the IAP proxy")))
        yield from _proxy(wishes, iap)
    if has_nat(wishes.spec):
        yield from _nat(wishes, own.nat or CloudNat())


def _flow_logs(logs: FlowLogs) -> dict[str, Any]:
    return {
        "aggregation_interval": f"INTERVAL_{logs.interval[:-1]}_{'SEC' if logs.interval.endswith('s') else 'MIN'}",
        "flow_sampling": logs.sampling,
        "metadata": "INCLUDE_ALL_METADATA" if logs.metadata else "EXCLUDE_ALL_METADATA",
        "filter_expr": logs.filter,
    }


def _address(wishes: Wishes, name: str, part: Part) -> Block:
    return Block("google_compute_address", name, {**_named(wishes, name), "labels": labels_of(wishes)}, part)


def _nat(wishes: Wishes, nat: CloudNat) -> Iterator[Block]:
    part = _own("nat", "Cloud NAT")
    router = Block(
        "google_compute_router", "main", _named(wishes) | {"network": vpc_of(wishes)} | (nat.router or {}), part
    )
    addresses = [_address(wishes, f"nat-{number + 1}", part) for number in range(nat.addresses)]
    # Only the cluster's own subnets: a network of the user's may have a NAT for its others.
    subnets = [NODES, *[Expression("google_compute_subnetwork.iap.id")] * bool(gke_of(wishes.spec).iap_proxy)]
    arguments = {
        "name": wishes.site.name,
        "router": router["name"],
        "nat_ip_allocate_option": "MANUAL_ONLY" if addresses else "AUTO_ONLY",
        "nat_ips": [address["self_link"] for address in addresses],
        "source_subnetwork_ip_ranges_to_nat": "LIST_OF_SUBNETWORKS",
        "subnetwork": [{"name": subnet, "source_ip_ranges_to_nat": ["ALL_IP_RANGES"]} for subnet in subnets],
        "min_ports_per_vm": nat.min_ports,
        "enable_endpoint_independent_mapping": nat.endpoint_independent,
        "log_config": {"enable": nat.logs, "filter": "ERRORS_ONLY"},
    }
    yield from (router, *addresses, Block("google_compute_router_nat", "main", arguments, part))


def _proxy(wishes: Wishes, subnet: Block) -> Iterator[Block]:
    named = _named(wishes, "iap")
    rule = {
        "network": vpc_of(wishes),
        "source_ranges": [_IAP_RANGE],
        "target_tags": [named["name"]],
        "allow": {"protocol": "tcp", "ports": [str(names.PROXY_PORT)]},
    }
    machine = {
        "zone": proxy_zone(wishes.site),
        "machine_type": "e2-micro",
        "tags": [named["name"]],
        "labels": labels_of(wishes),
        "boot_disk": {"initialize_params": {"image": "projects/debian-cloud/global/images/family/debian-12"}},
        "network_interface": {"subnetwork": subnet["id"]},
        "metadata": {"startup-script": _PROXY_SCRIPT},
    }
    yield Block("google_compute_firewall", "iap", {**named, **rule}, subnet.part)
    yield Block("google_compute_instance", "iap", {**named, **machine}, subnet.part, keeps=("boot_disk",), after=(NAT,))


def domain(wishes: Wishes) -> Iterator[Block]:
    if not (wishes.spec.domain and (name := domain_of(wishes.spec))):
        return
    # Another domain is another zone, and the old one goes once the new one is there.
    key = f"zone-{names.short(name)}"
    arguments = {**_named(wishes, key), "dns_name": f"{name}.", "labels": labels_of(wishes)}
    yield (zone := Block("google_dns_managed_zone", key, arguments, DOMAIN))
    if wishes.spec.domain.ingress:
        yield (address := _address(wishes, "ingress", DOMAIN))
        for suffix, start in (("apex", ""), ("all", "*.")):
            record = {"managed_zone": zone["name"], "name": f"{start}{name}.", "type": "A", "ttl": 300}
            yield Block("google_dns_record_set", f"{key}-{suffix}", record | {"rrdatas": [address["address"]]}, DOMAIN)
