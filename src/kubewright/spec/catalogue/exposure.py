"""What the ingress controllers share: how traffic reaches them, and how many of them run."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from kubewright.spec.catalogue.entry import Addon, ServiceAddress, Surroundings
from kubewright.spec.chart_values import Values
from kubewright.spec.cloud_keys import BalancerPort, FirewallRule
from kubewright.spec.problems import Fault, quoted, suggest
from kubewright.spec.values import Name, PositiveCount

_BUNDLED_INGRESS = {"traefik", "ingress_nginx"}
Way = Literal["balancer", "hetzner-ccm", "servicelb", "host-ports", "cloud"]
Protocol = Literal["tcp", "udp"]

_SERVICE_TYPES: dict[Way, str] = {"balancer": "NodePort", "host-ports": "ClusterIP"}
_NODE_PORTS = range(30000, 32768)
_FIXED_NODE_PORTS = {80: 30080, 443: 30443}


@dataclass(frozen=True)
class Entrance:
    """A port that clients connect to, and how it reaches the pods."""

    port: int
    protocol: Protocol
    node_port: int | None = None
    host_port: int | None = None
    proxy_protocol: bool = False


class Ingress(Addon):
    role = "ingress"
    after = ("hetzner-ccm",)

    balancer: Name | None = Field(None, description="One of `balancers`, whose ports 80 and 443 then lead here.")
    host_ports: bool = Field(False, description="Listens on every worker's own ports, even where a balancer could.")
    replicas: PositiveCount | None = Field(None, description="One for each node up to three, unless set.")
    max_replicas: PositiveCount | None = Field(None, description="With it, pods are added as their CPU use grows.")
    disruption_budget: bool = Field(True, description="Drains take one of its pods at a time.")
    target_namespace: Name | None = Field(None, description="The add-on's name, unless set. A change reinstalls it.")

    def installed_in(self) -> str:
        return self.target_namespace or self.namespace

    def public_ports(self) -> dict[str, tuple[int, Protocol]]:
        return {"http": (80, "tcp"), "https": (443, "tcp")}

    def way(self, cluster: Surroundings) -> Way:
        if self.balancer:
            return "balancer"
        if self.host_ports:
            return "host-ports"
        if cluster.is_managed:
            return "cloud"
        if "servicelb" in cluster.bundled:  # Then hetzner-ccm makes no balancers.
            return "servicelb"
        return "hetzner-ccm" if "hetzner-ccm" in cluster.addons else "host-ports"

    def entrances(self, cluster: Surroundings) -> dict[str, Entrance]:
        return {name: self._entrance(cluster, *port) for name, port in self.public_ports().items()}

    def _entrance(self, cluster: Surroundings, port: int, protocol: Protocol) -> Entrance:
        match self.way(cluster):
            case "balancer" if front := self._balancer_ports(cluster, protocol).get(port):
                return Entrance(port, protocol, front.target_port or port, proxy_protocol=front.proxy_protocol)
            case "hetzner-ccm" if cluster.network_name:
                return Entrance(port, protocol, proxy_protocol=True)
            case "hetzner-ccm":  # The balancer comes through the firewall, which has to know the port.
                return Entrance(port, protocol, _FIXED_NODE_PORTS.get(port))
            case "host-ports":
                return Entrance(port, protocol, host_port=port)
        return Entrance(port, protocol)

    def _balancer_ports(self, cluster: Surroundings, protocol: Protocol = "tcp") -> dict[int, BalancerPort]:
        balancer = cluster.balancers.get(self.balancer or "")
        ports = balancer.ports.values() if balancer else ()
        return {item.port: item for item in ports if item.protocol == protocol}

    def _on_nodes(self, cluster: Surroundings) -> set[tuple[Protocol, int]]:
        """The ports that it takes on the nodes' own addresses."""
        is_servicelb = self.way(cluster) == "servicelb"
        entrances = self.entrances(cluster).values()
        ports = ((x.protocol, x.port if is_servicelb else x.host_port or x.node_port) for x in entrances)
        return {(protocol, port) for protocol, port in ports if port}

    def is_on_every_node(self, cluster: Surroundings) -> bool:
        return self.way(cluster) == "host-ports"

    def is_default_class(self, cluster: Surroundings) -> bool:
        is_taken = bool(cluster.bundled & _BUNDLED_INGRESS)
        return not is_taken and sum(isinstance(x, Ingress) for x in cluster.addons.values()) == 1

    def replica_count(self, cluster: Surroundings) -> int:
        return self.replicas or min(max(cluster.schedulable, 1), 3, self.max_replicas or 3)

    def autoscaling(self, cluster: Surroundings) -> Values:
        if not self.max_replicas:
            return {"enabled": False}
        return {"enabled": True, "minReplicas": self.replica_count(cluster), "maxReplicas": self.max_replicas}

    def has_budget(self, cluster: Surroundings) -> bool:
        """Drains leave a DaemonSet's pods alone."""
        return self.disruption_budget and not self.is_on_every_node(cluster)

    def service_spec(self, cluster: Surroundings) -> Values:
        families = {"ipFamilyPolicy": "PreferDualStack"} if len(cluster.services) > 1 else {}
        return {"type": _SERVICE_TYPES.get(self.way(cluster), "LoadBalancer"), **families} | (
            {"loadBalancerIP": address.ip} if (address := self._address(cluster)) and address.ip else {}
        )

    def _address(self, cluster: Surroundings) -> ServiceAddress | None:
        """Of several controllers, the first by name has it."""
        names = (name for name, x in cluster.addons.items() if isinstance(x, Ingress) and x.way(cluster) == "cloud")
        return cluster.ingress_address if min(names, default=None) == self.name else None

    def service_annotations(self, cluster: Surroundings) -> dict[str, str]:
        """The controller has the rest as defaults. It gets no name, because it adopts any balancer that has it."""
        if address := self._address(cluster):
            return dict(address.annotations)
        if self.way(cluster) != "hetzner-ccm":
            return {}
        return {"load-balancer.hetzner.cloud/uses-proxyprotocol": str(bool(cluster.network_name)).lower()}

    def proxy_ranges(self, cluster: Surroundings) -> list[str]:
        """A node that passes a connection on puts in its own address, which on a tunnel is one of the pods' range."""
        return [*cluster.node_ranges, *cluster.pods]

    def needs(self, cluster: Surroundings) -> tuple[str, ...]:
        return ("metrics-server",) if self.max_replicas and "metrics_server" not in cluster.bundled else ()

    def firewall(self, cluster: Surroundings) -> dict[str, FirewallRule]:
        ports = [] if self.balancer else sorted(self._on_nodes(cluster))
        return {f"{self.name}-{kind}-{port}": FirewallRule(protocol=kind, port=str(port)) for kind, port in ports}

    def warnings(self, cluster: Surroundings) -> Iterator[str]:
        if self.way(cluster) == "hetzner-ccm":
            yield f"hetzner-ccm makes a balancer for {self.name}. Hetzner bills it, and the plan's price leaves it out."

    def faults(self, cluster: Surroundings) -> Iterator[Fault]:
        if self.balancer:
            yield from self._balancer_fits(cluster, self.balancer)
        if self.host_ports and cluster.is_managed:
            yield Fault(("host_ports",), "The cloud's firewall lets nobody in at the nodes' own ports.", "Remove it.")
        elif self.is_on_every_node(cluster):
            yield from self._host_ports_work(cluster)
        elif self.replicas and self.max_replicas and self.replicas > self.max_replicas:
            yield Fault(("max_replicas",), f"This is less than the {self.replicas} replicas.", "Raise it.")
        yield from self._ports_are_free(cluster)

    def _balancer_fits(self, cluster: Surroundings, name: str) -> Iterator[Fault]:
        path = ("balancer",)
        fronts = self._balancer_ports(cluster)
        if self.host_ports:
            yield Fault(("host_ports",), "A balancer is set too.", "Keep one of them.")
        if name not in cluster.balancers:
            fix = suggest(name, cluster.balancers) if cluster.balancers else "Add it to balancers, or remove this."
            yield Fault(path, f"There is no balancer {quoted(name)}.", fix)
            return
        if not fronts.keys() & {80, 443}:
            fix = "Give it one, like https: {port: 443, target_port: 30443}."
            yield Fault(path, f"The balancer {name} has neither port 80 nor 443.", fix)
        entrances = [x for x in self.entrances(cluster).values() if x.node_port]
        for port in (x.port for x in entrances if x.node_port not in _NODE_PORTS):
            message = f"Port {port} of {name} does not lead to a node port."
            yield Fault(path, message, "Give it a target_port from 30000 to 32767.")
        if len({x.node_port for x in entrances}) < len({x.port for x in entrances}):
            yield Fault(path, f"Two ports of {name} lead to the same node port.", "Give each its own target_port.")
        if not cluster.network_name and any(x.proxy_protocol for x in entrances):
            message = "Without a private network, anyone could forge a client's address."
            yield Fault(path, message, f"Remove proxy_protocol from the ports of {name}.")

    def _host_ports_work(self, cluster: Surroundings) -> Iterator[Fault]:
        for key in (key for key in ("replicas", "max_replicas") if getattr(self, key)):
            yield Fault((key,), "On the nodes' own ports, each node runs one pod.", "Remove it.")
        if (cilium := cluster.addons.get("cilium")) and not cilium.replaces_kube_proxy():
            message = "This needs host ports, which Cilium serves only where it replaces kube-proxy."
            yield Fault((), message, "Remove addons.cilium.kube_proxy_replacement.")

    def _ports_are_free(self, cluster: Surroundings) -> Iterator[Fault]:
        others = {name: x for name, x in cluster.addons.items() if isinstance(x, Ingress) and name < self.name}
        taken = {name: other._on_nodes(cluster) for name, other in others.items()}
        if cluster.distribution == "rke2" and cluster.bundled & _BUNDLED_INGRESS - {self.name}:
            taken["RKE2's bundled ingress controller"] = {("tcp", 80), ("tcp", 443)}
        elif {"traefik", "servicelb"} <= cluster.bundled and self.name != "traefik":
            taken["k3s's bundled Traefik"] = {("tcp", 80), ("tcp", 443)}
        for name, ports in taken.items():
            if shared := ports & self._on_nodes(cluster):
                message = f"{name} has port {min(shared)[1]} on the nodes already."
                yield Fault((), message, "Keep one of them, or give each a balancer of its own.")
