"""The steps over real SSH, against a stand-in for k3s."""


def test_a_server_is_made_and_destroyed(rack):
    cluster = rack.cluster(["s1"])
    cluster.apply()
    assert [(node.health, node.version) for node in cluster.status().nodes] == [("ready", "1.34.3+k3s2")]
    assert rack.path("s1", "/etc/rancher/k3s/config.yaml").stat().st_mode & 0o777 == 0o600
    secrets = (rack.state["server"], rack.state["node"])
    assert cluster.output("join-token").endswith(f"::node:{secrets[1]}") and secrets[0] != secrets[1]
    seen = "".join([*rack.hosts["s1"].commands, *(path.read_text() for path in rack.folder.glob(".kube*/**/*.log"))])
    assert not any(secret in seen for secret in secrets)
    cluster.destroy()
    folders = ("/etc/kubewright", "/etc/rancher/*", "/etc/systemd/system/*", "/usr/local/bin/*", "/var/lib/*/*")
    assert [path for folder in folders for path in rack.path("s1", "").glob(folder[1:])] == []
