"""What RKE2 asks of the cloud."""

from tests.simulated.hetzner.cloud import document, pool
from tests.simulated.hetzner.test_making import rules


def test_between_public_addresses_the_firewall_lets_in_the_supervisor_and_the_tunnel(built):
    settings = {"kubernetes": {"distribution": "rke2"}, "network": {"wireguard": True}}
    found = rules(built(document(provider={"network": False}, **settings)))
    assert {("in", "tcp", "9345"), ("in", "udp", "51820")} <= found.keys() and ("in", "udp", "8472") not in found


def test_workers_alone_are_made_for_a_cluster_of_anothers(cloud):
    join = {"url": "https://k8s.example.com:9345", "token": {"env": "TOKEN"}}
    kubernetes = {"distribution": "rke2", "version": "1.34", "rke2": {"join": join}}
    world = cloud(document(kubernetes=kubernetes) | {"pools": {"work": pool(2)}})
    world.apply()
    assert sorted(world.all("servers")) == ["c-work-1", "c-work-2"] and world.plan().steps == ()
