import json
from dataclasses import replace
from types import SimpleNamespace

import jsonschema
import pytest
from typer.testing import CliRunner

from kubewright.cli.main import app
from kubewright.spec.base import Secret
from kubewright.spec.catalogue.entry import Manifests
from kubewright.spec.schema import json_schema
from tests.unit.spec.catalogue.files import asked, cluster_with, derived, mistakes, text_of, warned

K3S = "distribution: k3s"
WITH_TRAEFIK = f"{K3S}, bundled: {{traefik: true}}"
RANCHER = "rancher: {hostname: rancher.example.com}"
UPGRADES = "system-upgrade-controller"
CHANNELS = "https://update.k3s.io/v1-release/channels"


def plans(folder, keys="", kubernetes=K3S, **shape):
    found = asked(folder, "companions", f"{UPGRADES}: {{{keys}}}", kubernetes=kubernetes, **shape)
    assert [plan["metadata"]["name"] for plan in found] == ["k3s-server", "k3s-agent"]
    return [plan["spec"] for plan in found]


def test_cert_manager_uses_the_gateway_api_once_an_addon_has_brought_it(tmp_path):
    cluster = cluster_with(tmp_path, "cert-manager: {}")
    entry = cluster.addons["cert-manager"]
    assert entry.derive(cluster)["crds"] == {"enabled": True}
    assert "config" not in entry.derive(cluster)
    cluster = replace(cluster, addons={"traefik": SimpleNamespace(gateway_api=True)})
    assert entry.derive(cluster)["config"] == {"enableGatewayAPI": True}
    assert entry.needs(cluster) == ("traefik",)
    assert entry.needs(replace(cluster, addons={"gateway-api": SimpleNamespace()})) == ("gateway-api",)


@pytest.mark.parametrize(("workers", "replicas"), [(1, 1), (4, 2)])
def test_a_budget_comes_only_with_a_spare_pod(tmp_path, workers, replicas):
    webhook = derived(tmp_path, "cert-manager: {}", workers=workers)["webhook"]
    metrics = derived(tmp_path, "metrics-server: {}", workers=workers)
    assert webhook["replicaCount"] == metrics["replicas"] == replicas
    assert webhook["podDisruptionBudget"]["enabled"] == metrics["podDisruptionBudget"]["enabled"] == (replicas > 1)


def test_metrics_server_verifies_the_kubelets_that_can_be(tmp_path):
    assert derived(tmp_path, "metrics-server: {}")["args"] == ["--kubelet-insecure-tls"]
    assert derived(tmp_path, "metrics-server: {verify_kubelets: true}")["args"] == []
    unbundled = f"{K3S}, bundled: {{metrics_server: false}}"
    assert derived(tmp_path, "metrics-server: {}", kubernetes=unbundled)["args"] == []


def test_rancher_brings_cert_manager_and_asks_for_an_ingress(tmp_path):
    assert "cert-manager" in cluster_with(tmp_path, RANCHER).addons
    values = derived(tmp_path, RANCHER, workers=2)
    assert (values["hostname"], values["replicas"]) == ("rancher.example.com", 2)
    assert "ingress controller" in warned(tmp_path, RANCHER)
    assert not warned(tmp_path, RANCHER, kubernetes=WITH_TRAEFIK)


def test_rancher_with_a_password_and_lets_encrypt(tmp_path):
    keys = "hostname: r.example.com, bootstrap_password: {env: FIRST}, lets_encrypt_email: ops@example.com"
    values = derived(tmp_path, f"rancher: {{{keys}}}", kubernetes=WITH_TRAEFIK)
    assert values["bootstrapPassword"] == Secret(env="FIRST")
    assert values["ingress"] == {"ingressClassName": "traefik", "tls": {"source": "letsEncrypt"}}
    assert values["letsEncrypt"] == {"email": "ops@example.com", "ingress": {"class": "traefik"}}
    assert values["agentTLSMode"] == "system-store"


def test_ranchers_release_fits_kubernetes(tmp_path):
    assert asked(tmp_path, "source", RANCHER, kubernetes="version: 1.32.9").version.startswith("2.13.")
    assert asked(tmp_path, "source", RANCHER).version.startswith("2.14.")


