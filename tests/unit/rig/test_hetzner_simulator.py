"""The simulator itself, as Hetzner's own clients see it."""

import os
import shutil
import subprocess
import threading

import hcloud
import pytest
import requests
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from hcloud.firewalls import FirewallResource, FirewallResourceLabelSelector, FirewallRule
from hcloud.images import Image
from hcloud.load_balancer_types import LoadBalancerType
from hcloud.load_balancers import (
    LoadBalancerAlgorithm,
    LoadBalancerHealthCheck,
    LoadBalancerService,
    LoadBalancerTarget,
    LoadBalancerTargetLabelSelector,
)
from hcloud.locations import Location
from hcloud.networks import NetworkRoute, NetworkSubnet
from hcloud.server_types import ServerType

from tests.rig.hetzner import labels
from tests.rig.hetzner.errors import ApiError

FSN1 = Location(name="fsn1")
SERVER = {"server_type": "cx23", "image": "debian-13", "location": "fsn1"}
SUBNET = {"type": "cloud", "network_zone": "eu-central", "ip_range": "10.0.1.0/24"}
NO_PUBLIC = {"enable_ipv4": False, "enable_ipv6": False}
WEB = {"type": "label_selector", "label_selector": {"selector": "role=web"}}


@pytest.fixture
def sdk(hetzner):
    client = hcloud.Client(hetzner.token, api_endpoint=hetzner.endpoint, timeout=5)
    client._client._retry_max_retries = 0
    return client


@pytest.fixture
def done(hetzner, sdk):
    def wait(*actions):
        hetzner.clock.advance(1)
        assert {sdk.actions.get_by_id(action.id).status for action in actions} == {"success"}

    return wait


@pytest.fixture
def http(hetzner):
    with requests.Session() as session:
        session.trust_env, session.headers["Authorization"] = False, f"Bearer {hetzner.token}"
        yield lambda method, path, body=None, **more: session.request(
            method, hetzner.endpoint + path, json=body, timeout=5, **more
        )


def refusal(function, *arguments, **named):
    with pytest.raises((hcloud.APIException, ApiError)) as caught:
        function(*arguments, **named)
    return caught.value.code


def add_server(hetzner, name="one", **fields):
    return hetzner.add("servers", name=name, **SERVER | fields)


def add_network(hetzner):
    return hetzner.add("networks", name="net", ip_range="10.0.0.0/16", subnets=[SUBNET])["id"]


def public_key():
    return Ed25519PrivateKey.generate().public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()


def held(hetzner):
    return {kind: len(items) for kind, items in hetzner.all().items() if items}


def test_a_server_from_creation_to_deletion(hetzner, sdk, done):
    hetzner.durations["create_server"] = 120
    key, group = sdk.ssh_keys.create("key", public_key()), sdk.placement_groups.create("g", "spread").placement_group
    assert refusal(sdk.ssh_keys.create, "same", key.public_key) == "uniqueness_error"
    made = sdk.servers.create(
        "one",
        sdk.server_types.get_by_name("cax11"),
        sdk.images.get_by_name_and_architecture("debian-13", "arm"),
        location=sdk.locations.get_by_name("fsn1"),
        ssh_keys=[key],
        placement_group=group,
        networks=[sdk.networks.get_by_id(add_network(hetzner))],
    )
    server = made.server
    assert (server.status, server.private_net, made.root_password) == ("initializing", [], None)
    assert refusal(server.power_off) == "locked"
    hetzner.clock.advance(120)
    done(made.action, *made.next_actions)
    server.reload()
    assert (server.status, server.public_net.ipv4.ip, server.private_net[0].ip) == (
        "running",
        "203.0.113.2",
        "10.0.1.1",
    )

    for act in (server.enable_backup, server.disable_backup, server.reboot, server.reset, server.shutdown):
        done(act())
    done(server.remove_from_placement_group())
    done(server.add_to_placement_group(group))
    done(server.enable_rescue(ssh_keys=[key.id]).action)
    done(server.disable_rescue())
    done(server.change_type(ServerType(name="cax21"), upgrade_disk=False))
    done(server.change_dns_ptr("203.0.113.2", "one.example.com"))
    done(server.change_protection(delete=True, rebuild=True))
    assert refusal(server.delete) == "protected"
    done(server.change_protection(delete=False, rebuild=False))
    assert server.update(labels={"a": "b"}).public_net.ipv4.dns_ptr == "one.example.com"
    snapshot = server.create_image(labels={"os": "microos"})
    done(snapshot.action)
    assert [image.architecture for image in sdk.images.get_all(label_selector="os=microos")] == ["arm"]
    assert len(server.get_actions()) == 16

    done(server.delete())
    for item in (key, group, snapshot.image):
        item.delete()
    assert held(hetzner) == {"networks": 1}


