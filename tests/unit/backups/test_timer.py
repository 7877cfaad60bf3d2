"""The real scripts, with the real bash, openssl and curl, below a temporary root."""

import gzip
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from kubewright.backups import archive, names, timer
from kubewright.hosts.batch import sh
from kubewright.hosts.facts import read_sections
from kubewright.hosts.session import script
from kubewright.masking import Masker
from kubewright.spec.model import Backups
from kubewright.spec.secrets import SecretReader
from kubewright.store.bucket import open_bucket
from tests.rig.buckets import serve
from tests.unit.backups.samples import CLUSTER_ID, COPY, DATA, PASSPHRASE, SNAPSHOT, TAKEN
from tests.unit.backups.services import SAS_TOKEN, Azure, SignedS3

pytestmark = pytest.mark.skipif(os.uname().sysname != "Linux", reason="The scripts need GNU's coreutils.")

NEW = "20260301-060000-00c0ffee-scheduled.tar"
OLD = [f"2026020{day}-000000-00c0ffee-scheduled.tar" for day in (1, 2, 3)]
OTHERS = [f"20260101-000000-{rest}.tar" for rest in ("00c0ffee-manual", "0badf00d-scheduled", "scheduled")]
GIB = 1 << 30


def component(passphrase=None, credentials=None, snapshot_command="true", proxy=None, **settings):
    return timer.component(
        Backups(**{"schedule": "@daily", "keep": 2} | settings),
        cluster="c",
        cluster_id=CLUSTER_ID,
        seed_secret=COPY.secrets["encryption-key"],
        passphrase=passphrase,
        credentials=credentials or {},
        snapshot_command=snapshot_command,
        proxy=proxy,
    )


class Host:
    def __init__(self, root):
        self.root, self.folder = root, Path(f"{root}{timer.FOLDER}")
        self.env = {"PATH": f"{root}/bin:{os.environ['PATH']}"}
        self.snapshot, self.store_copy = root / "snapshot", Path(f"{root}{timer.STORE_COPY}")
        for folder in (root / "bin", self.store_copy.parent):
            folder.mkdir(parents=True)
        self.snapshot.write_bytes(SNAPSHOT)
        self.store_copy.write_text(COPY.model_dump_json())
        self.program("date", f'[ "$1" = +%s ] && echo {TAKEN.timestamp():.0f} || {shutil.which("date")} "$@"')
        self.program("systemctl", f'echo "$*" >>{root}/systemctl.log')
        self.has_free(50 * GIB)

    def program(self, name, text):
        (self.root / "bin" / name).write_text(f"#!/bin/sh\n{text}\n")
        (self.root / "bin" / name).chmod(0o755)

    def has_free(self, free):
        self.program("df", f"echo Size Avail; echo {100 * GIB} {free}")

    def rooted(self, text):
        return re.sub(r"/etc/(kubewright|systemd)|/var/lib/kubewright", rf"{self.root}\g<0>", text)

    def run(self, text):
        program = self.rooted(f"{script('prelude.sh')}\nPATH={self.env['PATH']}\n{text}")
        return subprocess.run(["bash"], input=program, text=True, stdout=subprocess.PIPE, check=True).stdout

    def install(self, *arguments, **settings):
        self.run(component(*arguments, **{"snapshot_command": sh("cat", self.snapshot)} | settings).script())

    def start(self):
        service = (self.root / "etc/systemd/system/kubewright-backup.service").read_text()
        command = re.search("ExecStart=(.*)", service)[1].split()
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(command, env=self.env, text=True, start_new_session=True, **pipes)

    def finish(self, process):
        journal = process.communicate()[0]
        facts = self.run(timer.FACTS)
        state = timer.read(read_sections(facts))
        assert "MARKER" not in journal + facts
        assert bool(process.returncode) == bool(state.failure), journal
        assert not (self.folder / ".draft").exists()
        return state

    def back_up(self):
        return self.finish(self.start())

    def holds(self, *file_names):
        self.folder.mkdir(parents=True, exist_ok=True)
        for name in file_names:
            (self.folder / name).touch()


def listed(state):
    return [entry.file_name for entry in state.entries]


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


