"""A company's network: a proxy that asks for a login, and a mirror and a registry under private authorities."""

import base64
import contextlib
import functools
import http.server
import ipaddress
import json
import select
import socket
import ssl
import subprocess
import threading
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import bcrypt
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.rig.commands import eventually
from tests.rig.recipe import FOLDER
from tests.rig.site import LOOPBACK

PROXY_PORT, MIRROR_PORT, REGISTRY_PORT = 3128, 8443, 5443
USER, PASSWORD = "reader", "p@ss word/$HOME%'\""


class _Proxy(http.server.BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self._relay(self.path, b"", b"HTTP/1.1 200 OK\r\n\r\n")

    def do_GET(self):
        url = urlsplit(self.path)
        self._relay(f"{url.hostname}:{url.port or 80}", f"GET {url.path} HTTP/1.0\r\n\r\n".encode(), b"")

    def _relay(self, target, request, answer):
        if self.headers["Proxy-Authorization"] != "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode():
            return self.send_error(407)
        self.server.targets.append(target)
        host, _, port = target.rpartition(":")
        if host != LOOPBACK:
            return self.send_error(403)
        with socket.create_connection((host, port)) as server, contextlib.suppress(ConnectionError):
            server.sendall(request)
            self.connection.sendall(answer)
            ends = {server: self.connection, self.connection: server}
            while data := (source := select.select(list(ends), [], [])[0][0]).recv(1 << 18):
                ends[source].sendall(data)
        return None

    def log_message(self, *_):
        pass


class _Files(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def _certify(folder, name):
    """Writes NAME-ca.pem, and NAME.pem with the server's certificate and key."""
    authority, server, now = *(ec.generate_private_key(ec.SECP256R1()) for _ in range(2)), datetime.now(UTC)

    def issue(subject, key, *extensions):
        names = (x509.Name.from_rfc4514_string(f"CN={text}") for text in (f"{name} authority", subject))
        builder = x509.CertificateBuilder(*names, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        identifiers = (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(authority.public_key()),
        )
        for extension in (*extensions, *identifiers):
            builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints))
        return builder.sign(authority, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)

    signing = x509.KeyUsage(*[False] * 5, True, *[False] * 3)
    own = issue(f"{name} authority", authority, x509.BasicConstraints(True, None), signing)
    (folder / f"{name}-ca.pem").write_bytes(own)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(LOOPBACK))])
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    (path := folder / f"{name}.pem").write_bytes(issue(name, server, address) + server.private_bytes(*form))
    return path


@contextlib.contextmanager
def running(folder, www):
    """Yields the list of all that the proxy was asked for, as host:port."""
    with contextlib.ExitStack() as stack:
        proxy = stack.enter_context(http.server.ThreadingHTTPServer((LOOPBACK, PROXY_PORT), _Proxy))
        files = functools.partial(_Files, directory=www)
        mirror = stack.enter_context(http.server.ThreadingHTTPServer((LOOPBACK, MIRROR_PORT), files))
        (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(_certify(folder, "mirror"))
        mirror.socket, proxy.targets = tls.wrap_socket(mirror.socket, server_side=True), []
        for server in (proxy, mirror):
            threading.Thread(target=server.serve_forever, daemon=True).start()
            stack.callback(server.shutdown)

        (folder / "users").write_bytes(f"{USER}:".encode() + bcrypt.hashpw(PASSWORD.encode(), bcrypt.gensalt(4)))
        pair = str(_certify(folder, "registry"))
        settings = {
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": str(FOLDER / "registry")}},
            "http": {"addr": f"{LOOPBACK}:{REGISTRY_PORT}", "tls": {"certificate": pair, "key": pair}},
            "auth": {"htpasswd": {"realm": "tests", "path": str(folder / "users")}},
        }
        (folder / "registry.yaml").write_text(json.dumps(settings))
        log = stack.enter_context((folder / "registry.log").open("w"))
        command = [FOLDER / "bin/docker-registry", "serve", folder / "registry.yaml"]
        stack.callback(stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log)).kill)
        eventually(lambda: socket.create_connection((LOOPBACK, REGISTRY_PORT), 2).close() or True)
        yield proxy.targets
