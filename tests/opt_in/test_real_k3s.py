"""The real k3s, on machines of yours that have a way out. It installs on them, and cleans them again.

    KUBEWRIGHT_K3S_FILE=my-k3s.yaml .venv/bin/pytest --noconftest -v tests/opt_in/test_real_k3s.py

The file names a cluster that does not exist yet. Without --noconftest, the tests have no network.
"""

import os
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from kubewright import open_cluster
from kubewright.spec.writing import to_yaml
from kubewright.store.store import Store

FILE = os.environ.get("KUBEWRIGHT_K3S_FILE", "")
pytestmark = pytest.mark.skipif(not FILE, reason="KUBEWRIGHT_K3S_FILE names no file.")


def kubectl(cluster, arguments):
    node = next(node for node in cluster.status().nodes if node.role == "control-plane")
    return cluster.ssh(node.name, f'$([ "$(id -u)" = 0 ] || echo sudo -n) /usr/local/bin/k3s kubectl {arguments}')


def settled(cluster):
    assert cluster.status().healthy and cluster.plan().steps == ()


@pytest.fixture(scope="module")
def edited():
    """Gives the file's cluster under a name of the test's own, with other settings under `kubernetes`."""
    document, copy = YAML(typ="base").load(Path(FILE)), Path(FILE).resolve().with_name("k3s-trial.yaml")
    assert document["kubernetes"]["distribution"] == "k3s" and not copy.exists()
    document["kubernetes"].pop("channel", None)

    def edited(**kubernetes):
        copy.write_text(to_yaml(document | {"name": "k3s-trial", "kubernetes": document["kubernetes"] | kubernetes}))
        return open_cluster(copy)

    cluster = edited(version="1.33")
    assert Store(copy.parent, cluster.name, cluster.store_settings).record() is None
    try:
        yield edited
    finally:
        open_cluster(copy).destroy()
        copy.unlink()


def test_a_clusters_life(edited):
    (cluster := edited(version="1.33")).apply()
    settled(cluster)
    assert kubectl(cluster, "create secret generic before --from-literal=a=b") == 0

    (cluster := edited(version="1.34", kubelet_args={"max-pods": "77"})).apply()
    settled(cluster)
    assert all(node.version.startswith("1.34.") for node in cluster.status().nodes)

    cluster.backup()
    assert cluster.verify_backup().objects["secrets"]
    assert kubectl(cluster, "create secret generic after --from-literal=a=b") == 0
    cluster.restore(allow=["restore"])
    settled(cluster)
    assert kubectl(cluster, "get secret before") == 0 and kubectl(cluster, "get secret after") != 0

    if len(nodes := [node for node in cluster.status().nodes if node.role == "control-plane"]) > 1:
        cluster.replace(nodes[0].name)
        settled(cluster)
