"""The scripts of an autoscaled node, with the stand-in for k3s."""

import subprocess
from dataclasses import replace

from kubewright.cluster.planning.self_setup import SelfSetup
from kubewright.distros.base import Layout
from kubewright.distros.k3s.distribution import K3s
from kubewright.hosts.traits import Traits
from kubewright.providers.base import MachineKind
from kubewright.spec.nodes import nodes_of
from kubewright.store.store import Store

TOKEN = "abcdef.0123456789abcdef"


def test_an_agent_sets_itself_up_with_a_bootstrap_token_and_tries_again_until_it_is_let_in(rack):
    rack.cluster(["s1"]).apply()
    spec, store = rack.cluster(["s1"], ["new"]).spec, Store(rack.folder, "edge", None)
    record = store.record().model_copy(update={"join_address": "192.0.2.1"})
    node, kind = replace(nodes_of(spec)[1], labels={"tier": "web"}), MachineKind("amd64", "debian", False, ())
    for file in SelfSetup.of(Layout(spec, record, Traits(), store.secrets()), K3s(), node, kind, TOKEN).files:
        rack.path("new", file.path).parent.mkdir(parents=True, exist_ok=True)
        rack.path("new", file.path).write_text(file.content)

    def boot():
        named = ("unshare", "--uts", "sh", "-c", 'hostname web-1f && exec "$@"', "sh")
        start = (rack.path("new", "/bin/bash"), "-c", "PATH=/usr/local/sbin:$PATH; . /etc/kubewright/first-boot.sh")
        return subprocess.run([*named, *start], capture_output=True, text=True)

    assert "token is not valid" in boot().stdout
    rack.change(bootstrap=[TOKEN])
    assert boot().returncode == 0
    config = rack.path("new", "/etc/rancher/k3s/config.yaml").read_text()
    assert "node-ip: 192.0.2.2" in config and "node-labels=tier=web" in config
    assert sorted(rack.state["data"]["nodes"]) == ["s1", "web-1f"]
    assert "prohibit" in rack.path("new", "/run/rules").read_text()
    assert not rack.path("new", "/etc/kubewright/set-up.sh").exists()
