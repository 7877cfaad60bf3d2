"""Hetzner's default add-ons and a network from a chart, on real hosts. The charts are stand-ins under their names."""

import json
import threading

import pytest

from kubewright.distros import flannel
from kubewright.spec.catalogue import ENTRIES
from kubewright.spec.writing import to_yaml
from tests.rig import charts, plain_hosts
from tests.rig.commands import BUSYBOX, eventually, run
from tests.simulated.hetzner.cloud import document

UNINITIALIZED = "node.cloudprovider.kubernetes.io/uninitialized"
WEB = charts.TEMPLATES["web.yaml"].replace(BUSYBOX, plain_hosts.BUSYBOX)
EARLY = WEB.replace(
    "      containers:", "      hostNetwork: true\n      tolerations: [{operator: Exists}]\n      containers:"
)
EARLY = EARLY.replace("  selector:", "  strategy: {type: Recreate}\n  selector:")
TEMPLATES = {"flannel": to_yaml(*flannel.objects(["10.244.0.0/16"])), "hetzner-ccm": EARLY, "hetzner-csi": WEB}


def play_the_controller(saw):
    """As the real one does, it lets a node take pods only once its own pod runs."""

    def kubectl(*words):
        return run(
            "podman", "exec", "cloud-shop-control-1", "kubectl", "--kubeconfig=/etc/kubernetes/admin.conf", *words
        )

    eventually(lambda: kubectl("rollout", "status", "-n", "kube-system", "deployment/hetzner-ccm", "--timeout=1s"), 300)
    saw += (taint["key"] for taint in json.loads(kubectl("get", "node/shop-control-1", "-ojson"))["spec"]["taints"])
    kubectl("taint", "node", "shop-control-1", f"{UNINITIALIZED}-")


@pytest.fixture(scope="module")
def cluster(hetzner_project, repository):
    for name, template in TEMPLATES.items():
        repository.publish(
            ENTRIES[name].origin.name,
            ENTRIES[name].origin.version,
            {"templates/web.yaml": template, "templates/secret.yaml": ""},
        )
    with hetzner_project(document()) as project:
        project.document["addons"] = {name: {"repository": repository.url} for name in TEMPLATES}
        project.save()
        project.saw = []
        (controller := threading.Thread(target=play_the_controller, args=(project.saw,), daemon=True)).start()
        project.ran = project.apply()
        controller.join()
        yield project
        project.destroy()


def test_the_network_and_the_controller_come_first_and_the_node_waits_for_them(cluster):
    assert UNINITIALIZED in cluster.saw
    assert "part:flannel" not in cluster.ran
    assert {"addon:flannel", "addon:hetzner-ccm"} <= set(cluster.ran["ready:shop-control-1"]["needs"])
    assert cluster.json("status")[0]["addons"] == dict.fromkeys(TEMPLATES, "")
    assert cluster.get("secret", "hcloud", "-n", "kube-system")["data"].keys() == {"token", "network"}
    labels = cluster.nodes()["shop-control-1"]["metadata"]["labels"]
    assert "node.kubernetes.io/exclude-from-external-load-balancers" not in labels
    cluster.run("plan", "--check")


def test_a_new_token_restarts_what_has_read_the_old_one(cluster, monkeypatch):
    def pods():
        return {x["metadata"]["name"] for x in cluster.get("pods", "-A", "-l", "app=hetzner-csi")["items"]}

    before = pods()
    monkeypatch.setattr(cluster.simulator, "token", "b" * 64)
    monkeypatch.setenv("HCLOUD_TOKEN", cluster.simulator.token)
    assert cluster.simulator.token not in cluster.run("apply", "--yes").stdout
    assert eventually(lambda: pods().isdisjoint(before))
