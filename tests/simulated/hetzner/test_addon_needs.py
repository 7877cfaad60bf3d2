from kubewright.spec.cloud_keys import FirewallRule
from tests.simulated.hetzner.cloud import document, pool
from tests.unit.cluster.stand_ins import turn_on


def opened(world):
    return {(rule["direction"], rule["protocol"], rule.get("port")) for rule in world.all("firewalls")["c"]["rules"]}


def test_an_add_ons_rules_reach_the_firewall_and_never_shut_the_way_out(built, monkeypatch):
    before = opened(world := built(document()))
    turn_on(
        monkeypatch, "web", firewall={"in": FirewallRule(port="443"), "out": FirewallRule(direction="out", port="25")}
    )
    world.apply()
    assert opened(world) - before == {("in", "tcp", "443")}


def test_between_public_addresses_the_pod_networks_own_ports_are_open(built, monkeypatch):
    turn_on(monkeypatch, "cilium", "network", node_ports=(("udp", 51871),))
    network = {"plugin": "cilium", "wireguard": True}
    world = built(document(provider={"network": False}, pools={"work": pool()}, network=network))
    assert {port for _, protocol, port in opened(world) if protocol == "udp"} == {"51871"}
