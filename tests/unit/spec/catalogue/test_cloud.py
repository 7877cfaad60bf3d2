from dataclasses import replace

import pytest

from kubewright.spec.base import Secret
from kubewright.spec.catalogue.cloud import AwsCcm, AwsCsi
from tests.unit.spec.catalogue.clusters import HETZNER, PUBLIC, assert_refused, cluster_of, hetzner, k3s, values_of
from tests.unit.spec.samples import LOCAL, STATIC


def variables_of(cluster):
    return {name: item["value"] for name, item in values_of(cluster, "hetzner-ccm")["env"].items()}


def secret_of(cluster, name):
    (secret,) = cluster.addons[name].prerequisites(cluster)
    return secret


@pytest.fixture
def aws(tmp_path):
    cluster = cluster_of(tmp_path, HETZNER)
    settings = {"type": "aws", "region": "eu-west-1", "endpoint": "https://aws.example.com"}
    return replace(cluster, provider=cluster.provider.model_copy(update=settings), addons={})


def test_they_are_on_for_their_cloud_until_switched_off(tmp_path, aws):
    assert list(cluster_of(tmp_path, HETZNER).addons) == ["hetzner-ccm", "hetzner-csi"]
    assert list(cluster_of(tmp_path, HETZNER + "addons: {hetzner-ccm: false}").addons) == ["hetzner-csi"]
    assert not cluster_of(tmp_path, LOCAL).addons
    assert all(entry.is_default(aws) and not list(entry().faults(aws)) for entry in (AwsCcm, AwsCsi))


@pytest.mark.parametrize(
    ("text", "token", "network"),
    [
        (HETZNER, Secret(env="HCLOUD_TOKEN"), "shop"),
        (hetzner("token: {file: token.txt}, network: {existing: 7}"), Secret(file="token.txt"), "7"),
        (PUBLIC, Secret(env="HCLOUD_TOKEN"), ""),
    ],
)
def test_each_has_a_secret_with_the_token_still_a_reference(tmp_path, text, token, network):
    cluster = cluster_of(tmp_path, text)
    controllers, drivers = secret_of(cluster, "hetzner-ccm"), secret_of(cluster, "hetzner-csi")
    assert controllers["stringData"] == {"token": token, "network": network}
    assert drivers["stringData"] == {"token": token}
    wanted = values_of(cluster, "hetzner-csi")["controller"]["hcloudToken"]["existingSecret"]["name"]
    assert wanted == drivers["metadata"]["name"] != controllers["metadata"]["name"]


@pytest.mark.parametrize(("text", "label", "is_private"), [(HETZNER, "", "true"), (PUBLIC, "true", "false")])
def test_the_controller_waits_for_no_pod_network_and_no_service(tmp_path, text, label, is_private):
    cluster = cluster_of(tmp_path, text)
    values, variables = values_of(cluster, "hetzner-ccm"), variables_of(cluster)
    assert values["networking"] == {"enabled": True, "clusterCIDR": "10.244.0.0/16"}
    assert values["nodeSelector"] == {"node-role.kubernetes.io/control-plane": label}
    assert values["additionalTolerations"] == [{"operator": "Exists"}]
    assert (variables["KUBERNETES_SERVICE_HOST"], int(variables["KUBERNETES_SERVICE_PORT"])) == cluster.api
    assert variables["HCLOUD_NETWORK_ROUTES_ENABLED"] == "false"
    assert variables["HCLOUD_LOAD_BALANCERS_USE_PRIVATE_IP"] == is_private
    assert variables["HCLOUD_LOAD_BALANCERS_LOCATION"] == "fsn1"
    assert "HCLOUD_ENDPOINT" not in variables


def test_the_endpoint_is_passed_on(tmp_path):
    address = "https://api.example.com/v1"
    cluster = cluster_of(tmp_path, hetzner(f'endpoint: "{address}"'))
    assert variables_of(cluster)["HCLOUD_ENDPOINT"] == address
    driver = values_of(cluster, "hetzner-csi")["controller"]
    assert driver["extraEnvVars"] == [{"name": "HCLOUD_ENDPOINT", "value": address}]


