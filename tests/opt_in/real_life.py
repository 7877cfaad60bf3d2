"""One life of a cluster, for the real k3s and the real RKE2."""

import contextlib
from pathlib import Path

from ruamel.yaml import YAML

from kubewright import open_cluster
from kubewright.spec.writing import to_yaml
from kubewright.store.store import Store


def settled(cluster):
    assert cluster.status().healthy and cluster.plan().steps == ()


@contextlib.contextmanager
def trial(file, distribution):
    """Gives the file's cluster under a name of the test's own, with other settings under `kubernetes`."""
    document, copy = YAML(typ="base").load(Path(file)), Path(file).resolve().with_name(f"{distribution}-trial.yaml")
    assert document["kubernetes"]["distribution"] == distribution and not copy.exists()
    document["kubernetes"].pop("channel", None)

    def edited(**kubernetes):
        copy.write_text(to_yaml(document | {"name": copy.stem, "kubernetes": document["kubernetes"] | kubernetes}))
        return open_cluster(copy)

    cluster = edited(version="1.33")
    assert Store(copy.parent, cluster.name, cluster.store_settings).record() is None
    try:
        yield edited
    finally:
        open_cluster(copy).destroy()
        copy.unlink()


def live(edited, program):
    """`program` is kubectl as the administrator, on a server."""

    def kubectl(cluster, arguments):
        node = next(node for node in cluster.status().nodes if node.role == "control-plane")
        return cluster.ssh(node.name, f'$([ "$(id -u)" = 0 ] || echo sudo -n) {program} {arguments}')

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
