"""Small charts and manifests, and a chart repository on loopback that asks for a login."""

import base64
import functools
import http.server
import threading

import pytest

from kubewright.spec.writing import to_yaml
from kubewright.tools import programs
from kubewright.tools.cache import cache_folder
from tests.rig.commands import BUSYBOX, run

USER, PASSWORD = "reader", "repository-password"

_WEB = f"""\
apiVersion: apps/v1
kind: Deployment
metadata: {{name: NAME}}
spec:
  selector: {{matchLabels: {{app: NAME}}}}
  template:
    metadata: {{labels: {{app: NAME}}}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: web
          image: {BUSYBOX}
          command: [sh, -c, SCRIPT]
          readinessProbe: {{tcpSocket: {{port: 80}}, periodSeconds: 1}}
          env:
            - {{name: GREETING, value: "WORDS"}}
"""
SERVE = "echo $GREETING >/tmp/index.html; exec httpd -f -h /tmp"
TEMPLATES = {
    "web.yaml": _WEB.replace("NAME", '"{{ .Release.Name }}"')
    .replace("SCRIPT", "{{ .Values.script | quote }}")
    .replace("WORDS", "{{ .Values.greeting }} from {{ .Chart.Version }}"),
    "secret.yaml": """\
apiVersion: v1
kind: Secret
metadata: {name: "{{ .Release.Name }}"}
stringData: {password: {{ .Values.auth.password | quote }}}
""",
    "claim.yaml": """\
{{ if .Values.claim }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: "{{ .Release.Name }}"}
spec: {accessModes: [ReadWriteOnce], storageClassName: "", resources: {requests: {storage: 1Mi}}}
{{ end }}
""",
    "hook.yaml": f"""\
{{{{ if .Values.hook }}}}
apiVersion: batch/v1
kind: Job
metadata: {{name: "{{{{ .Release.Name }}}}-hook", annotations: {{helm.sh/hook: post-install}}}}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 0
      containers: [{{name: hook, image: {BUSYBOX}, command: [sh, -c, {{{{ .Values.hook | quote }}}}]}}]
{{{{ end }}}}
""",
}
VALUES = {"greeting": "hello", "script": SERVE, "auth": {"password": "none"}, "claim": False, "hook": ""}


def web(name, greeting="hello"):
    return _WEB.replace("NAME", name).replace("SCRIPT", f'"{SERVE}"').replace("WORDS", greeting)


def crd(kind, scope="Namespaced"):
    plural, schema = f"{kind.lower()}s", {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    spec = {"group": "example.com", "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": [version]}
    header = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    return header | {"metadata": {"name": f"{plural}.example.com"}, "spec": spec}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else to_yaml(content))
    return folder


def chart(folder, name, version, more=None):
    own = {"Chart.yaml": {"apiVersion": "v2", "name": name, "version": version}, "values.yaml": VALUES}
    return write(folder, own | {f"templates/{path}": text for path, text in TEMPLATES.items()} | (more or {}))


class _Files(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        login = "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        if self.path.startswith("/private/") and self.headers["Authorization"] != login:
            return self.send_error(401)
        self.path = self.path.removeprefix("/private")
        return super().do_GET()

    def log_message(self, *arguments):
        pass


class Repository:
    """The same charts are under `/private`, behind the login."""

    def __init__(self, folder, server, helm):
        self.folder, self.helm, self.requests = folder, helm, server.requests
        self.url = f"http://127.0.0.1:{server.server_port}/{folder.name}"
        self.private_url = f"http://127.0.0.1:{server.server_port}/private/{folder.name}"

    def publish(self, name, version, more=None):
        source = chart(self.folder / "sources" / f"{name}-{version}", name, version, more)
        self.helm("package", source, "--destination", self.folder)
        self.helm("repo", "index", self.folder)
        return self.folder / f"{name}-{version}.tgz"


@pytest.fixture(scope="session")
def helm():
    return functools.partial(run, programs.folder() / "helm")


@pytest.fixture(scope="module")
def repository(helm, tmp_path_factory):
    """What was downloaded from it leaves the cache again, so that no later run finds it there."""
    folder, cache = tmp_path_factory.mktemp("charts"), cache_folder() / "downloads"
    before = set(cache.glob("*"))
    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(_Files, directory=folder.parent)
    ) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield Repository(folder, server, helm)
        server.shutdown()
    for path in set(cache.glob("*")) - before:
        path.unlink(missing_ok=True)
