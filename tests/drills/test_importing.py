"""A manifest of Claudie's with static pools is imported, and builds a real cluster on two plain hosts. In order."""

import sys
from pathlib import Path

import pytest
import yaml

from kubewright.spec.passthrough import overlay
from kubewright.spec.values import address_in
from tests.rig import build, plain_hosts
from tests.rig.commands import Project, run
from tests.rig.plain_hosts import BUSYBOX, on

HOSTS = {"head": ("203.0.113.51", "root", 22), "hand": ("203.0.113.52", "admin", 2222)}
MESH = "192.168.77.0/24"
MANIFEST = f"""
apiVersion: claudie.io/v1beta1
kind: InputManifest
metadata: {{name: workshop}}
spec:
  nodePools:
    static:
      - name: control
        nodes:
          - endpoint: {HOSTS["head"][0]}
            secretRef: {{name: rack, namespace: workshop}}
      - name: work
        sshPort: 2222
        nodes:
          - endpoint: {HOSTS["hand"][0]}
            username: admin
            secretRef: {{name: rack, namespace: workshop}}
        labels: {{bench: lathe}}
        annotations: {{example.com/tags: '["metal"]'}}
        taints:
          - {{key: example.com/noisy, value: "yes", effect: PreferNoSchedule}}
  kubernetes:
    clusters:
      - name: workshop
        version: v{build.VERSION}
        network: {MESH}
        pools: {{control: [control], compute: [work]}}
"""


def imported(folder):
    """The document, and the variables that the report lists."""
    (folder / "manifest.yaml").write_text(MANIFEST)
    program = Path(sys.executable).with_name("kubewright")
    report = yaml.safe_load(run(program, "import", "manifest.yaml", "--out", "imported.yaml", "-o", "json", cwd=folder))
    assert not [x for x in report["settings"] if x["fate"] == "not-supported"]
    return yaml.safe_load((folder / "imported.yaml").read_text()), list(report["variables"])


def for_the_rig(document):
    """All that is changed in the imported file. An environment cannot do it, as it may not share the base's hosts."""
    assert document["addons"].keys() == {"cilium", "longhorn"}
    # The test mirror lacks their charts and images, so plain routes through the mesh stand in for Cilium.
    without_addons = {key: value for key, value in document.items() if key != "addons"}
    # `install` and `registries` lead to the test mirror, and `config` is for hosts that are containers.
    kubernetes = {key: plain_hosts.KUBERNETES[key] for key in ("install", "registries", "config")}
    return overlay(without_addons, {"network": {"plugin": "routes"}, "kubernetes": kubernetes})


@pytest.fixture(scope="module")
def workshop(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("workshop")
    document, (variable,) = imported(folder)
    with plain_hosts.running(folder, HOSTS) as key, pytest.MonkeyPatch.context() as environment:
        environment.setenv(variable, key.read_text())
        (project := Project(folder, for_the_rig(document))).apply()
        yield project


def test_the_nodes_are_as_the_manifest_has_them(workshop):
    assert workshop.health(status=0) == {"control-1": "ready", "work-1": "ready"}
    nodes = workshop.nodes()
    for node in nodes.values():
        assert node["status"]["nodeInfo"]["kubeletVersion"].startswith(f"v{build.VERSION}")
        assert address_in(node["status"]["addresses"][0]["address"], MESH)
    work = nodes["work-1"]
    assert work["metadata"]["labels"]["bench"] == "lathe"
    assert work["metadata"]["annotations"]["example.com/tags"] == '["metal"]'
    assert {"key": "example.com/noisy", "value": "yes", "effect": "PreferNoSchedule"} in work["spec"]["taints"]
    assert "node-role.kubernetes.io/control-plane" in nodes["control-1"]["metadata"]["labels"]
    workshop.run("plan", "--check")


def test_pods_reach_each_other_through_the_mesh(workshop):
    workshop.serve("web", "work-1", BUSYBOX)
    workshop.pod("client", "control-1", image=BUSYBOX)
    assert workshop.fetch("client", "web.default.svc.cluster.local") == "hello from web"
    assert " dev kubewright0 " in on("head", f"ip route get {workshop.get('pod', 'web')['status']['podIP']}")


def test_destroy_leaves_the_hosts(workshop):
    workshop.destroy()
    assert {on(name, "ls -d /sys/class/net/kubewright0 /etc/kubewright 2>/dev/null || true") for name in HOSTS} == {""}
