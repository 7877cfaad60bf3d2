"""The servers' networks, the pods', and the way to the API."""

from kubewright.importers.hetzner_k3s import firewall
from kubewright.importers.hetzner_k3s.layouts import Config
from kubewright.importers.ranges import free_part
from kubewright.importers.source import Document

_PRIVATE, _PUBLIC, _CNI = "networking.private_network", "networking.public_network", "networking.cni"
_BALANCER = "create_load_balancer_for_the_kubernetes_api"


def private_range(old: Config) -> str | None:
    """None without a private network."""
    for path in (f"{_PUBLIC}.use_local_firewall", "networking.ssh.use_private_ip"):
        old.idle_unless_set(path)
    if old.flag(f"{_PRIVATE}.enabled", True):
        old.idle("It has no effect with a private network.", f"{_PUBLIC}.use_local_firewall")
        return old.text(f"{_PRIVATE}.subnet", "10.0.0.0/16")
    old.idle("There is no private network.", f"{_PRIVATE}.subnet", f"{_PRIVATE}.existing_network_name")
    return None


def of_provider(old: Config, whole: str, pod_network: Document, *, routes_pods: bool) -> Document:
    if name := old.text(f"{_PRIVATE}.existing_network_name"):
        old.source.note("Servers go into a subnet that your network has. Give it one that outlives the old cluster's.")
        old.idle("The network that you bring has its own range.", f"{_PRIVATE}.subnet")
        return {"existing": f"Name={name}"}
    if (part := free_part(whole, () if routes_pods else (pod_network["pods"], pod_network["services"]))) != whole:
        old.source.note(f"The private network is {part}, a part of {whole} that has no pods or services in it.")
    return {"range": part}


def public_addresses(old: Config, has_private: bool) -> tuple[Document, bool]:
    """The keys for each pool, and whether that takes a NAT router."""
    has_ipv4 = old.flag(f"{_PUBLIC}.ipv4", True)
    has_ipv6 = old.flag(f"{_PUBLIC}.ipv6", True)
    if not has_ipv4 and not has_private:
        old.unsupported(f"{_PUBLIC}.ipv4", "Without a private network the servers need it. Turn that network on.")
    if has_ipv4 or not has_private:
        return {"public_ipv6": None if has_ipv6 else False}, False
    old.source.note("The servers have no public IPv4 address, so the file adds a NAT router, which costs a server.")
    return {"public_ipv6": has_ipv6 or None}, True


def pod_network(old: Config, has_private: bool, has_mesh: bool) -> Document:
    for path in ("disable_flannel", f"{_CNI}.flannel.disable_kube_proxy"):
        old.idle_unless_set(path)
    if not old.flag(f"{_CNI}.enabled", True):
        old.unsupported(f"{_CNI}.enabled", "A pod network is installed. Choose yours as network.plugin.")
    if (mode := old.text(f"{_CNI}.mode", "flannel")) not in ("flannel", "cilium"):
        old.unsupported(f"{_CNI}.mode", "hetzner-k3s has only flannel and cilium. Set network.plugin.")
    is_encrypted = old.flag(f"{_CNI}.encryption", not old.is_flat)
    if not is_encrypted and (has_mesh or not has_private):
        old.unsupported(f"{_CNI}.encryption", "Packets between public addresses are always encrypted.")
    elif has_mesh:
        old.idle("The mesh encrypts all that goes between nodes.", f"{_CNI}.encryption")
    return {
        "plugin": "cilium" if mode == "cilium" else None,
        "wireguard": not has_mesh and (is_encrypted or not has_private),
        "pods": old.text("networking.cluster_cidr", "10.244.0.0/16"),
        "services": old.text("networking.service_cidr", "10.43.0.0/16"),
    }


def api(old: Config, pools: dict[str, Document], has_private: bool, has_mesh: bool) -> Document:
    """The keys `api` and `balancers`."""
    address = old.text("api_server_hostname")
    allow = firewall.allowed(old, "api")
    is_asked_for = old.flag(_BALANCER, old.is_flat)
    balancer: Document | None = {} if is_asked_for and pools["control"]["count"] > 1 else None
    if is_asked_for and balancer is None:
        old.idle("One master gets no balancer in hetzner-k3s either.", _BALANCER)
    if allow is not None and not has_private and (balancer is not None or not has_mesh):
        old.unsupported("networking.allowed_networks.api", "It needs a private network. Turn that on to keep it.")
        old.source.note("The API is open to the whole internet: with no private network, the nodes come from there.")
        allow = None
    if balancer is None and any("autoscale" in x for x in pools.values()) and (allow is not None or not address):
        balancer = {"public": not address}
        old.source.note("Autoscaled nodes need a lasting address for the API, so the file adds a balancer, at a cost.")
    if allow is not None and balancer is not None and balancer.get("public", True):
        old.source.note("Hetzner's balancers have no firewall, so anyone reaches the API there despite api.allow.")
    return {
        "api": {"address": address or None, "balancer": None if balancer is None else "api", "allow": allow},
        "balancers": None if balancer is None else {"api": balancer},
    }