def test_registering_installs_only_the_import_manifest(tmp_path):
    cluster = cluster_with(tmp_path, "rancher: {registration_url: {env: IMPORT}}")
    assert cluster.addons["rancher"].source(cluster) == Manifests((Secret(env="IMPORT"),))
    assert cluster.addons["rancher"].derive(cluster) == {}
    assert "cert-manager" not in cluster.addons


def test_kured_runs_on_every_node_and_keeps_its_window(tmp_path):
    values = derived(tmp_path, "kured: {window: {days: sat, start: 23:00, end: 04:00, time_zone: Europe/Berlin}}")
    assert values["tolerations"] == [{"operator": "Exists"}]
    window = {"rebootDays": ["sat"], "startTime": "23:00", "endTime": "04:00", "timeZone": "Europe/Berlin"}
    assert window.items() <= values["configuration"].items()


def test_kured_can_ask_a_command(tmp_path):
    settings = derived(tmp_path, "kured: {sentinel_command: /usr/local/bin/due}")["configuration"]
    assert (settings["rebootSentinelCommand"], settings["useRebootSentinelHostPath"]) == ("/usr/local/bin/due", False)


def test_kured_warns_of_a_lone_control_plane(tmp_path):
    assert "API is down" in warned(tmp_path, "kured: {}")
    assert not warned(tmp_path, "kured: {}", planes=3)


@pytest.mark.parametrize(
    ("kubernetes", "keys", "target"),
    [
        ("version: 1.33", "", {"channel": f"{CHANNELS}/v1.33"}),
        ("version: 1.34.3+k3s2", "", {"channel": f"{CHANNELS}/v1.34"}),
        ("version: 1.34.3", "follow: 1.34", {"channel": f"{CHANNELS}/v1.34"}),
        ("channel: stable", "follow: stable", {"channel": f"{CHANNELS}/stable"}),
        ("version: 1.34.3+k3s1", "follow: 1.34.3", {"version": "v1.34.3+k3s1"}),
        ("version: 1.34", "follow: 1.34.4+k3s2", {"version": "v1.34.4+k3s2"}),
    ],
)
def test_both_plans_follow_the_same_release(tmp_path, kubernetes, keys, target):
    for plan in plans(tmp_path, keys, f"{K3S}, {kubernetes}"):
        assert {key: plan[key] for key in ("channel", "version") if key in plan} == target


def test_agents_wait_for_the_servers_and_both_for_kured(tmp_path):
    servers, agents = plans(tmp_path, "window: {days: [sun]}")
    assert agents["prepare"]["args"] == ["prepare", "k3s-server"]
    (label,) = derived(tmp_path, "kured: {}")["configuration"]["preRebootNodeLabels"]
    for plan, operator in ((servers, "Exists"), (agents, "DoesNotExist")):
        role, kured = plan["nodeSelector"]["matchExpressions"]
        assert (role["operator"], f"{kured['key']}={kured['values'][0]}") == (operator, label)
        assert (plan["concurrency"], plan["window"]["days"]) == (1, ["sun"])


def test_workers_are_drained_if_their_pods_have_somewhere_to_go(tmp_path):
    assert plans(tmp_path)[1]["drain"]["disableEviction"] is False
    assert plans(tmp_path, "override_budgets: true")[1]["drain"]["disableEviction"] is True
    for plan in (*plans(tmp_path, workers=1), *plans(tmp_path, "drain: false")):
        assert plan["cordon"]
        assert "drain" not in plan


def test_a_channel_that_crosses_minor_releases_is_warned_of(tmp_path):
    assert "minor" in warned(tmp_path, f"{UPGRADES}: {{follow: latest}}", kubernetes=K3S)
    assert not warned(tmp_path, f"{UPGRADES}: {{}}", kubernetes=K3S)


def test_flux_knows_the_dns_domain_and_keeps_its_crds(tmp_path):
    values = derived(tmp_path, "flux: {}", kubernetes=f"{K3S}, config: {{cluster-domain: corp.test}}")
    assert values["clusterDomain"] == "corp.test"
    assert values["crds"]["annotations"] == {"helm.sh/resource-policy": "keep"}
    assert not values["imageAutomationController"]["create"]
    assert derived(tmp_path, "flux: {image_automation: true}")["imageReflectionController"]["create"]


