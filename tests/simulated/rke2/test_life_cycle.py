"""An RKE2 cluster's life over real SSH. RKE2 and etcd are stand-ins that check what they are given."""

import shutil

import pytest

from kubewright.distros.rke2.distribution import Rke2
from kubewright.errors import InputError, KubewrightError, RefusedError
from tests.rig.certificates import reissued
from tests.simulated.k3s.test_life_cycle import SERVERS, applied, members

CONFIG, DATA = "/etc/rancher/rke2/config.yaml", "/var/lib/rancher/rke2"
MINE = f"{DATA}/server/manifests/mine.yaml"


def test_it_grows_is_mended_and_restored_outlives_its_first_server_and_leaves_nothing_behind(rack):
    def cluster_of(servers):
        document = rack.document(servers, ["a1"])
        document["pools"]["control"]["os"] = {"before_start": [f"install -D /dev/null {MINE}"]}
        return rack.opened(document)

    cluster_of(["s1"]).apply()
    assert rack.state["server"] not in rack.path("a1", CONFIG).read_text()
    (cluster := cluster_of(SERVERS)).apply()
    assert rack.state["starts"] == ["s1", "a1", "s2", "s3"]

    shutil.rmtree(rack.path("s1", f"{DATA}/server/db/etcd"))
    assert "has lost etcd's data" in rack.restart("s1", "rke2-server")
    cluster.replace("s1")
    assert members(rack) == SERVERS

    (cluster := cluster_of(["s3"])).apply()
    assert (members(rack), sorted(rack.state["data"]["nodes"])) == (["s3"], ["a1", "s3"])
    assert rack.restart("a1", "rke2-agent") == ""
    assert "https://192.0.2.4:9345" in rack.path("a1", CONFIG).read_text()

    cluster.backup()
    assert cluster.verify_backup().objects == {"namespaces": 1, "nodes": 2}
    rack.change(data=rack.state["data"] | {"dns": 5})
    cluster.restore(allow=["restore"])
    assert rack.state["data"]["dns"] == 1 and rack.state["data"]["revision"] > 10**9
    assert rack.path("s3", MINE).exists() and cluster.plan().steps == ()

    seen = [*rack.hosts["s3"].commands, *(path.read_text() for path in rack.folder.glob(".kube*/**/*.log"))]
    assert not any(rack.state[name] in "".join(seen) for name in ("server", "node"))
    cluster.destroy()
    folders = (
        "etc/kubewright",
        "etc/rancher/*",
        "etc/systemd/system/*",
        "usr/local/bin/*",
        "var/lib/*/*",
        "etc/*.yaml",
    )
    assert [path for name in rack.hosts for folder in folders for path in rack.path(name, "").glob(folder)] == []


def test_the_profile_and_versions_roll_and_a_release_that_fails_is_taken_back(rack):
    rack.cluster(["s1"], ["a1"], version="1.34").apply()
    rack.change(broken=["v1.35.0+rke2r1"])
    cluster = rack.cluster(["s1"], ["a1"], channel="latest", rke2={"profile": "cis"})
    with pytest.raises(KubewrightError, match="the old one is back"):
        cluster.apply()
    assert [(node.health, node.version) for node in cluster.status().nodes] == [("ready", "1.34.3+rke2r2")] * 2
    assert "profile: cis" in rack.path("a1", CONFIG).read_text()
    assert ["etcd:" in rack.path(name, "/etc/passwd").read_text() for name in ("s1", "a1")] == [True, False]
    rack.change(broken=[])
    cluster.apply()
    assert {node.version for node in cluster.status().nodes} == {"1.35.0+rke2r1"}
    rack.mirror.channels.clear()
    assert cluster.plan().steps == (), "The channel is pinned."


def test_it_is_installed_without_a_start_then_started_and_its_certificates_renewed(rack):
    document = rack.document(["s1"], rke2={"start": False})
    document["os"] = {"before_install": ["! command -v rke2"], "before_start": ["rke2 --version >/opt/seen"]}
    applied(rack.opened(document))
    assert "v1.34.3+rke2r2" in rack.path("s1", "/opt/seen").read_text() and rack.state["starts"] == []
    document["kubernetes"]["rke2"] = {}
    (cluster := rack.opened(document)).apply()
    assert rack.state["starts"] == ["s1"]
    with pytest.raises(RefusedError, match="has started already"):
        rack.cluster(["s1"], rke2={"start": False}).plan()

    secrets = Rke2().new_secrets()
    signer = {f"ca.{end}": secrets[f"client-ca.{end}"] for end in ("crt", "key")}
    rack.put("s1", f"{DATA}/server/tls/client-admin.crt", reissued(Rke2().admin(secrets).certificate, signer, 20))
    assert "server/tls/client-admin.crt expires" in cluster.status().warnings[0]
    assert applied(cluster).status().warnings == ()


def test_workers_join_a_cluster_of_anothers_with_only_its_address_and_token(rack, monkeypatch):
    (theirs := rack.cluster(["s1"])).apply()

    def guests(*names, **kubernetes):
        join = {"url": "https://192.0.2.1:9345", "token": {"env": "TOKEN"}}
        document = rack.document([], names, **{"version": "1.33", "rke2": {"join": join}} | kubernetes)
        work = document["pools"]["work"] | {"labels": {"tier": "db"}}
        return rack.opened(document | {"name": "guests", "pools": {"work": work}})

    monkeypatch.setenv("TOKEN", theirs.output("join-token"))
    cluster = applied(guests("a1", "a2"))
    assert rack.state["data"]["nodes"]["a2"]["metadata"]["labels"] == {"tier": "db"}
    assert cluster.status().healthy and "api-url" not in cluster.outputs()
    for command in (cluster.kubeconfig, cluster.backup, cluster.restore):
        with pytest.raises(InputError, match=r"no rights|not kubewright's"):
            command()

    cluster = guests("a1", version="1.34", kubelet_args={"max-pods": 50})
    assert "kubectl drain" in cluster.plan().warnings[0]
    applied(cluster).replace("a1")
    assert [(node.name, node.health, node.version) for node in cluster.status().nodes] == [
        ("a1", "ready", "1.34.3+rke2r2")
    ]
    assert "max-pods=50" in rack.path("a1", CONFIG).read_text() and rack.units("a2") == set()
    cluster.destroy()
    assert rack.units("a1") == set() and members(rack) == ["s1"]
