"""The scripts that look after k3s's etcd, against a real etcd that is set up as k3s sets up its own."""

import contextlib
import shutil
import subprocess
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from kubewright.backups.archive import is_whole
from kubewright.distros import authorities
from kubewright.distros.k3s import distribution
from kubewright.hosts.facts import read_sections
from kubewright.hosts.session import program
from kubewright.providers.local.image import seed_folder
from kubewright.spec.writing import to_yaml
from tests.rig import build

K3S, SERVER = distribution.K3s(), "/var/lib/rancher/k3s/server"
ADDRESSES = {"s1": "127.0.0.1", "s2": "127.0.0.2"}


def write_certificates(folder):
    secrets, key, now = K3S.new_secrets(), authorities.new_key(), datetime.now(UTC)
    issuer = x509.load_pem_x509_certificate(secrets["etcd/server-ca.crt"].encode()).subject
    names = x509.SubjectAlternativeName([x509.IPAddress(ip_address(text)) for text in ADDRESSES.values()])
    subject = x509.Name.from_rfc4514_string("CN=etcd")
    builder = x509.CertificateBuilder(issuer, subject, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    signer = serialization.load_pem_private_key(secrets["etcd/server-ca.key"].encode(), None)
    signed = builder.add_extension(names, critical=False).sign(signer, hashes.SHA256())
    folder.mkdir(parents=True)
    (folder / "server-ca.crt").write_text(secrets["etcd/server-ca.crt"])
    (folder / "client.crt").write_bytes(signed.public_bytes(serialization.Encoding.PEM))
    (folder / "client.key").write_text(authorities.pem(key))


@contextlib.contextmanager
def member(etcd, name, data, tls):
    address = ADDRESSES[name]
    files = {"cert-file": "client.crt", "key-file": "client.key", "trusted-ca-file": "server-ca.crt"}
    settings = {
        "name": f"{name}-0123abcd",
        "data-dir": str(data),
        "initial-cluster": ",".join(f"{peer}-0123abcd=http://{at}:2380" for peer, at in ADDRESSES.items()),
        **dict.fromkeys(("initial-advertise-peer-urls", "listen-peer-urls"), f"http://{address}:2380"),
        **dict.fromkeys(("advertise-client-urls", "listen-client-urls"), f"https://{address}:2379"),
        "listen-client-http-urls": f"https://{address}:2382",
        "client-transport-security": {key: str(tls / file) for key, file in files.items()} | {"client-cert-auth": True},
    }
    data.mkdir(parents=True)
    (data / "config").write_text(to_yaml(settings))
    with subprocess.Popen([etcd, "--config-file", data / "config"], stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.kill()


def test_members_snapshots_and_the_jump_in_revision(site, rack):
    (etcd,) = seed_folder(build.VERSION).glob("*/snapshots/*/fs/usr/local/bin/etcdutl")
    rack.cluster(["s1"])
    rack.path("s1", "/usr/local/sbin/ip").unlink()
    shutil.copytree(etcd.parent, tools := rack.path("s1", "/usr/local/lib/kubewright/etcd"), ignore=_all_but_etcd)
    write_certificates(tls := rack.path("s1", f"{SERVER}/tls/etcd"))

    def run(script):
        bash = rack.path("s1", "/bin/bash")
        done = subprocess.run([bash, "-s"], input=program(script), text=True, capture_output=True, timeout=120)
        assert done.returncode == 0, done.stdout
        return read_sections(done.stdout)

    library = K3S.etcd_facts_script()
    with member(tools / "etcd", "s1", rack.path("s1", f"{SERVER}/db/etcd"), tls):
        with member(tools / "etcd", "s2", rack.folder / "second", tls):
            run(f'{library}wait_for_etcd; etcd_at "$(own_url)" put /registry/namespaces/default x')
            first, second = K3S.read_etcd(run(library))
            assert [(x.name, x.healthy) for x in (first, second)] == [("s1", True), ("s2", True)]
            run(f'{library}etcd_at "$(own_url)",https://127.0.0.2:2379 move-leader {second.id}')
            assert "transferred" in "".join(run(K3S.remove_member(second, first)).values())
        assert K3S.read_etcd(run(library)) == (first,)
        run(f"{K3S.snapshot_command()} >/opt/taken.gz")
    assert is_whole(rack.path("s1", "/opt/taken.gz")) and K3S.read_etcd(run(library)) is None
    assert run(K3S.rescue("/opt/rescued.gz"))["revision"] == "2"
    assert run(K3S.count_objects("/opt/rescued.gz"))["objects"] == "1 namespaces"

    # k3s restores with etcdutl's own code.
    reset = f"""#!/bin/sh -e
/usr/local/lib/kubewright/etcd/etcdutl snapshot restore "${{3#*=}}" --data-dir {SERVER}/db/etcd
echo membership has been reset"""
    rack.path("s1", "/usr/local/sbin/k3s").write_text(reset)
    rack.path("s1", "/usr/local/sbin/k3s").chmod(0o755)
    run(f"rm -r {SERVER}/db/etcd\n{K3S._snapshots}restore_etcd /opt/taken.gz")
    assert int(run(K3S.rescue("/opt/rescued.gz"))["revision"]) > 10**9


def _all_but_etcd(_, names):
    return [name for name in names if name not in ("etcd", "etcdctl", "etcdutl")]
