"""What the autoscaler needs inside the cluster, whatever the distribution: its settings, and its nodes' token."""

import base64
import json
from collections.abc import Mapping
from typing import Any

from kubewright.distros.base import Part
from kubewright.hosts.batch import Batch, sh
from kubewright.spec.catalogue.autoscaling import SETTINGS, ClusterAutoscaler

PART = "autoscaler"
_LABEL = "kubewright-autoscaler"
_KUBE = ("kube", "-n", ClusterAutoscaler.namespace)


def part(settings: Mapping[str, str], digest: str, token: str, group: str) -> Part:
    token_id, _, token_secret = token.partition(".")
    rights = {"usage-bootstrap-authentication": "true", "auth-extra-groups": group}
    fields = {"token-id": token_id, "token-secret": token_secret, "description": "Lets autoscaled workers join."}
    names = SETTINGS, f"bootstrap-token-{token_id}"
    items = [_secret(names[0], "Opaque", settings), _secret(names[1], "bootstrap.kubernetes.io/token", fields | rights)]
    # On the client's side, apply would copy it all into an annotation.
    apply = sh(*_KUBE, "apply", "--server-side", "--force-conflicts", "--field-manager=kubewright", "-f", "-")
    commands = [
        f"{sh('printf', '%s', json.dumps({'apiVersion': 'v1', 'kind': 'List', 'items': items}))} | {apply}",
        # It reads its settings only as it starts.
        sh(*_KUBE, "delete", "pods", "-l", f"app.kubernetes.io/name={ClusterAutoscaler.name}", "--wait=false"),
        sh(
            *_KUBE,
            "delete",
            "secrets",
            "-l",
            _LABEL,
            "--field-selector",
            ",".join(f"metadata.name!={x}" for x in names),
        ),
    ]
    title = "publish how autoscaled nodes join"
    objects = frozenset(f"secret/{name}" for name in names)
    return Part(PART, title, Batch("\n".join(commands)), objects, digest)


def removal() -> Batch:
    return Batch(sh(*_KUBE, "delete", "secrets", "-l", _LABEL))


def _secret(name: str, kind: str, data: Mapping[str, str]) -> dict[str, Any]:
    metadata = {"name": name, "namespace": ClusterAutoscaler.namespace, "labels": {_LABEL: "true"}}
    encoded = {key: base64.b64encode(text.encode()).decode() for key, text in data.items()}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": kind, "data": encoded}
