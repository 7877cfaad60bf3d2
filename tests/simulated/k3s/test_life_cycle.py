"""A k3s cluster's life over real SSH. k3s and etcd are stand-ins that check what they are given."""

import shutil
import subprocess

import pytest

from kubewright.distros.k3s.distribution import K3s
from kubewright.errors import InputError, KubewrightError, RefusedError
from tests.rig.certificates import reissued

SERVERS = ["s1", "s2", "s3"]
CONFIG = "/etc/rancher/k3s/config.yaml"


def applied(cluster, **options):
    cluster.apply(**options)
    assert cluster.plan().steps == ()
    return cluster


def members(rack):
    return sorted(member["name"].rpartition("-")[0] for member in rack.state["members"].values())


def start(rack, name, unit):
    command = f"PATH=/usr/local/sbin:$PATH; systemctl stop {unit}; systemctl -q enable --now --no-block {unit}"
    subprocess.run([rack.path(name, "/bin/bash"), "-c", command], check=True)
    return rack.path(name, "/run/journal").read_text()


def test_it_grows_and_outlives_its_first_server(rack):
    applied(rack.cluster(["s1"], ["a1"]))
    assert rack.state["server"] not in rack.path("a1", CONFIG).read_text()
    applied(rack.cluster(SERVERS, ["a1"]))
    assert rack.state["starts"] == ["s1", "a1", "s2", "s3"]
    cluster = applied(rack.cluster(["s3"], ["a1"]))
    assert (members(rack), sorted(rack.state["data"]["nodes"])) == (["s3"], ["a1", "s3"])
    assert start(rack, "a1", "k3s-agent") == ""
    assert "https://192.0.2.4:6443" in rack.path("a1", CONFIG).read_text()
    cluster.replace("a1")
    assert cluster.status().healthy


def test_a_server_without_its_data_neither_founds_a_cluster_nor_joins_unasked(rack):
    cluster = applied(rack.cluster(SERVERS))
    (data := rack.path("s1", "/var/lib/rancher/k3s/server/db/etcd")).joinpath("tombstone").touch()
    assert "was removed from etcd" in start(rack, "s1", "k3s")
    shutil.rmtree(data)
    assert "has lost etcd's data" in start(rack, "s1", "k3s")
    cluster.replace("s1")
    assert members(rack) == SERVERS and cluster.status().healthy


def test_settings_and_versions_roll_and_come_back_when_they_fail(rack):
    applied(rack.cluster(["s1"], ["a1"], version="1.33"))
    with pytest.raises(KubewrightError, match=r"(?s)has its old ones back.*unknown flag: --no-such-flag"):
        rack.cluster(["s1"], ["a1"], version="1.33", kubelet_args={"no-such-flag": 1}).apply()
    assert "no-such-flag" not in rack.path("s1", CONFIG).read_text()
    good = {"kubelet_args": {"max-pods": 50}}
    applied(rack.cluster(["s1"], ["a1"], version="1.33", **good))
    assert "max-pods=50" in rack.path("a1", CONFIG).read_text()

    rack.change(broken=["v1.35.0+k3s1"])
    cluster = rack.cluster(["s1"], ["a1"], channel="latest", **good)
    with pytest.raises(KubewrightError, match="the old one is back"):
        cluster.apply()
    assert [(node.health, node.version) for node in cluster.status().nodes] == [("ready", "1.34.3+k3s2")] * 2
    rack.change(broken=[])
    assert {node.version for node in applied(cluster).status().nodes} == {"1.35.0+k3s1"}
    assert "v3.6" in str(rack.path("s1", "/usr/local/lib/kubewright/etcd").readlink())
    rack.mirror.channels.clear()
    assert cluster.plan().steps == (), "The channel is pinned."


def test_backups_restore_and_a_survivor_loses_no_write(rack):
    cluster = applied(rack.cluster(SERVERS, ["a1"]))
    cluster.backup()
    assert cluster.verify_backup().objects == {"namespaces": 1, "nodes": 4}
    rack.change(data=rack.state["data"] | {"dns": 5})
    cluster.restore(allow=["restore"])
    assert (rack.state["data"]["dns"], members(rack)) == (2, SERVERS)
    assert rack.state["data"]["revision"] > 10**9 and cluster.plan().steps == ()

    rack.change(data=rack.state["data"] | {"dns": 7})
    start(rack, "s3", "k3s")
    for name in ("s1", "s2"):
        for path in ("/var/lib/rancher", "/etc/kubewright", "/etc/rancher", "/run/units"):
            shutil.rmtree(rack.path(name, path))
        rack.path(name, "/run/units").mkdir()
        for path in rack.path(name, "/usr/local/bin").iterdir():
            path.unlink()
    cluster.restore(from_survivor=True)
    assert (rack.state["data"]["dns"], members(rack)) == (7, SERVERS)
    assert cluster.plan().steps == ()


def test_a_certificate_that_is_due_is_renewed(rack):
    cluster = applied(rack.cluster(["s1"]))
    secrets = K3s().new_secrets()
    signer = {f"ca.{end}": secrets[f"client-ca.{end}"] for end in ("crt", "key")}
    due = reissued(K3s().admin(secrets).certificate, signer, 20)
    rack.path("s1", "/var/lib/rancher/k3s/server/tls/client-admin.crt").write_text(due)
    assert "server/tls/client-admin.crt expires" in cluster.status().warnings[0]
    assert applied(cluster).status().warnings == ()


def test_a_damaged_download_is_not_installed(rack):
    for path in rack.mirror.files:
        if path.endswith(("/k3s", "/k3s-arm64")):
            rack.mirror.files[path] += b"\n"
    with pytest.raises(KubewrightError, match="does not match its checksum"):
        rack.cluster(["s1"]).apply()
    assert not rack.path("s1", "/usr/local/bin/k3s").exists()


def test_the_servers_take_a_token_of_the_users_in_either_form_and_keep_it(rack, monkeypatch):
    def cluster(token, servers=SERVERS):
        monkeypatch.setenv("TOKEN", token)
        return rack.cluster(servers, ["a1"], token={"env": "TOKEN"})

    for wrong, words in (("short", "16 to 512"), (f"K10{'a' * 64}::node:{'b' * 20}", "not a server's")):
        with pytest.raises(InputError, match=words):
            cluster(wrong).plan()
    password = "0123456789:'$(x)#"
    whole = applied(cluster(f"K10{'a' * 64}::server:{password}\r\n", ["s1"])).output("server-token")
    assert whole.endswith(f"::server:{password}") and "a" * 64 not in whole
    applied(cluster(password))
    assert (rack.state["server"], members(rack)) == (password, SERVERS)
    assert "0123456789" not in rack.path("a1", CONFIG).read_text()
    with pytest.raises(RefusedError, match="fixed at creation"):
        cluster("x" * 20).plan()
    assert cluster(whole).plan().steps == rack.cluster(SERVERS, ["a1"]).plan().steps == ()