@pytest.fixture
def endpoint():
    servers = []

    def start(service):
        servers.append(serve(service))
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def azure(host, endpoint):
    service = Azure()
    service.settings = {"url": "az://box/team", "account": "acme", "endpoint": f"{endpoint(service)}/acme"}
    service.blobs = {f"team/c/{name}": b"" for name in OLD}
    host.install(credentials={"sas_token": f"?{SAS_TOKEN}"}, **service.settings)
    return service


@pytest.mark.parametrize("passphrase", [None, PASSPHRASE])
def test_f18_python_opens_what_a_host_wrote(host, tmp_path, passphrase):
    host.install(passphrase)
    assert host.back_up() == timer.Timer((names.parse(NEW),))
    backup = archive.read(host.folder / NEW, "b", [PASSPHRASE], tmp_path / "scratch")
    assert (backup.copy, backup.taken, backup.sealed) == (COPY, TAKEN, bool(passphrase))
    assert backup.snapshot.read_bytes() == SNAPSHOT
    assert [path.stat().st_mode & 0o777 for path in (host.folder, host.folder / NEW)] == [0o700, 0o600]


def test_the_disk_keeps_the_newest_and_all_that_is_not_the_timers(host):
    host.install()
    host.holds(*OLD, *OTHERS)
    assert listed(host.back_up()) == [*OTHERS, OLD[-1], NEW]


def test_a_new_backup_outlives_those_from_a_clock_that_ran_ahead(host):
    host.install(keep=1)
    host.holds("20990101-000000-00c0ffee-scheduled.tar")
    assert NEW in listed(host.back_up())


@pytest.mark.parametrize("snapshot", [gzip.compress(DATA + bytes(32)), SNAPSHOT[:-5], gzip.compress(b"")], ids=len)
def test_a_snapshot_that_is_not_whole_displaces_no_backup(host, snapshot):
    host.install()
    host.holds(*OLD[1:])
    host.snapshot.write_bytes(snapshot)
    state = host.back_up()
    assert (listed(state), state.failure) == (OLD[1:], "The snapshot fails etcd's checksum.")


def test_a_failure_is_noted_until_a_run_succeeds(host):
    host.install(snapshot_command="{ echo refused >&2; false; } | gzip")
    assert host.back_up().failure == "etcd gave no snapshot: refused"
    host.install(PASSPHRASE)
    (host.root / "etc/kubewright/backups/key").unlink()
    assert "Cannot encrypt" in host.back_up().failure
    host.install()
    host.store_copy.write_text("")
    assert "store.json is missing or damaged" in host.back_up().failure
    host.store_copy.write_text(COPY.model_dump_json() + "\n")
    assert host.back_up() == timer.Timer((names.parse(NEW),))


def test_a_run_that_systemd_stops_is_a_failure_and_leaves_no_draft(host, tmp_path):
    os.mkfifo(tmp_path / "begun")
    host.install(snapshot_command=f"echo >{tmp_path}/begun; exec sleep 60")
    process = host.start()
    (tmp_path / "begun").read_text()
    os.killpg(process.pid, signal.SIGTERM)
    assert "was stopped" in host.finish(process).failure


@pytest.mark.parametrize("free", [9 * GIB, 10 * GIB + len(SNAPSHOT)])
def test_etcds_disk_is_never_filled(host, free):
    host.install()
    host.has_free(free)
    state = host.back_up()
    assert (listed(state), state.failure[:16]) == ([], "Too little space")


@pytest.mark.parametrize(
    ("scheme", "path", "region", "secret_key"),
    [("s3", "a/b", "eu-west-1", "MARKER/+'\"$(x) \\" * 6), ("gs", "", "auto", "MARKER-short")],
    ids=["s3 in a region that the file does not name", "gs"],
)
def test_signed_requests_upload_and_prune(host, tmp_path, s3, endpoint, scheme, path, region, secret_key):
    settings = s3.settings(path)
    shelf = open_bucket(Backups(**settings), SecretReader(tmp_path, Masker())).below("c")
    for name in (*OLD[1:], *OTHERS, f"saved/{OLD[0]}"):
        shelf.write(name, b"")
    host.program("curl", f'echo "$*" >>{tmp_path}/commands; exec {shutil.which("curl")} "$@"')
    host.install(
        PASSPHRASE,
        {"access_key": s3.access_key, "secret_key": secret_key},
        url=scheme + settings["url"][2:],
        endpoint=endpoint(SignedS3(s3, secret_key, region)),
    )
    assert host.back_up() == timer.Timer((names.parse(NEW),), names.parse(NEW))
    assert shelf.names() == [*OTHERS, OLD[-1], NEW, f"saved/{OLD[0]}"]
    assert shelf.read(NEW) == (host.folder / NEW).read_bytes()
    assert not re.search(f"MARKER|Signature|{s3.access_key}", (tmp_path / "commands").read_text())