def test_they_give_way_to_parts_of_k3s(tmp_path):
    for bundled, is_on in (("", True), ("servicelb: true, local_storage: true", False)):
        cluster = cluster_of(tmp_path, HETZNER + k3s(bundled))
        assert variables_of(cluster)["HCLOUD_LOAD_BALANCERS_ENABLED"] == str(is_on).lower()
        assert values_of(cluster, "hetzner-csi")["storageClasses"][0]["defaultStorageClass"] is is_on


def test_the_driver_runs_on_control_planes_when_every_pool_is_tainted(tmp_path):
    assert "tolerations" not in values_of(cluster_of(tmp_path, HETZNER), "hetzner-csi")["controller"]
    cluster = cluster_of(tmp_path, HETZNER.replace("count: 2", 'taints: ["db:NoSchedule"]'))
    assert values_of(cluster, "hetzner-csi")["controller"]["tolerations"] == [{"operator": "Exists"}]


@pytest.mark.parametrize(("version", "charts"), [("1.32.4", ["1.30.1", "2.20.2"]), ("1.33", ["1.35.0", "2.22.1"])])
def test_kubernetes_1_32_gets_the_last_charts_that_support_it(tmp_path, version, charts):
    cluster = cluster_of(tmp_path, HETZNER + f"kubernetes: {{version: {version}}}")
    assert [addon.source(cluster).version for addon in cluster.addons.values()] == charts


def test_the_aws_controller_follows_the_minor_of_kubernetes(aws):
    values = AwsCcm().derive(replace(aws, kubernetes="1.33.2+k3s1"))
    assert values["image"]["tag"].startswith("v1.33.") and values["hostNetworking"]
    assert {"--cluster-name=shop", "--configure-cloud-routes=false"} < set(values["args"])
    assert {"name": "AWS_ENDPOINT_URL", "value": "https://aws.example.com"} in values["env"]


def test_the_aws_driver_has_an_encrypted_class(aws):
    values = AwsCsi(default_class=False).derive(aws)
    assert (values["controller"]["region"], values["controller"]["k8sTagClusterId"]) == ("eu-west-1", "shop")
    (gp3,) = values["storageClasses"]
    assert gp3["parameters"]["encrypted"] == "true"
    assert list(gp3["annotations"].values()) == ["false"]


@pytest.mark.parametrize(
    ("text", "key", "words"),
    [
        (LOCAL + "addons: {hetzner-ccm: {}}", "addons.hetzner-ccm", "on hetzner, not on local"),
        (STATIC + "addons: {hetzner-csi: {}}", "addons.hetzner-csi", "on hetzner, not on static"),
        (HETZNER + "addons: {aws-ccm: {}}", "addons.aws-ccm", "on aws"),
        (HETZNER + "addons: {aws-csi: {}}", "addons.aws-csi", "on aws"),
        (
            HETZNER + k3s("local_storage: true") + "addons: {hetzner-csi: {default_class: true}}",
            "addons.hetzner-csi.default_class",
            "only one",
        ),
    ],
)
def test_refusals(tmp_path, text, key, words):
    assert_refused(tmp_path, text, key, words)


def test_the_driver_labels_its_volumes_with_the_cluster(tmp_path):
    driver = values_of(cluster_of(tmp_path, HETZNER), "hetzner-csi")["controller"]
    assert driver["volumeExtraLabels"] == {"kubewright-claimed-by": "shop"}


@pytest.mark.parametrize(("settings", "value"), [("", None), ("ipv6: false", "true")])
def test_the_controllers_balancers_can_keep_their_ipv6_address_to_themselves(tmp_path, settings, value):
    cluster = cluster_of(tmp_path, HETZNER + f"addons: {{hetzner-ccm: {{{settings}}}}}")
    assert variables_of(cluster).get("HCLOUD_LOAD_BALANCERS_DISABLE_IPV6") == value