def test_networks(hetzner, sdk, done):
    network = sdk.networks.create("net", "10.0.0.0/16", [NetworkSubnet("10.0.0.0/30", "cloud", "eu-central")])
    done(network.add_subnet(NetworkSubnet(**SUBNET)))
    assert refusal(network.add_subnet, NetworkSubnet(**SUBNET)) == "invalid_input"
    route = NetworkRoute("0.0.0.0/0", "10.0.0.2")
    hetzner.durations["add_route"] = 60
    network.add_route(route)
    assert refusal(network.delete_route, route) == "conflict"
    hetzner.clock.advance(60)
    done(network.delete_route(route))
    servers = [add_server(hetzner, name, networks=[network.id], public_net=NO_PUBLIC) for name in "ab"]
    assert [server["private_net"][0]["ip"] for server in servers] == ["10.0.0.2", "10.0.1.1"]

    server = sdk.servers.get_by_id(add_server(hetzner)["id"])
    assert refusal(server.attach_to_network, network, ip="10.0.1.1") == "ip_not_available"
    assert refusal(server.attach_to_network, network, ip_range="10.0.0.0/30") == "no_subnet_available"
    done(server.attach_to_network(network, ip="10.0.1.101"))
    assert refusal(server.attach_to_network, network) == "server_already_attached"
    assert refusal(network.delete_subnet, NetworkSubnet(**SUBNET)) == "service_error"
    done(server.detach_from_network(network))
    assert refusal(add_server, hetzner, "far", server_type="ccx23", location="ash", networks=[network.id]) == (
        "no_subnet_available"
    )
    network.delete()
    assert not any(server["private_net"] for server in hetzner.all()["servers"])


def test_firewalls(hetzner, sdk, done):
    web = [FirewallResource("label_selector", label_selector=FirewallResourceLabelSelector("role=web"))]
    made = sdk.firewalls.create("wall", [FirewallRule("in", "tcp", ["0.0.0.0/0"], "22")], resources=web)
    done(*made.actions)
    firewall = made.firewall
    assert add_server(hetzner, labels={"role": "web"})["public_net"]["firewalls"][0]["id"] == firewall.id
    assert refusal(firewall.apply_to_resources, web) == "firewall_already_applied"
    assert refusal(firewall.set_rules, [FirewallRule("in", "tcp", ["192.0.2.1/24"], "22")]) == "invalid_input"
    rules = [FirewallRule("in", "tcp", [f"192.0.2.{n}/32" for n in range(100)], str(port)) for port in range(1, 7)]
    assert refusal(firewall.set_rules, rules) == "resource_limit_exceeded"
    done(*firewall.set_rules(rules[:5]))
    for name in "abcd":
        hetzner.add("firewalls", name=name, apply_to=[WEB])
    assert refusal(hetzner.add, "firewalls", name="sixth", apply_to=[WEB]) == "resource_limit_exceeded"
    assert refusal(sdk.firewalls.get_by_name("wall").delete) == "resource_in_use"
    done(*firewall.remove_from_resources(web))
    firewall.delete()


