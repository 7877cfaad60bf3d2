"""Cilium."""

from collections.abc import Iterator
from ipaddress import ip_network
from typing import Literal

from pydantic import Field

from kubewright.spec.catalogue.entry import Addon, Chart, Surroundings
from kubewright.spec.catalogue.network import is_asked_for, is_over_internet, lacks_kube_proxy, pods_by_family
from kubewright.spec.chart_values import Values
from kubewright.spec.problems import Fault

HubbleMetric = Literal["dns", "drop", "flow", "flows-to-world", "http", "icmp", "port-distribution", "tcp"]


class Cilium(Addon):
    """A pod network on eBPF, with network policies. On with `network.plugin: cilium`."""

    name = "cilium"
    role = "network"
    namespace = "kube-system"
    origin = Chart("cilium", "https://helm.cilium.io", "1.19.6")

    routing: Literal["tunnel", "native"] = Field(
        "tunnel", description="`native` has no VXLAN. It takes one network segment, or the routes of `hetzner-ccm`."
    )
    kube_proxy_replacement: bool = Field(True, description="Cilium serves the services, and no kube-proxy runs.")
    egress_gateway: bool = Field(False, description="Lets policies send pods' traffic out through chosen nodes.")
    hubble: bool = Field(False, description="Records the flows, with a relay and a web interface.")
    hubble_metrics: tuple[HubbleMetric, ...] = Field((), description="What Hubble exports for Prometheus.")

    @classmethod
    def is_default(cls, cluster: Surroundings) -> bool:
        return is_asked_for(cls.name, cluster)

    def replaces_kube_proxy(self) -> bool:
        return self.kube_proxy_replacement

    def derive(self, cluster: Surroundings) -> Values:
        pods = pods_by_family(cluster)
        has_two_nodes = max(cluster.control_planes, cluster.schedulable) > 1
        values: Values = {
            "k8sServiceHost": cluster.api[0],
            "k8sServicePort": cluster.api[1],
            "kubeProxyReplacement": self.kube_proxy_replacement,
            "ipam": {"mode": "kubernetes"},
            "k8s": {f"requireIPv{family}PodCIDR": True for family in pods},
            **{f"ipv{family}": {"enabled": family in pods} for family in (4, 6)},
            "routingMode": self.routing,
            "hubble": self._hubble(cluster),
            # Otherwise a change of settings waits for the pods' next restart.
            "rollOutCiliumPods": True,
            "envoy": {"rollOutPods": True},
            "operator": {"replicas": 2 if has_two_nodes else 1, "rollOutPods": True},
        }
        if self.routing == "native":
            values |= {f"ipv{family}NativeRoutingCIDR": text for family, text in pods.items()}
            values["autoDirectNodeRoutes"] = cluster.provider.type != "hetzner"
        elif 4 not in pods:
            values["underlayProtocol"] = "ipv6"
        if cluster.mtu:
            values["MTU"] = cluster.mtu
        if cluster.wireguard:
            values["encryption"] = {"enabled": True, "type": "wireguard"}
        if self.egress_gateway:
            values |= {"egressGateway": {"enabled": True}, "bpf": {"masquerade": True}}
        return values

    def _hubble(self, cluster: Surroundings) -> Values:
        if not self.hubble:
            return {"enabled": False}
        return {
            "enabled": True,
            "relay": {"enabled": True},
            "ui": {"enabled": True},
            "metrics": {"enabled": ["httpV2" if name == "http" else name for name in self.hubble_metrics]},
            "peerService": {"clusterDomain": cluster.dns_domain},
            "tls": {"auto": {"method": "cronJob"}},  # Certificates that Helm makes run out after a year.
        }

    def node_ports(self, cluster: Surroundings) -> tuple[tuple[str, int], ...]:
        # VXLAN travels inside WireGuard, and must not be open to the internet beside it.
        has_vxlan = (self.routing == "tunnel" or self.egress_gateway) and not is_over_internet(cluster)
        ports = {
            ("tcp", 4240): True,
            ("tcp", 4244): self.hubble,
            ("udp", 8472): has_vxlan,
            ("udp", 51871): cluster.wireguard,
        }
        return tuple(port for port, is_used in ports.items() if is_used)

    def faults(self, cluster: Surroundings) -> Iterator[Fault]:
        if self.hubble_metrics and not self.hubble:
            yield Fault(("hubble_metrics",), "These come from Hubble, which is off.", "Add hubble: true.")
        if self.egress_gateway and not self.kube_proxy_replacement:
            message = "This works only where Cilium replaces kube-proxy."
            yield Fault(("egress_gateway",), message, "Remove kube_proxy_replacement: false.")
        if lacks_kube_proxy(cluster) and not self.kube_proxy_replacement:
            message = f"{cluster.distribution_title}'s kube-proxy is off too, so no service would work."
            yield Fault(("kube_proxy_replacement",), message, "Leave one of them on.")
        if "servicelb" in cluster.bundled and not self.kube_proxy_replacement:
            message = "servicelb needs host ports, which Cilium serves only where it replaces kube-proxy."
            yield Fault(("kube_proxy_replacement",), message, "Remove this, or switch servicelb off.")
        if self.routing == "native" and cluster.has_mesh:
            yield Fault(("routing",), "The mesh does not know the ranges that Cilium gives to pods.", "Use tunnel.")
        elif self.routing == "native" and cluster.provider.type == "google":
            yield Fault(("routing",), "A VPC of Google's does not route to pods' addresses.", "Use tunnel.")
        elif self.routing == "native" and cluster.provider.type == "hetzner":
            yield from self._hetzner_routes_pods(cluster)

    def _hetzner_routes_pods(self, cluster: Surroundings) -> Iterator[Fault]:
        pods = ip_network(cluster.pods[0])
        path = ("routing",)
        ranges = map(ip_network, cluster.node_ranges)
        if is_over_internet(cluster):
            yield Fault(path, "The internet does not route pods' addresses.", "Use tunnel.")
        elif "hetzner-ccm" not in cluster.addons:
            message = "Hetzner's network drops pods' packets without the routes that hetzner-ccm makes."
            yield Fault(path, message, "Remove hetzner-ccm: false, or use tunnel.")
        elif not any(whole.overlaps(pods) and whole.prefixlen < pods.prefixlen for whole in ranges):
            message = f"Nodes reach only the private network's range through it, and network.pods ({pods}) is outside."
            yield Fault(path, message, "Give the provider a network.range around it, like 10.0.0.0/8, or use tunnel.")