def test_a_wrong_key_is_named_as_the_service_names_it(host, s3, endpoint):
    settings = {"url": "s3://box", "endpoint": endpoint(SignedS3(s3, "right", "us-east-1"))}
    host.install(credentials={"access_key": s3.access_key, "secret_key": "MARKER-wrong"}, **settings)
    assert host.back_up().failure == "Cannot list s3://box/c: HTTP 403 SignatureDoesNotMatch."


def test_azure_gets_a_slot_once_and_is_pruned(host, azure):
    assert host.back_up().uploaded == names.parse(NEW)
    assert azure.blobs == {f"team/c/{OLD[-1]}": b"", f"team/c/{NEW}": (host.folder / NEW).read_bytes()}
    assert (host.back_up().failure, azure.methods.count("PUT")) == (None, 1)
    host.install(credentials={"sas_token": SAS_TOKEN}, keep=3, **azure.settings)
    assert timer.read(read_sections(host.run(timer.FACTS))).uploaded
    host.install(url="az://another", account="acme")
    assert not timer.read(read_sections(host.run(timer.FACTS))).uploaded


def test_a_failed_upload_keeps_the_disks_copy_and_prunes_nothing(host, azure):
    azure.denied = ["PUT"]
    failure = "Cannot upload to az://box/team/c: HTTP 403 AccessDenied."
    assert host.back_up() == timer.Timer((names.parse(NEW),), None, failure)
    assert len(azure.blobs) == len(OLD)


def test_a_bucket_that_is_out_of_reach_is_a_failure(host):
    server = serve(Azure())
    server.shutdown()
    server.server_close()
    settings = {"url": "az://box", "account": "acme", "endpoint": f"http://127.0.0.1:{server.server_port}"}
    host.install(credentials={"sas_token": SAS_TOKEN}, **settings)
    assert host.back_up().failure.startswith("Cannot list az://box/c: curl: (7)")


def test_the_bucket_is_asked_through_the_proxy(host):
    host.program("curl", 'echo "through $https_proxy" >&2; exit 7')
    settings = {"url": "az://box", "account": "acme", "proxy": {"https_proxy": "http://it's:1"}}
    host.install(credentials={"sas_token": SAS_TOKEN}, **settings)
    assert "through http://it's:1" in host.back_up().failure


def test_removal_takes_all_but_the_backups(host):
    assert timer.read(read_sections(host.run(timer.FACTS))) == timer.Timer()
    host.install(PASSPHRASE)
    host.holds(NEW)
    host.run(timer.removal().script)
    host.run(timer.removal().script)
    left = {path.name for top in ("etc", "var") for path in (host.root / top).rglob("*") if path.is_file()}
    assert left == {NEW, "store.json", "written"}
    assert "disable --now kubewright-backup.timer" in (host.root / "systemctl.log").read_text()


def test_the_component_is_deterministic_and_keeps_secrets_private():
    arguments = (PASSPHRASE, {"access_key": "<secret access_key>", "secret_key": "MARKER"})
    made = component(*arguments, url="s3://box", schedule="0 0 1 * mon")
    assert made == component(*arguments, url="s3://box", schedule="0 0 1 * mon")
    assert PASSPHRASE not in made.script()
    public = {Path(file.path).name: file.content for file in made.files if file.mode != 0o600}
    assert set(public) == {"backup.sh", "bucket.sh", "kubewright-backup.service", "kubewright-backup.timer"}
    assert public["kubewright-backup.timer"].count("OnCalendar=") == 2
    assert "CPU" not in public["kubewright-backup.service"]
