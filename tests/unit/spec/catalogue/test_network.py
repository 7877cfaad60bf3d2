import re
from dataclasses import replace

import pytest

from tests.unit.spec.catalogue.clusters import (
    DUAL_STACK,
    HETZNER,
    PUBLIC,
    assert_refused,
    cluster_of,
    hetzner,
    k3s,
    values_of,
)
from tests.unit.spec.samples import LOCAL, STATIC

WIDE = hetzner("network: {range: 10.0.0.0/8}")
NATIVE = "addons: {cilium: {routing: native}}\n"
BESIDE_KUBE_PROXY = "addons: {cilium: {kube_proxy_replacement: false}}\n"


def ports_of(cluster):
    return set(cluster.addons[cluster.plugin].node_ports(cluster))


@pytest.mark.parametrize(("plugin", "expected"), [("flannel", []), ("calico", ["calico"]), ("cilium", ["cilium"])])
def test_the_plugin_brings_its_add_on_unless_it_is_built_in(tmp_path, plugin, expected):
    assert list(cluster_of(tmp_path, STATIC + f"network: {{plugin: {plugin}}}").addons) == expected


@pytest.mark.parametrize(
    ("text", "inside", "outside"),
    [
        (HETZNER, ["10.0.0.2", "10.0.255.9"], ["10.1.0.2", "110.0.0.2", "10.244.0.1"]),
        (STATIC + "network: {nodes: 192.0.2.0/28}\n", ["192.0.2.1", "192.0.2.15"], ["192.0.2.16", "192.0.2.150"]),
        (hetzner("network: {existing: 7}"), ["10.9.0.2", "172.31.0.2"], ["172.32.0.2", "203.0.113.1"]),
    ],
)
def test_flannel_finds_the_interface_by_the_nodes_range(tmp_path, text, inside, outside):
    cluster = cluster_of(tmp_path, text + "addons: {flannel: {}}")
    flags = values_of(cluster, "flannel")["flannel"]["args"]
    patterns = [flag.removeprefix("--iface-regex=") for flag in flags if flag.startswith("--iface-regex=")]
    assert [x for x in inside + outside if any(re.search(pattern, x) for pattern in patterns)] == inside
    assert not list(cluster.addons["flannel"].warnings(cluster))


def test_flannel_warns_when_it_has_to_guess_the_interface(tmp_path):
    cluster = cluster_of(tmp_path, STATIC + "addons: {flannel: {}}")
    (warning,) = cluster.addons["flannel"].warnings(cluster)
    assert "addons.flannel.interface" in warning
    assert ports_of(cluster) == {("udp", 8472)}


def test_flannel_in_dual_stack_over_wireguard(tmp_path):
    text = LOCAL + DUAL_STACK + "addons: {flannel: {interface: eth1}}"
    cluster = replace(cluster_of(tmp_path, text), wireguard=True)
    assert values_of(cluster, "flannel") == {
        "podCidr": "10.244.0.0/16",
        "podCidrv6": "fd00:1::/56",
        "flannel": {"backend": "wireguard", "args": ["--ip-masq", "--kube-subnet-mgr", "--iface=eth1"]},
    }
    assert ports_of(cluster) == {("udp", 51820), ("udp", 51821)}


@pytest.mark.parametrize(("wireguard", "mtu"), [(False, 1400), (True, 1390)])
def test_calico_leaves_room_for_its_tunnel(tmp_path, wireguard, mtu):
    cluster = replace(cluster_of(tmp_path, HETZNER + "network: {plugin: calico}"), wireguard=wireguard)
    values = values_of(cluster, "calico")
    assert values["installation"]["calicoNetwork"]["mtu"] == mtu
    assert values["defaultFelixConfiguration"].get("wireguardEnabled", False) == wireguard
    assert ports_of(cluster) == {("udp", 4789), ("tcp", 5473), *[("udp", 51820)] * wireguard}


def test_calico_has_a_pool_and_an_address_of_each_family(tmp_path):
    cluster = cluster_of(tmp_path, LOCAL + DUAL_STACK + "addons: {calico: {}}")
    network = values_of(cluster, "calico")["installation"]["calicoNetwork"]
    assert [pool["cidr"] for pool in network["ipPools"]] == ["10.244.0.0/16", "fd00:1::/56"]
    assert network["nodeAddressAutodetectionV4"] == network["nodeAddressAutodetectionV6"]
    assert "mtu" not in network


