import json

import pytest

from kubewright.cluster.rendering import rendered
from kubewright.hosts.api_address import haproxy_config
from kubewright.spec.addons import surroundings_of
from kubewright.spec.base import Secret
from kubewright.spec.node_groups import group_name, pool_of_group
from kubewright.spec.nodes import resolved
from tests.unit.spec.samples import LOCAL, loaded, refusal

API = "api: {balancer: api}\nbalancers: {api: {}}\n"
FILE = f"""\
version: 1
name: shop
{API}providers:
  cloud: {{type: hetzner}}
pools:
  control: {{role: control-plane, machine: cx23, location: fsn1}}
  web:
    machine: cax21
    location: [fsn1, nbg1, hel1]
    autoscale: {{min: 2, max: 7}}
"""
OTHER = "  big: {machine: cx33, location: fsn1, autoscale: {max: 1}, %s}\n"
ENTRY = "addons.cluster-autoscaler"


def spec_of(folder, text):
    return loaded(folder, text).select(None, None)[0]


def derived(folder, text):
    cluster = surroundings_of(spec_of(folder, text))
    return cluster.addons["cluster-autoscaler"].derive(cluster)


@pytest.mark.parametrize(
    ("text", "key", "words"),
    [
        (LOCAL + "    autoscale: {max: 2}", "pools.work.autoscale", "no autoscaler for local"),
        (FILE.replace("role:", "autoscale: {max: 3}, role:"), "pools.control.autoscale", "Use count"),
        (FILE.replace("max: 7", "max: 1"), "pools.web.autoscale.min", "more than max"),
        (FILE.replace(", max: 7", ""), "pools.web.autoscale.max", "like max: 3"),
        (FILE.replace("max: 7", "max: 99"), "pools", "takes 100 servers"),
        (FILE.replace(API, ""), "pools.web.autoscale", "Set api.balancer, or api.address"),
        (FILE.replace(API, "api: {address: a.example.com, allow: []}\n"), "api.allow", "shut out autoscaled"),
        (FILE.replace("web", "w" * 30), f"pools.{'w' * 30}", "Shorten"),
        (FILE + "    count: 2", "pools.web.count", "decides how many"),
        (FILE + "    nodes: {a: {}}", "pools.web.nodes", "all alike"),
        (FILE + "    volumes: {a: {size: 10, mount: /data}}", "pools.web.volumes", "no volumes"),
        (FILE + "    floating_ip: true", "pools.web.floating_ip", "no floating"),
        (FILE + "    max_surge: 0", "pools.web.max_surge", "decides when"),
        (FILE + "    labels: {node-role.kubernetes.io/web: x}", "node-role.kubernetes.io/web", "another prefix"),
        (FILE + "    subnet: 10.0.1.0/24", ENTRY, "1.35 or newer"),
        (FILE + OTHER % "public_ipv6: false", ENTRY, "one public_ipv4"),
        (FILE + OTHER % "image: ubuntu-24.04" + "kubernetes: {version: 1.33}", ENTRY, "different images"),
        (FILE + "addons: {cluster-autoscaler: {extra_args: {nodes: x}}}", f"{ENTRY}.extra_args.nodes", "itself"),
        (LOCAL + "addons: {cluster-autoscaler: {}}", ENTRY, "No pool has autoscale"),
        (
            FILE + "kubernetes: {distribution: k3s, registries: {ghcr.io: {username: a, password: {env: P}}}}",
            "password",
            "cloud-init",
        ),
    ],
)
def test_what_an_autoscaled_pool_cannot_have_is_refused_by_name(tmp_path, text, key, words):
    (problem,) = refusal(tmp_path, text).problems
    assert key in problem.key and words in f"{problem.message} {problem.fix}"


def test_the_autoscaler_needs_a_cloud_controller_unless_it_is_the_users_own(tmp_path):
    assert "Leave hetzner-ccm on" in refusal(tmp_path, FILE + "addons: {hetzner-ccm: false}").problems[0].fix
    spec = spec_of(tmp_path, FILE + "addons: {cluster-autoscaler: false, hetzner-ccm: false}")
    assert "cluster-autoscaler" not in surroundings_of(spec).addons


def test_the_totals_are_shared_out_over_the_locations(tmp_path):
    def sizes(text):
        return [(x["region"], x["minSize"], x["maxSize"]) for x in derived(tmp_path, text)["autoscalingGroups"]]

    assert sizes(FILE) == [("fsn1", 1, 3), ("nbg1", 1, 2), ("hel1", 0, 2)]
    assert sizes(FILE.replace("max: 7", "max: 2")) == [("fsn1", 1, 1), ("nbg1", 1, 1)]


def test_the_chart_gets_the_clusters_network_and_release_and_no_secret(tmp_path):
    keys = "addons: {cluster-autoscaler: {log_level: 2, extra_args: {expander: priority}}}\nkubernetes: {version: 1.35}"
    values = derived(tmp_path, FILE + keys)
    assert (values["image"], values["extraArgs"]["v"], values["extraArgs"]["expander"]) == (
        {"tag": "v1.35.2"},
        2,
        "priority",
    )
    assert [values["extraEnv"][f"HCLOUD_{x}"] for x in ("NETWORK", "FIREWALL", "PUBLIC_IPV4")] == [
        "shop",
        "shop",
        "true",
    ]
    private = derived(tmp_path, FILE.replace("hetzner", "hetzner, nat: {}"))["extraEnv"]
    assert (private["HCLOUD_PUBLIC_IPV4"], "HCLOUD_FIREWALL" in private) == ("false", False)
    cluster = surroundings_of(spec_of(tmp_path, FILE))
    (secret,) = cluster.addons["cluster-autoscaler"].prerequisites(cluster)
    assert secret["stringData"] == {"token": Secret(env="HCLOUD_TOKEN")}
    assert secret["metadata"]["name"] == values["extraEnvSecrets"]["HCLOUD_TOKEN"]["name"]


def test_a_group_of_a_cluster_with_a_similar_name_is_not_ours():
    ours, theirs = group_name("shop", "staging-web", "fsn1"), group_name("shop-staging", "web", "fsn1")
    assert [pool_of_group("shop", name, "fsn1") for name in (ours, theirs, "")] == ["staging-web", None, None]


def test_what_config_prints_stays_valid(tmp_path):
    printed = resolved(spec_of(tmp_path, FILE))
    assert printed["pools"]["web"]["autoscale"] == {"min": 2, "max": 7}
    assert resolved(spec_of(tmp_path, json.dumps(printed))) == printed


@pytest.mark.parametrize("distribution", ["kubeadm", "k3s"])
def test_render_shows_the_cloud_init_data_with_placeholders(tmp_path, distribution):
    texts = rendered(spec_of(tmp_path, FILE + f"kubernetes: {{distribution: {distribution}}}"))
    for words in ("<secret autoscaler-token>", "<API address>", "<checksum>", "kubewright-pool=web"):
        assert words in texts["cloud-init/shop-web.yaml"]
    assert [path for path in texts if "shop-web" in path] == ["cloud-init/shop-web.yaml"]


def test_a_proxy_to_a_name_follows_its_changes():
    assert "resolvers system" in haproxy_config("127.0.0.1:6444", {"api": "k8s.example.com"})
    assert "resolvers" not in haproxy_config("127.0.0.1:6444", {"api": "10.0.0.2"})
