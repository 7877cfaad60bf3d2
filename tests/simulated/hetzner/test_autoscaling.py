"""The tests play the autoscaler, from the settings that the plan publishes."""

import base64
import json
import lzma
import secrets
import shlex
import subprocess
from types import SimpleNamespace

import pytest
from ruamel.yaml import YAML

from kubewright.cluster.status import assess
from kubewright.cluster.workspace import distribution_for
from kubewright.errors import KubewrightError
from kubewright.spec.node_groups import group_name
from tests.simulated.hetzner.cloud import document, pool
from tests.unit.cluster.world import SECRETS

GROUP = group_name("c", "web", "fsn1")
K3S = {"kubernetes": {"distribution": "k3s"}}


def scaling(provider=None, web=None, **settings):
    pools = {"web": {"machine": "cx23", "location": "fsn1", "autoscale": {"min": 1, "max": 5}} | (web or {})}
    front = {"api": {"balancer": "front"}, "balancers": {"front": {"ports": {"web": {"port": 80}}}}}
    return document(provider=provider, pools=pools, **front | settings)


def published(world, plan):
    """The data of the settings' Secret, and of the token's."""
    step = next(step for step in plan.steps if step.id == "part:autoscaler")
    items = json.loads(shlex.split(world.rebound.get(step.id, step).action.batch.script)[2])["items"]
    return [{key: base64.b64decode(text).decode() for key, text in item["data"].items()} for item in items]


def config_of(world, plan):
    return json.loads(published(world, plan)[0]["config.json"])["nodeConfigs"][GROUP]


def set_up_script(config, name="set-up.sh"):
    files = YAML(typ="safe").load(config["cloudInit"])["write_files"]
    return lzma.decompress(base64.b64decode(next(x for x in files if name in x["path"])["content"])).decode()


def grow(world, count, version="1.34.3", **fields):
    names = []
    for _ in range(count):
        server = world.simulator.add_autoscaled_server(GROUP, networks=[world.all("networks")["c"]["id"]], **fields)
        status = {"conditions": [{"type": "Ready", "status": "True"}], "nodeInfo": {"kubeletVersion": f"v{version}"}}
        world.nodes[server["name"]] = {"metadata": {"name": server["name"]}, "spec": {}, "status": status}
        names.append(server["name"])
    return sorted(names)


@pytest.mark.parametrize("distribution", ["kubeadm", "k3s", "rke2"])
def test_nodes_get_the_pools_settings_and_the_private_api_address_and_only_their_own_token(cloud, distribution):
    system = {"swap": "1G", "zram": "1G", "dns_servers": ["192.0.2.53"], "harden_ssh": True, "automatic_updates": True}
    system |= {"packages": ["jq"], "before_install": ["echo 'it'\\''s $HOME'"], "after_install": ["true"]}
    web = {"labels": {"tier": "web"}, "taints": ["a=b:NoSchedule"], "ssh": {"port": 2200}, "os": system}
    web |= {"annotations": {"note": "$(it's)"}, "kubernetes": {"kubelet_args": {"max-pods": 50}}}
    world = cloud(scaling({"nat": {}}, web, kubernetes={"distribution": distribution}))
    settings, token = published(world, plan := world.apply())
    script = set_up_script(config := config_of(world, plan))
    print(f"cloud-init data with {distribution}: {len(config['cloudInit'])} bytes")
    assert subprocess.run(["bash", "-n"], input=script, text=True).returncode == 0
    address = world.all("load_balancers")["c-front"]["private_net"][0]["ip"]
    port = 9345 if distribution == "rke2" else 6443
    assert port in [service["listen_port"] for service in world.all("load_balancers")["c-front"]["services"]]
    for words in (
        f"{address}:{port}",
        "tier=web",
        "max-pods",
        "cloud-provider",
        "NoSchedule",
        "start_swap",
        "keep_route",
    ):
        assert words in script
    assert "listen_on 2200" in set_up_script(config, "move-sshd.sh")
    assert "2200" in [rule.get("port") for rule in world.all("firewalls")["c"]["rules"]]
    assert {name for name, text in SECRETS.items() if text in script} <= {"autoscaler-token", "ca.crt"}
    assert f"{token['token-id']}.{token['token-secret']}" in script and "expiration" not in token
    assert (config["labels"]["tier"], config["taints"][0]["key"], config["imagesForArch"]["amd64"]) == (
        "web",
        "a",
        "debian-13",
    )
    assert settings["ssh-key"] in world.all("ssh_keys")
    assert grow(world, 1, user_data=config["cloudInit"]) and world.plan().steps == ()


def test_f33_the_count_is_no_drift_and_status_lists_the_nodes(built):
    names = grow(world := built(scaling()), 5)
    del world.nodes[names[0]]
    assert world.plan().steps == ()
    nothing = SimpleNamespace(of_cluster=lambda _: (), failures=())
    status = assess(world.spec, world.observe(), nothing, distribution_for(world.spec))
    assert [(x.name, x.pool, x.health) for x in status.nodes[1:3]] == [
        (names[0], "web", "not joined"),
        (names[1], "web", "ready"),
    ]
    assert status.healthy


def test_the_price_has_the_pools_range_and_not_its_present_size(built):
    before = (world := built(scaling())).plan().price
    grow(world, 2)
    least, most = before.autoscaled["web"]
    assert (world.plan().price, most) == (before, 5 * least) and least > 0


