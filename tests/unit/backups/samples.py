import gzip
import hashlib
import random
from datetime import UTC, datetime

from kubewright.store.records import StoreCopy

CLUSTER_ID = "00c0ffee00c0ffee"
PASSPHRASE = "MARKER-passphrase"
TAKEN = datetime(2026, 3, 1, 6, 0, 2, tzinfo=UTC)
DATA = random.Random(0).randbytes(60_000)
SNAPSHOT = gzip.compress(DATA + hashlib.sha256(DATA).digest())

# As the first release wrote it. Users keep such backups, so this never changes.
FIRST_MANIFEST = {
    "format": 1,
    "cluster_id": CLUSTER_ID,
    "kubernetes": "1.34.3",
    "taken": "2026-03-01T06:00:02+00:00",
    "secrets": {"encryption-key": "MARKER-encryption-key", "ca.key": "MARKER-ca\n100% \\n 'é' $(x) }"},
    "record": {
        "format": 1,
        "id": "00c0ffee00c0ffee",
        "name": "c",
        "file": "kubewright.yaml",
        "provider": "local",
        "plugin": "routes",
        "release": {"kubernetes": "1.34.3", "containerd": "1.6.20", "runc": "", "cni_plugins": "", "checksums": {}},
        "settings": {},
        "machine_ranges": ["10.89.0.0/24"],
        "balancer": "10.89.0.2",
        "api_address": "10.89.0.2",
        "nodes": {
            "c-control-1": {
                "pool": "control",
                "role": "control-plane",
                "address": "10.89.0.3",
                "ssh": {},
                "node_addresses": ["10.89.0.3"],
                "api_host": "10.89.0.3",
                "pod_ranges": ["10.244.0.0/24"],
                "joined": True,
                "membership": "1.34.3 2d5e3473d4e4e9aed4aa8e0e98c755cd",
                "retiring": False,
            }
        },
        "established": True,
        "protected": False,
        "published": {},
    },
}
COPY = StoreCopy.model_validate(FIRST_MANIFEST | {"host_keys": {"c1": "ssh-ed25519 AAAA"}, "edition": {"number": 7}})
