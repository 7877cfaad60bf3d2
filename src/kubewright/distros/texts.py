"""What the distributions' files and scripts have in common."""

import functools
import json

from kubewright.digests import digest_of
from kubewright.hosts.session import script
from kubewright.spec.writing import to_yaml


def yaml(*documents: object) -> str:
    return "---\n".join(_yaml_of_json(json.dumps(document)) for document in documents)


@functools.lru_cache(maxsize=512)
def _yaml_of_json(text: str) -> str:
    """Writing YAML is most of a plan's work, and nodes share most of their documents."""
    return to_yaml(json.loads(text))


def fingerprint(settings: object) -> str:
    return digest_of(settings)[:32]


def waiting(unit: str, dns: str = "coredns") -> str:
    """Functions that wait for the API, nodes and DNS. They call `kube`, and send users to that unit's log."""
    return "\n" + script("waiting.sh", __package__).replace("@UNIT@", unit).replace("@DNS@", dns)


def etcd_health() -> str:
    return script("etcd_health.sh", __package__)


def scratch_etcd() -> str:
    return script("scratch_etcd.sh", __package__)