def test_argo_cd_is_small_and_private_unless_asked(tmp_path):
    plain = derived(tmp_path, "argo-cd: {}")
    assert (plain["server"], plain["redis-ha"]) == ({"replicas": 1}, {"enabled": False})
    asking = "argo-cd: {hostname: cd.example.com, high_availability: true}"
    values = derived(tmp_path, asking, kubernetes=WITH_TRAEFIK)
    assert values["server"] == {"replicas": 2, "ingress": {"enabled": True, "ingressClassName": "traefik", "tls": True}}
    assert (values["global"], values["redis-ha"]) == ({"domain": "cd.example.com"}, {"enabled": True})
    assert "ingress controller" in warned(tmp_path, asking)


@pytest.mark.parametrize(
    ("addons", "kubernetes", "key", "words"),
    [
        ("metrics-server: {}", K3S, "metrics-server", "bundled.metrics_server"),
        ("rancher: {}", "", "rancher", "Add hostname"),
        ("rancher: {hostname: 'https://r.example.com'}", "", "rancher.hostname", "DNS name"),
        (f"{RANCHER}, cert-manager: false", "", "rancher", "needs cert-manager"),
        ("rancher: {registration_url: 'https://r.example.com/t.yaml'}", "", "rancher.registration_url", "secret"),
        ("rancher: {registration_url: {env: A}, replicas: 1}", "", "rancher.replicas", "not installed"),
        ("rancher: {registration_url: {env: A}, values: {a: 1}}", "", "rancher.values", "no chart"),
        ("kured: {window: {start: '25:00'}}", "", "kured.window.start", "time of day"),
        ("kured: {window: {time_zone: Europe/Atlantis}}", "", "kured.window.time_zone", "time zone"),
        ("kured: {window: {days: []}}", "", "kured.window", "never opens"),
        (f"{UPGRADES}: {{}}", "", UPGRADES, "only k3s"),
        (f"{UPGRADES}: {{}}", f"{K3S}, channel: stable", UPGRADES, "which minor release"),
        (f"{UPGRADES}: {{follow: 1.35}}", K3S, f"{UPGRADES}.follow", "another minor release"),
        (f"{UPGRADES}: {{follow: 1.34.1}}", f"{K3S}, version: 1.34.3", f"{UPGRADES}.follow", "older"),
        (f"{UPGRADES}: {{follow: testing}}", K3S, f"{UPGRADES}.follow", "not a channel"),
        (f"{UPGRADES}: {{drain: false, override_budgets: true}}", K3S, f"{UPGRADES}.override_budgets", "not drained"),
        ("argo-cd: {high_availability: true}", "", "argo-cd.high_availability", "has 2"),
    ],
)
def test_mistakes_are_refused_at_their_key(tmp_path, addons, kubernetes, key, words):
    found = mistakes(tmp_path, addons, kubernetes=kubernetes, workers=2)
    assert list(found) == [key]
    assert words in found[key]


@pytest.mark.parametrize("rancher", [RANCHER, "rancher: {registration_url: {env: IMPORT}}"])
def test_what_config_prints_is_the_same_file(tmp_path, rancher):
    plain = "longhorn local-path flux argo-cd kyverno gatekeeper falco tetragon trivy-operator secrets-store-csi"
    addons = [
        rancher,
        "kured: {window: {start: 23:00, end: 04:00}}",
        f"{UPGRADES}: {{follow: 1.40, window: {{days: sun}}}}",
        "smb: {shares: {media: {source: //files.example.com/media, username: ann, password: {env: SMB}}}}",
        *(f"{name}: {{}}" for name in plain.split()),
    ]
    path = tmp_path / "kubewright.yaml"

    def config(form):
        result = CliRunner().invoke(app, ["config", "-f", str(path), "-o", form])
        assert result.exit_code == 0, result.output
        return result.stdout

    path.write_text(text_of(", ".join(addons), kubernetes=f"{K3S}, version: 1.40"))
    expected = json.loads(config("json"))
    jsonschema.Draft202012Validator(json_schema()).validate(expected[0])
    path.write_text(config("text"))
    assert json.loads(config("json")) == expected