def test_volumes_and_addresses(hetzner, sdk, done):
    server = sdk.servers.get_by_id(add_server(hetzner)["id"])
    made = sdk.volumes.create(10, "data", server=server, format="ext4")
    done(made.action, *made.next_actions)
    volume = made.volume
    done(volume.resize(20))
    assert refusal(volume.resize, 10) == "invalid_input"
    assert refusal(volume.delete) == "service_error"
    done(volume.detach())
    done(volume.attach(server))

    floating = sdk.floating_ips.create("ipv4", name="front", home_location=FSN1).floating_ip
    done(floating.assign(server))
    done(floating.change_dns_ptr(floating.ip, "front.example.com"))
    assert refusal(floating.delete) == "must_be_unassigned"
    done(floating.unassign())

    primary = sdk.primary_ips.create("ipv4", name="fixed", location=FSN1).primary_ip
    assert refusal(primary.assign, server.id, "server") == "server_not_stopped"
    done(server.power_off())
    automatic = sdk.primary_ips.get_by_id(server.public_net.primary_ipv4.id)
    done(automatic.unassign())
    done(primary.assign(server.id, "server"))
    done(server.delete())
    for item in (volume, floating, primary):
        done(item.change_protection(delete=True))
        assert refusal(item.delete) == "protected"
        done(item.change_protection(delete=False))
        item.delete()
    automatic.delete()
    assert held(hetzner) == {}


def test_load_balancers(hetzner, sdk, done):
    def service(port, to=6443):
        return LoadBalancerService("tcp", port, to, True, LoadBalancerHealthCheck("tcp", to, 15, 10, 3))

    network = sdk.networks.get_by_id(add_network(hetzner))
    made = sdk.load_balancers.create("api", LoadBalancerType(name="lb11"), services=[service(1)], location=FSN1)
    done(made.action)
    balancer, selector = made.load_balancer, LoadBalancerTargetLabelSelector("role=web")
    target = LoadBalancerTarget("label_selector", label_selector=selector, use_private_ip=True)
    assert refusal(balancer.add_target, target) == "load_balancer_not_attached_to_network"
    done(balancer.attach_to_network(network, ip="10.0.1.254"))
    done(balancer.add_target(target))
    done(balancer.disable_public_interface())
    done(balancer.change_algorithm(LoadBalancerAlgorithm("least_connections")))
    assert refusal(balancer.add_service, service(1)) == "source_port_already_used"
    for port in range(2, 6):
        done(balancer.add_service(service(port)))
    assert refusal(balancer.add_service, service(6)) == "resource_limit_exceeded"
    done(balancer.update_service(service(1, to=80)))
    done(balancer.delete_service(service(2)))
    for number in range(26):
        add_server(hetzner, f"web-{number}", labels={"role": "web"}, networks=[network.id])
    assert len(sdk.load_balancers.get_by_name("api").services) == 4
    assert len(hetzner.all()["load_balancers"][0]["targets"][0]["targets"]) == 25
    done(balancer.change_type(LoadBalancerType(name="lb21")))
    assert len(hetzner.all()["load_balancers"][0]["targets"][0]["targets"]) == 26
    done(balancer.remove_target(LoadBalancerTarget("label_selector", label_selector=selector)))
    hetzner.balancer_deletion_is_action = True
    done(balancer.delete().action)
    assert hetzner.all()["load_balancers"] == []


def test_the_catalogue_pages_and_follows_the_stock(hetzner, sdk, http):
    def offered(name):
        return sdk.server_types.get_by_name(name).locations[0]

    assert http("GET", "/server_types").json()["meta"]["pagination"]["next_page"] == 2
    assert http("GET", "/pricing").json()["pricing"]["currency"] == "EUR"
    hetzner.page_size = 2
    assert len(sdk.load_balancer_types.get_all()) == 3
    assert hetzner.requests[-1][:3] == ("GET", "/load_balancer_types", {"page": ["2"], "per_page": ["50"]})
    for advertised in (True, False):
        hetzner.sell_out("cx23", "fsn1", advertised=advertised)
        assert offered("cx23").available is not advertised
        assert http("POST", "/servers", SERVER | {"name": "one"}).status_code == 412
    hetzner.restock("cx23", "fsn1")
    add_server(hetzner)
    hetzner.retire("cx23")
    assert offered("cx23").deprecation
    assert refusal(add_server, hetzner, "two") == "invalid_input"
    hetzner.drop("cx23")
    assert sdk.server_types.get_by_name("cx23") is None
    assert sdk.servers.get_by_name("one").server_type.name == "cx23"


