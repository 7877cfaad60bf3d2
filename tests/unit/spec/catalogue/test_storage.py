from dataclasses import replace
from types import SimpleNamespace

import pytest

from kubewright.spec.base import Secret
from tests.unit.spec.catalogue.files import asked, cluster_with, derived, mistakes, warned

BUNDLED = "distribution: k3s, bundled: {local_storage: true}"
SHARE = "smb: {shares: {media: {source: //files.example.com/media, username: ann, password: {env: SMB}}}}"


def default_classes(cluster):
    keys = {"longhorn": "persistence", "local-path": "storageClass"}
    on = (name for name in keys if name in cluster.addons)
    return [name for name in on if cluster.addons[name].derive(cluster)[keys[name]]["defaultClass"]]


def beside(cluster, name, **keys):
    return replace(cluster, addons={**cluster.addons, name: SimpleNamespace(**keys)})


@pytest.mark.parametrize(("workers", "copies"), [(1, 1), (2, 2), (5, 3)])
def test_longhorn_keeps_a_copy_a_node_up_to_three(tmp_path, workers, copies):
    values = derived(tmp_path, "longhorn: {}", workers=workers)
    assert values["persistence"]["defaultClassReplicaCount"] == copies
    assert values["defaultSettings"]["defaultReplicaCount"] == copies
    assert set(values["csi"].values()) == {copies}
    assert ("one copy" in warned(tmp_path, "longhorn: {}", workers=workers)) == (copies == 1)


def test_longhorn_takes_its_keys(tmp_path):
    values = derived(tmp_path, "longhorn: {replicas: 2, path: /var/longhorn, filesystem: xfs}")
    assert values["persistence"] == {"defaultClass": True, "defaultClassReplicaCount": 2, "defaultFsType": "xfs"}
    assert values["defaultSettings"]["defaultDataPath"] == "/var/longhorn"


def test_longhorn_refuses_more_replicas_than_nodes_that_take_pods(tmp_path):
    assert "has 2" in mistakes(tmp_path, "longhorn: {replicas: 3}", workers=2, planes=3)["longhorn.replicas"]


def test_longhorn_is_told_of_the_autoscaler(tmp_path):
    alone = cluster_with(tmp_path, "longhorn: {}")
    for cluster, expected in ((alone, False), (beside(alone, "cluster-autoscaler"), True)):
        settings = alone.addons["longhorn"].derive(cluster)["defaultSettings"]
        assert settings["kubernetesClusterAutoscalerEnabled"] is expected


def test_longhorn_can_be_uninstalled_only_through_kubewright(tmp_path):
    cluster = cluster_with(tmp_path, "longhorn: {}")
    (flag,) = cluster.addons["longhorn"].farewell
    assert flag["metadata"] == {"name": "deleting-confirmation-flag", "namespace": "longhorn-system"}
    assert "deletingConfirmationFlag" not in cluster.addons["longhorn"].derive(cluster)["defaultSettings"]


@pytest.mark.parametrize(
    ("addons", "expected"),
    [
        ("local-path: {}", ["local-path"]),
        ("longhorn: {}, local-path: {}", ["longhorn"]),
        ("longhorn: {}, local-path: {default_class: true}", ["local-path"]),
        ("longhorn: {default_class: false}, local-path: {}", ["local-path"]),
        ("longhorn: {default_class: false}, local-path: {default_class: false}", []),
    ],
)
def test_at_most_one_class_is_the_default(tmp_path, addons, expected):
    assert default_classes(cluster_with(tmp_path, addons)) == expected


@pytest.mark.parametrize("driver", ["hetzner-csi", "aws-csi"])
def test_a_clouds_disks_have_the_default_class_unless_they_give_it_up(tmp_path, driver):
    cluster = cluster_with(tmp_path, "longhorn: {}, local-path: {}")
    assert default_classes(beside(cluster, driver)) == []
    assert default_classes(beside(cluster, driver, default_class=False)) == ["longhorn"]
    insisting = beside(cluster_with(tmp_path, "longhorn: {default_class: true}"), driver)
    (fault,) = insisting.addons["longhorn"].faults(insisting)
    assert f"addons.{driver}.default_class" in fault.fix


def test_two_default_classes_are_refused(tmp_path):
    found = mistakes(tmp_path, "longhorn: {default_class: true}, local-path: {default_class: true}")
    assert set(found) == {"longhorn.default_class", "local-path.default_class"}


def test_k3s_own_storage_keeps_the_default_class_and_its_name(tmp_path):
    assert default_classes(cluster_with(tmp_path, "longhorn: {}", kubernetes=BUNDLED)) == []
    found = mistakes(tmp_path, "longhorn: {default_class: true}, local-path: {}", kubernetes=BUNDLED)
    assert set(found) == {"longhorn.default_class", "local-path"}
    assert all("kubernetes.bundled.local_storage" in text for text in found.values())


def test_local_path_provisions_under_the_name_that_guards_its_removal(tmp_path):
    cluster = cluster_with(tmp_path, "local-path: {path: /data}")
    values = cluster.addons["local-path"].derive(cluster)
    assert (values["storageClass"]["provisionerName"],) == cluster.addons["local-path"].provisioners
    assert values["nodePathMap"][0]["paths"] == ["/data"]


def test_a_share_is_a_class_and_a_login(tmp_path):
    (storage_class,) = derived(tmp_path, SHARE)["storageClasses"]
    (login,) = asked(tmp_path, "prerequisites", SHARE)
    assert (storage_class["name"], storage_class["parameters"]["source"]) == ("media", "//files.example.com/media")
    for user in ("provisioner", "node-stage"):
        named = {
            key: storage_class["parameters"][f"csi.storage.k8s.io/{user}-secret-{key}"] for key in login["metadata"]
        }
        assert named == login["metadata"]
    assert login["stringData"] == {"username": "ann", "password": Secret(env="SMB")}


@pytest.mark.parametrize(
    ("addons", "key"),
    [
        ("longhorn: {replicas: 0}", "longhorn.replicas"),
        ("longhorn: {path: data}", "longhorn.path"),
        (SHARE.replace("//files", "files"), "smb.shares.media.source"),
        (SHARE.replace("{env: SMB}", "plain"), "smb.shares.media.password"),
    ],
)
def test_mistakes_are_refused_at_their_key(tmp_path, addons, key):
    assert list(mistakes(tmp_path, addons)) == [key]
