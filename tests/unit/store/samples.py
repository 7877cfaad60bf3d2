from kubewright.spec.model import StoreSettings
from kubewright.store.records import ClusterRecord, Edition, StoreCopy
from kubewright.store.store import Store
from kubewright.tools.upstream import Release

RELEASE = Release(kubernetes="1.34.3", containerd="2.1.0")
NODE = {"pool": "db", "role": "worker", "address": "rack1", "ssh": {"port": 22}, "node_addresses": ["192.0.2.1"]}
RECORD = ClusterRecord(
    id="1f", name="shop", file="a.yaml", provider="static", plugin="flannel", release=RELEASE, settings={},
    nodes={"db1": NODE},
)  # fmt: skip
COPY = StoreCopy(
    cluster_id="1f", kubernetes="1.34.3", secrets={"token": "MARKER"}, record=RECORD, host_keys={"db1": "key"},
    edition=Edition(number=3, digest="d3"),
)  # fmt: skip
OLD, NEW = ({"passphrase": {"env": name}} for name in ("OLD_PASSPHRASE", "NEW_PASSPHRASE"))


def store_in(folder, settings=None, cluster="shop"):
    return Store(folder, cluster, StoreSettings(**settings) if settings else None)


def stored(store):
    """Every byte of its documents, as they lie."""
    shelf = store.documents.place.shelf
    return {name: shelf.read(name) for name in shelf.names()}