def test_a_refused_server_leaves_nothing(hetzner, sdk):
    add_server(hetzner)
    arm = sdk.images.get_by_name_and_architecture("debian-13", "arm").id
    for fields in (
        {"name": "under_score"},
        {"labels": {"a": "-"}},
        {"labels": {"hetzner.cloud/a": "b"}},
        {"image": arm},
        {"location": "ash"},
        {"public_net": NO_PUBLIC},
        {"user_data": "x" * (32 * 1024 + 1)},
    ):
        assert refusal(add_server, hetzner, **{"name": "two"} | fields) == "invalid_input", fields
    assert refusal(add_server, hetzner) == "uniqueness_error"
    for quota in ("servers", "cores", "primary_ips"):
        hetzner.limits = {quota: 1}
        assert refusal(add_server, hetzner, "two") == "resource_limit_exceeded"
    assert held(hetzner) == {"servers": 1, "primary_ips": 2}


def test_groups_and_networks_fill_up(hetzner):
    network = add_network(hetzner)
    groups = [hetzner.add("placement_groups", name=f"g{n}", type="spread")["id"] for n in range(50)]
    assert refusal(hetzner.add, "placement_groups", name="more", type="spread") == "resource_limit_exceeded"
    for number in range(99):
        add_server(hetzner, f"s{number}", networks=[network], placement_group=groups[number // 10])
    assert refusal(add_server, hetzner, placement_group=groups[0]) == "service_error"
    hetzner.add_controller_load_balancer(network=network)
    assert refusal(add_server, hetzner, networks=[network]) == "resource_limit_exceeded"


def test_selectors():
    for text in ("a", "!c", "a=1", "a==1", "a!=2", "c!=2", "a in (1, 2)", "a notin (2,3),x.io/b=", "a in (1),!c"):
        assert labels.selector(text)({"a": "1", "x.io/b": ""}), text
    for text in ("c", "!a", "a=2", "a!=1", "a in (2,3)", "a notin (1)", "a,c"):
        assert not labels.selector(text)({"a": "1"}), text
    assert refusal(labels.selector, "a=b=c") == "invalid_input"


def test_tokens_and_the_rate_limit(hetzner, http):
    reader = {"Authorization": f"Bearer {hetzner.read_only_token}"}
    assert http("GET", "/servers", headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert http("GET", "/servers", headers=reader).ok
    assert http("DELETE", "/servers/1", headers=reader).json()["error"]["code"] == "token_readonly"
    hetzner.remaining = -10
    refused = http("GET", "/servers")
    assert (refused.status_code, refused.headers["RateLimit-Remaining"]) == (429, "0")
    hetzner.clock.advance(110)
    headers = http("GET", "/servers").headers
    assert int(headers["RateLimit-Remaining"]) == pytest.approx(99, abs=3)
    assert int(headers["RateLimit-Reset"]) == pytest.approx(hetzner.clock.now() + 3501, abs=3)


@pytest.mark.parametrize(
    ("how", "status", "servers"),
    [
        ("502-before", 502, 0),
        ("502-after", 502, 1),
        ("500-before", 500, 0),
        ("503-after", 503, 1),
        ("drop-after", None, 1),
        ("429", 429, 0),
        ("403-quota", 403, 0),
        ("action", 201, 0),
    ],
)
def test_faults(hetzner, http, how, status, servers):
    fault = hetzner.fail(nth=2, how=how)
    assert http("GET", "/servers").ok
    try:
        assert http("POST", "/servers", SERVER | {"name": "one"}).status_code == status
    except requests.ConnectionError:
        assert status is None
    hetzner.clock.advance(1)
    assert (fault.fired, hetzner.requests[-1].status) == (1, status)
    assert len(http("GET", "/servers").json()["servers"]) == servers
    assert len(hetzner.all()["primary_ips"]) == 2 * servers


def test_a_failed_start_leaves_the_server_off(hetzner, sdk, http):
    hetzner.fail(when=lambda request: request.path == "/servers", how="action", command="start_server")
    assert sdk.servers.get_all() == []
    made = sdk.servers.create("one", ServerType(name="cx23"), Image(name="debian-12"))
    hetzner.clock.advance(1)
    actions = http("GET", f"/actions?id={made.action.id}&id={made.next_actions[0].id}").json()["actions"]
    assert [action["status"] for action in actions] == ["success", "error"]
    assert sdk.servers.get_by_name("one").status == "off"


def test_hooks_hold_their_action_but_not_the_api(hetzner, sdk, done):
    calls, may_finish, key = [], threading.Event(), public_key()

    class Machines:
        def create(self, server, user_data, public_keys):
            may_finish.wait(5)
            calls.append((server["public_net"]["ipv4"]["ip"], server["private_net"][0]["ip"], user_data, public_keys))

        def start(self, server):
            calls.append("start")

        def stop(self, server):
            calls.append("stop")

        def delete(self, resource):
            calls.append(f"delete {resource['name']}")

        def balance(self, load_balancer, target_addresses):
            calls.append(target_addresses)

    hetzner.machines, hetzner.public_range, hetzner.durations["create_server"] = Machines(), "192.0.2.0/24", 0
    network, keys = sdk.networks.get_by_id(add_network(hetzner)), [sdk.ssh_keys.create("key", key)]
    made = sdk.servers.create(
        "one", ServerType(name="cx23"), Image(name="debian-12"), keys, networks=[network], user_data="#cloud-config"
    )
    assert sdk.actions.get_by_id(made.action.id).status == "running"
    may_finish.set()
    hetzner.clock.advance(0)
    done(*made.next_actions)
    balancer = hetzner.add_controller_load_balancer(name="front", network=network.id, servers=[made.server.id])
    done(made.server.power_off())
    done(made.server.delete())
    assert sdk.request("DELETE", f"/load_balancers/{balancer['id']}") == {}
    created = ("192.0.2.2", "10.0.1.1", "#cloud-config", [key])
    assert calls == [created, "start", ["10.0.1.1"], "stop", "delete one", [], "delete front"]


def test_what_breaks_the_contract_is_recorded(hetzner, http):
    if not hetzner.contract:
        pytest.skip("Hetzner's OpenAPI file is not in ../shared/contracts")
    http("GET", "/servers?page_size=1")
    http("GET", "/datacenters")
    http("POST", "/servers", SERVER | {"name": "one", "datacenter": "fsn1-dc14", "public_net": {"ip": 1}})
    assert http("POST", "/placement_groups", {"name": 1, "type": "spread"}).status_code == 422
    assert hetzner.violations == [
        "GET /servers: unknown or deprecated query parameter page_size",
        "GET /datacenters: the operation is deprecated",
        "POST /servers: unknown or deprecated property body.datacenter",
        "POST /servers: unknown or deprecated property body.public_net.ip",
        "POST /placement_groups: body.name: 1 is not of type 'string'",
    ]
    assert hetzner.contract.bad_reply(hetzner.requests[0], 200, {"servers": [{"id": 1}], "meta": {}})
    hetzner.violations.clear()


@pytest.mark.skipif(not shutil.which("hcloud"), reason="needs Debian's hcloud-cli")
def test_hetzners_cli_lists_what_the_controllers_made(hetzner):
    network = add_network(hetzner)
    server = hetzner.add_autoscaled_server("burst", networks=[network])
    names = {
        "server": server["name"],
        "network": "10.0.0.0/16",
        "volume": hetzner.add_csi_volume(server=server["id"])["name"],
        "firewall": hetzner.add("firewalls", name="the-wall", apply_to=[WEB])["name"],
        "load-balancer": hetzner.add_controller_load_balancer(network=network, servers=[server["id"]])["name"],
    }
    env = os.environ | {"HCLOUD_ENDPOINT": hetzner.endpoint, "HCLOUD_TOKEN": hetzner.token}
    for kind, name in names.items():
        assert name in subprocess.check_output(["hcloud", kind, "list"], env=env, text=True, timeout=20)
