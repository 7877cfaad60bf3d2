"""`kubewright bundle`, against a mirror of k3s on loopback. Its images come as one archive, so nothing is pulled."""

import hashlib
import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from kubewright import files
from kubewright.airgap.bundle_file import BundleFile
from kubewright.cli.main import app
from kubewright.spec.writing import to_yaml
from kubewright.tools import programs
from tests.rig.k3s.rack import serving_mirror
from tests.unit.cluster.world import k3s, local

RELEASE = "/github.com/k3s-io/k3s/releases/download/v1.34.3+k3s2"


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KUBEWRIGHT_CACHE", str(tmp_path / "cache"))
    for name in programs.NAMES:
        files.write(programs.folder() / name, name)
    with serving_mirror() as server:
        name = "k3s-airgap-images-amd64.tar.zst"
        server.files[f"{RELEASE}/{name}"] = b"layers"
        server.files[f"{RELEASE}/sha256sum-amd64.txt"] += f"{hashlib.sha256(b'layers').hexdigest()}  {name}\n".encode()
        Path("kubewright.yaml").write_text(to_yaml(k3s(1, 1, channel="stable", install={"mirror": server.address})))
        yield server


def bundle(*arguments, status):
    result = CliRunner().invoke(app, ["bundle", *arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_it_needs_neither_hosts_nor_a_store_and_a_spoilt_download_leaves_the_last_bundle(mirror):
    made = json.loads(bundle("--out", "new/b", "-o", "json", status=0).stdout)
    assert made["kubernetes"] == ["1.34.3+k3s2"] and "has no packages" in made["warnings"][0]
    assert BundleFile.open(Path("new/b")).contents.releases[0].channel == "stable"
    mirror.files[f"{RELEASE}/k3s"] += b"\n"
    assert "k3s does not match its checksum" in bundle("--out", "new/b", status=1).stderr
    assert made["sha256"] == hashlib.sha256(Path("new/b").read_bytes()).hexdigest()
    assert list(Path("new").iterdir()) == [Path("new/b")] and not Path(".kubewright").exists()


def test_what_cannot_be_bundled_or_written_is_named(mirror):
    assert "Give --out FILE" in bundle(status=2).stderr
    assert "is no bundle" in bundle("--out", "kubewright.yaml", status=3).stderr
    assert "is no bundle" in bundle("--out", "cache", status=3).stderr
    Path("kubewright.yaml").write_text(to_yaml(local()))
    assert "take no bundle" in bundle("--out", "b", status=2).stderr