def test_balancers_lead_to_the_pool_and_count_its_maximum(built):
    world = built(scaling())
    (name,) = grow(world, 1)
    targets = [inner for target in world.all("load_balancers")["c-front"]["targets"] for inner in target["targets"]]
    assert world.all("servers")[name]["id"] in [target["server"]["id"] for target in targets]
    world.document = scaling(web={"autoscale": {"max": 30}})
    with pytest.raises(KubewrightError, match="31 targets"):
        world.plan()


def test_maxima_count_towards_the_network_once(built, hetzner):
    world = built(scaling(web={"autoscale": {"max": 98}}, balancers={"front": {}}))
    grow(world, 2)
    assert world.plan().steps == ()
    hetzner.add_autoscaled_server("stranger", networks=[world.all("networks")["c"]["id"]])
    with pytest.raises(KubewrightError, match="this needs 101"):
        world.plan()


def test_removing_the_pool_drains_and_deletes_its_servers_and_withdraws_the_token(built, hetzner):
    names = grow(world := built(scaling()), 2)
    neighbour = hetzner.add_autoscaled_server(group_name("c-2", "web", "fsn1"))["name"]
    del world.document["pools"]["web"]
    assert world.plan().needs_allow.keys() == {"remove-pool"}
    world.apply(allow=["remove-pool"])
    assert world.history[-6:] == [f"{kind}:{name}" for name in names for kind in ("drain", "erase", "unlist")]
    assert "part:autoscaler" in world.history
    assert (world.all("servers").keys(), world.nodes.keys()) == ({"c-control-1", neighbour}, {"c-control-1"})
    assert world.plan().steps == ()


def test_a_pool_that_gets_a_count_has_its_new_nodes_before_the_old_go(built):
    (name,) = grow(world := built(scaling()), 1)
    world.document["pools"]["web"] = pool()
    world.apply()
    assert world.history.index("ready:c-web-1") < world.history.index(f"drain:{name}")


def test_a_pool_that_begins_to_autoscale_is_published(built):
    world = built(scaling() | {"pools": document(pools={"web": pool()})["pools"]})
    world.document = scaling()
    assert "leave before the autoscaler makes any" in world.apply().warnings[0]
    assert {"part:autoscaler", "erase:c-web-1"} <= set(world.history) and world.plan().steps == ()


def test_destroy_removes_the_servers_also_with_no_network_to_tell_them_by(built, hetzner):
    world = built(scaling({"network": False}, network={"wireguard": True}, **K3S))
    hetzner.add_autoscaled_server(GROUP)
    neighbour = hetzner.add_autoscaled_server(group_name("c-2", "web", "fsn1"))["name"]
    world.destroy()
    assert list(world.all("servers")) == [neighbour]


def test_new_nodes_get_a_new_version_only_after_the_control_planes_and_replace_swaps_the_old(built):
    names = grow(world := built(scaling()), 2)
    world.document["kubernetes"] = {"version": "1.35"}
    plan = world.apply()
    assert world.history.index("open:1.35.3:c-control-1") < world.history.index("part:autoscaler")
    assert "/v1.35.3/" in set_up_script(config_of(world, plan))
    assert "kubewright replace web" in plan.warnings[0] and world.plan().steps == ()
    world.history = []
    world.apply(replace="web")
    assert world.history == [f"{kind}:{name}" for name in names for kind in ("drain", "erase", "unlist", "refill")]


def test_an_upgrade_that_would_leave_a_node_too_far_behind_is_refused(built):
    grow(world := built(scaling()), 1, version="1.32.1")
    world.document["kubernetes"] = {"version": "1.36"}
    with pytest.raises(KubewrightError, match=r"too old for 1\.36"):
        world.plan()


def test_a_deleted_secret_and_a_new_token_are_published(built, monkeypatch):
    world = built(scaling())
    world.objects.remove("secret/kubewright-autoscaler")
    assert [step.id for step in world.apply().steps] == ["part:autoscaler"]
    monkeypatch.setitem(SECRETS, "autoscaler-token", "second.0000000000000000")
    assert "second.0000000000000000" in set_up_script(config_of(world, world.plan()))


def test_rotation_is_refused_while_the_old_token_cannot_be_withdrawn(built):
    (world := built(scaling())).expired.add("c-control-1")
    with pytest.raises(KubewrightError, match="old token would stay"):
        world.plan(rotates_token=True)


def test_microos_is_built_for_a_pool_that_has_no_server_yet(cloud):
    world = cloud(scaling(web={"image": "microos", "machine": "cax11"}, **K3S))
    config = config_of(world, world.apply())
    assert (config["imagesForArch"]["arm64"], "snapshot:arm" in world.history) == ("microos-snapshot=yes", True)
    assert "k3s-arm64" in set_up_script(config) and world.plan().steps == ()


@pytest.mark.parametrize(
    ("web", "words"),
    [
        ({"machine": "cx99"}, "no server type"),
        ({"annotations": {"a": secrets.token_hex(30_000)}}, "Hetzner takes 32768"),
    ],
)
def test_what_hetzner_would_refuse_the_autoscaler_is_refused_in_the_plan(cloud, web, words):
    with pytest.raises(KubewrightError, match=words):
        cloud(scaling(web=web)).plan()