def test_cilium_reaches_the_api_without_kube_proxy(tmp_path):
    cluster = cluster_of(tmp_path, HETZNER + "network: {plugin: cilium}")
    values = values_of(cluster, "cilium")
    assert cluster.addons["cilium"].replaces_kube_proxy() and values["kubeProxyReplacement"]
    assert (values["k8sServiceHost"], values["k8sServicePort"]) == cluster.api
    assert (values["MTU"], values["routingMode"], values["hubble"]) == (1450, "tunnel", {"enabled": False})
    assert values["operator"]["replicas"] == 2
    assert values_of(replace(cluster, schedulable=1), "cilium")["operator"]["replicas"] == 1
    assert ports_of(cluster) == {("udp", 8472), ("tcp", 4240)}


def test_cilium_beside_kube_proxy(tmp_path):
    cluster = cluster_of(tmp_path, LOCAL + BESIDE_KUBE_PROXY)
    assert not cluster.addons["cilium"].replaces_kube_proxy()
    assert values_of(cluster, "cilium")["kubeProxyReplacement"] is False


def test_cilium_with_hubble_and_the_egress_gateway(tmp_path):
    text = LOCAL + "addons: {cilium: {egress_gateway: true, hubble: true, hubble_metrics: [dns, http]}}"
    cluster = cluster_of(tmp_path, text)
    values = values_of(cluster, "cilium")
    assert values["egressGateway"]["enabled"] and values["bpf"]["masquerade"]
    assert values["hubble"]["relay"]["enabled"] and values["hubble"]["metrics"]["enabled"] == ["dns", "httpV2"]
    assert ("tcp", 4244) in ports_of(cluster)


def test_cilium_over_the_internet_opens_no_vxlan(tmp_path):
    cluster = cluster_of(tmp_path, PUBLIC + "addons: {cilium: {}}")
    assert values_of(cluster, "cilium")["encryption"] == {"enabled": True, "type": "wireguard"}
    assert ports_of(cluster) == {("udp", 51871), ("tcp", 4240)}


def test_cilium_routes_natively_by_itself_or_through_hetzner(tmp_path):
    own = values_of(cluster_of(tmp_path, LOCAL + DUAL_STACK + NATIVE), "cilium")
    assert own["autoDirectNodeRoutes"] and own["ipv6"]["enabled"] and own["ipv6NativeRoutingCIDR"] == "fd00:1::/56"
    cluster = cluster_of(tmp_path, WIDE + NATIVE)
    assert not values_of(cluster, "cilium")["autoDirectNodeRoutes"]
    assert values_of(cluster, "hetzner-ccm")["env"]["HCLOUD_NETWORK_ROUTES_ENABLED"] == {"value": "true"}
    assert ports_of(cluster) == {("tcp", 4240)}


@pytest.mark.parametrize(
    ("text", "key", "words"),
    [
        (LOCAL + "addons: {calico: {}, cilium: {}}", "addons.cilium", "only one"),
        (STATIC + k3s() + "addons: {flannel: {}}", "addons.flannel", "k3s runs flannel itself"),
        (STATIC + "addons: {flannel: {interface: a b}}", "addons.flannel.interface", "like eth1"),
        (PUBLIC + "addons: {calico: {}}", "addons.calico", "unencrypted"),
        (STATIC + k3s("kube_proxy: false") + "addons: {calico: {}}", "addons.calico", "needs kube-proxy"),
        (STATIC + k3s("kube_proxy: false") + BESIDE_KUBE_PROXY, "addons.cilium.kube_proxy_replacement", "no service"),
        (STATIC + k3s("servicelb: true") + BESIDE_KUBE_PROXY, "addons.cilium.kube_proxy_replacement", "host ports"),
        (LOCAL + "addons: {cilium: {hubble_metrics: [dns]}}", "addons.cilium.hubble_metrics", "hubble: true"),
        (
            LOCAL + "addons: {cilium: {egress_gateway: true, kube_proxy_replacement: false}}",
            "addons.cilium.egress_gateway",
            "replaces kube-proxy",
        ),
        (PUBLIC + NATIVE, "addons.cilium.routing", "internet"),
        (HETZNER + NATIVE, "addons.cilium.routing", "10.0.0.0/8"),
        (WIDE + "addons: {cilium: {routing: native}, hetzner-ccm: false}", "addons.cilium.routing", "routes"),
        (WIDE + NATIVE + "network: {pods: 10.0.0.0/16}", "network.pods", "subnet, 10.0.0.0/24"),
    ],
)
def test_refusals(tmp_path, text, key, words):
    assert_refused(tmp_path, text, key, words)
