"""Hosts for k3s that need no container: each is an SSH server whose commands see a scratch root, and a mirror."""

import asyncio
import contextlib
import hashlib
import io
import json
import shlex
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

from kubewright import open_cluster
from kubewright.spec import k3s_config
from kubewright.spec.writing import to_yaml
from tests.unit.hosts.stand_in import Host, new_key, save_key

HERE = Path(__file__).parent
CONTRACTS = HERE.parents[3] / "shared" / "contracts"
RELEASES = {"v1.33": "v1.33.5+k3s1", "v1.34": "v1.34.3+k3s2", "stable": "v1.34.3+k3s2", "latest": "v1.35.0+k3s1"}
# The hosts' own /usr/local hides an interpreter that lives there.
_PROGRAMS = f"/usr/bin/python3 -SI {HERE / 'programs.py'}"
_SCRATCH = ("etc", "usr/local", "var/lib", "var/log", "opt", "run", "proc/sys/net")
_SYSTEM = "systemctl journalctl ip ss curl nft findmnt chcon cloud-init nproc df iptables iptables-save ip6tables-save"
_FILES = {
    "etc/os-release": "ID=debian\nVERSION_ID=12\n",
    "etc/passwd": "root:x:0:0::/root:/bin/sh\n",
    "etc/ssl/certs/ca-certificates.crt": "none",
    "proc/sys/net/ipv4/ip_forward": "1\n",
    "proc/sys/net/bridge/bridge-nf-call-iptables": "1\n",
    "run/systemd/system/.keep": "",
    "run/units/.keep": "",
    # This machine's own container runtime is not the host's.
    "etc/bash-env": 'command() { [[ ! ${2-} =~ ^(containerd|dockerd|kubelet)$ ]] && builtin command "$@"; }',
}


def accepted_keys(role, keys=k3s_config.KEYS):
    """The product's own list where it lies beside the checkout, and otherwise ours."""
    if (contract := CONTRACTS / f"{keys.title.lower()}-{role}.txt").exists():
        return [line for line in contract.read_text().splitlines() if not line.startswith("#")]
    return [*keys.every_node, *keys.servers_only, *keys.owned]


def archive_of(folder, programs):
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w:gz") as archive:
        for name, text in programs.items():
            entry, content = tarfile.TarInfo(f"{folder}/{name}"), f"#!/bin/sh\n{text}\n".encode()
            entry.size, entry.mode = len(content), 0o755
            archive.addfile(entry, io.BytesIO(content))
    return stream.getvalue()


def listing(files):
    return "".join(f"{hashlib.sha256(data).hexdigest()}  {name}\n" for name, data in files.items()).encode()


def _k3s_releases():
    folders = {}
    for tag in RELEASES.values():
        program = f'#!/bin/sh\nexec $PROGRAMS k3s {tag} "$@"\n'.encode()
        folder = folders[f"k3s-io/k3s/releases/download/{tag}"] = {}
        for architecture, name in (("amd64", "k3s"), ("arm64", "k3s-arm64")):
            files = {f"k3s-airgap-images-{architecture}.tar": b"", name: program + f"# {architecture}\n".encode()}
            folder |= files | {f"sha256sum-{architecture}.txt": listing(files)}
    return folders


def _published(releases):
    folders = dict(releases)
    programs = {name: f'exec $PROGRAMS {name} "$@"' for name in ("etcdctl", "etcdutl")} | {"etcd": "exec sleep 60"}
    for tag in ("v3.5.21", "v3.6.4"):
        names = (f"etcd-{tag}-linux-{architecture}" for architecture in ("amd64", "arm64"))
        files = {f"{name}.tar.gz": archive_of(name, programs) for name in names}
        folders[f"etcd-io/etcd/releases/download/{tag}"] = files | {"SHA256SUMS": listing(files)}
    return {f"/github.com/{path}/{name}": data for path, files in folders.items() for name, data in files.items()}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        content = self.server.files.get(unquote(self.path))
        tag = self.server.channels.get(self.path.removeprefix(f"/update.{self.server.product}.io/v1-release/channels/"))
        self.send_response(302 if tag else 404 if content is None else 200)
        if tag:
            self.send_header("Location", f"/releases/tag/{tag}")
        self.end_headers()
        self.wfile.write(content or b"")

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving_mirror(product="k3s", channels=RELEASES, releases=_k3s_releases):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.product, server.files, server.channels = product, _published(releases()), dict(channels)
        server.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


