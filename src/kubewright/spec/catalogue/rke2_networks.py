"""The pod networks that RKE2 brings along, fitted to the cluster as the catalogue's own are."""

from kubewright.spec.catalogue.cilium import Cilium
from kubewright.spec.catalogue.entry import Surroundings
from kubewright.spec.catalogue.fitting import any_taint
from kubewright.spec.catalogue.network import Calico, Flannel, lacks_kube_proxy, node_patterns, pods_by_family
from kubewright.spec.chart_values import Values


def chosen(cluster: Surroundings) -> str | None:
    has_addon = any(addon.role == "network" for addon in cluster.addons.values())
    return cluster.plugin if cluster.distribution == "rke2" and not has_addon else None


def node_ports(cluster: Surroundings) -> tuple[tuple[str, int], ...]:
    match chosen(cluster):
        case "canal":
            return Flannel().node_ports(cluster)
        case "calico":
            return Calico().node_ports(cluster)
        case "cilium":
            return Cilium().node_ports(cluster)
        case "flannel":
            return (("udp", 4789),)
    return ()


def values(cluster: Surroundings) -> Values:
    """For the chart of the one that is chosen."""
    return {"canal": _canal, "calico": _calico, "cilium": _cilium, "flannel": _flannel}[cluster.plugin](cluster)


def _canal(cluster: Surroundings) -> Values:
    flannel = {"backend": "wireguard" if cluster.wireguard else "vxlan"}
    if patterns := node_patterns(cluster):
        flannel["regexIface"] = "|".join(patterns)
    # The chart gives pods 1450, whatever the link and the tunnel leave.
    overhead = 80 if cluster.wireguard else 70 if 6 in pods_by_family(cluster) else 50
    return {"flannel": flannel, "calico": {"vethuMTU": (cluster.mtu or 1500) - overhead}}


def _flannel(cluster: Surroundings) -> Values:
    return {"flannel": {"args": Flannel().derive(cluster)["flannel"]["args"], "tolerations": any_taint()}}


def _calico(cluster: Surroundings) -> Values:
    network = Calico().derive(cluster)["installation"]["calicoNetwork"]
    # The chart has its own pools, from the cluster's ranges.
    fitted = {
        key: network[key] for key in ("containerIPForwarding", "nodeAddressAutodetectionV4", "mtu") if key in network
    }
    pods = pods_by_family(cluster)
    encrypted = {"felixConfiguration": {"wireguardEnabled": 4 in pods, "wireguardEnabledV6": 6 in pods}}
    return {"installation": {"calicoNetwork": fitted}} | (encrypted if cluster.wireguard else {})


def _cilium(cluster: Surroundings) -> Values:
    derived = Cilium(kube_proxy_replacement=lacks_kube_proxy(cluster)).derive(cluster)
    keys = ("k8sServiceHost", "k8sServicePort", "kubeProxyReplacement", "rollOutCiliumPods", "MTU", "encryption")
    return {key: derived[key] for key in (*keys, "underlayProtocol") if key in derived}
