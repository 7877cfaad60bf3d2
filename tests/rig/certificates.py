"""Ages a node's certificates, since a test cannot move the machine's clock."""

import base64
import json
import re
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from tests.rig.commands import run

CONTROL_PLANE = "/etc/kubernetes/pki/{apiserver*,front-proxy-client,etcd/{server,peer,healthcheck-client}}.crt"
KUBECONFIGS = "/etc/kubernetes/{admin,controller-manager,scheduler}.conf"
KUBELET = "/var/lib/kubelet/pki/{kubelet.crt,kubelet-client-current.pem}"
KUBELET_SERVING = "/var/lib/kubelet/pki/kubelet.crt"
_PEM = r"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----\n"


def reissued(pem, secrets, days):
    """The same certificate from the same authority, with that many days left."""
    old, end = x509.load_pem_x509_certificate(pem.encode()), datetime.now(UTC) + timedelta(days=days)
    authority = {"CN=etcd-ca": "etcd/ca", "CN=front-proxy-ca": "front-proxy-ca"}.get(old.issuer.rfc4514_string(), "ca")
    key = serialization.load_pem_private_key(secrets[f"{authority}.key"].encode(), None)
    builder = x509.CertificateBuilder(old.issuer, old.subject, old.public_key(), 1, end - timedelta(days=365), end)
    for extension in old.extensions:
        builder = builder.add_extension(extension.value, extension.critical)
    return builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()


def age(project, node, days, *patterns):
    machine = f"{project.name}-{node}"
    secrets = json.loads((project.folder / f".kubewright/clusters/{project.name}/secrets.json").read_text())["entries"]

    def encoded(match):
        return base64.b64encode(reissued(base64.b64decode(match[0]).decode(), secrets, days).encode()).decode()

    for path in run("podman", "exec", machine, "bash", "-c", f"ls {' '.join(patterns)}").split():
        text = run("podman", "exec", machine, "cat", path)
        text = re.sub(_PEM, lambda match: reissued(match[0], secrets, days), text, count=1, flags=re.DOTALL)
        text = re.sub(r"(?<=client-certificate-data: )\S+", encoded, text)
        run("podman", "exec", "-i", machine, "sh", "-c", 'cat >"$1"', "sh", path, input=text)