class Rack:
    product, keys, scratch = "k3s", k3s_config.KEYS, _SCRATCH
    serving_mirror = staticmethod(serving_mirror)

    def __init__(self, folder, mirror, loop):
        self.folder, self.mirror, self.loop, self.hosts, self.key = folder, mirror, loop, {}, new_key()
        save_key(self.key, folder / "key")
        data = {"revision": 1, "nodes": {}, "passwords": {}, "bindings": [], "dns": 1}
        keys = {role: accepted_keys(role, self.keys) for role in ("server", "agent")}
        self._state = folder / "cluster.json"
        self._state.write_text("{}")
        self.change(members={}, serial=0, starts=[], broken=[], data=data, keys=keys)

    @property
    def state(self):
        return json.loads(self._state.read_text())

    def change(self, **changes):
        self._state.write_text(json.dumps(self.state | changes))

    def run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self.loop).result(30)

    def path(self, name, path):
        return self.folder / name / path.lstrip("/")

    def cluster(self, servers, agents=(), **kubernetes):
        return self.opened(self.document(servers, agents, **kubernetes))

    def document(self, servers, agents=(), **kubernetes):
        def hosts(names):
            return {name: self._entry(name) for name in names}

        return {
            "version": 1,
            "name": "edge",
            "kubernetes": {"distribution": self.product, "install": {"mirror": self.mirror.address}, **kubernetes},
            "providers": {"rack": {"type": "static"}},
            "ssh": {"private_key": {"file": "key"}},
            "pools": {"control": {"role": "control-plane", "hosts": hosts(servers)}, "work": {"hosts": hosts(agents)}},
        }

    def opened(self, document):
        (path := self.folder / f"{document['name']}.yaml").write_text(to_yaml(document))
        return open_cluster(path)

    def _entry(self, name):
        address = f"192.0.2.{[*self.hosts, name].index(name) + 1}"
        if name not in self.hosts:
            self._furnish(name, address)
            self.hosts[name] = Host(self.folder / name, self.key)
            self.run(self.hosts[name].start(0))
        return {"address": "127.0.0.1", "node_address": address, "ssh": {"port": self.hosts[name].port}}

    def _furnish(self, name, address):
        root = self.folder / name
        for folder in (*self.scratch, "bin", "usr/local/sbin"):
            (root / folder).mkdir(parents=True, exist_ok=True)
        for path, text in (_FILES | {"etc/machine-id": name}).items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text)
        for program in _SYSTEM.split():
            (root / "usr/local/sbin" / program).symlink_to(HERE / "system.sh")
        variables = {"HOST_ROOT": root, "ADDRESS": address, "CLUSTER": self._state, "PROGRAMS": _PROGRAMS}
        variables["PRODUCT"] = self.product
        (root / "fstab").write_text("".join(f"{root / path} /{path} none bind\n" for path in self.scratch))
        # No command runs unless all of the scratch root is in place.
        inside = f'mount -n -a -T {root}/fstab && BASH_ENV=/etc/bash-env exec /bin/bash "$@"'
        # Processes of its own too, so that cleaning the host cannot end those of a real k3s on this machine.
        apart = ["unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c", inside]
        command = shlex.join(["env", *(f"{key}={value}" for key, value in variables.items()), *apart])
        (root / "bin/bash").write_text(f'#!/bin/sh\nexec {command} sh "$@"\n')
        (root / "bin/bash").chmod(0o755)


@contextlib.contextmanager
def racked(folder, kind=Rack):
    loop = asyncio.new_event_loop()
    (thread := threading.Thread(target=loop.run_forever)).start()
    with kind.serving_mirror() as mirror:
        rack = kind(folder, mirror, loop)
        try:
            yield rack
        finally:
            try:
                for host in rack.hosts.values():
                    rack.run(host.stop())
            finally:
                loop.call_soon_threadsafe(loop.stop)
                thread.join()
                loop.close()
