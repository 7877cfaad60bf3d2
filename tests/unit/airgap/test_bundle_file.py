import pytest

from kubewright.airgap import bundle_file
from kubewright.airgap.bundle_file import BundleFile
from kubewright.airgap.contents import Contents, Image, Programs, key_of
from kubewright.errors import InputError, RefusedError
from kubewright.tools import programs, upstream
from kubewright.tools.upstream import Release

VERSIONS = {"containerd": "2.3.4", "runc": "1.4.3", "cni_plugins": "1.9.1"}


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBEWRIGHT_CACHE", str(tmp_path / "cache"))

    def write(**changes):
        with bundle_file.writing(path := tmp_path / "b") as writer:

            def add(text):
                (tmp_path / "source").write_text(text)
                return writer.add(tmp_path / "source")

            contents = Contents(
                architectures=["amd64"],
                releases=[],
                images=[Image(name="example.com/web:1", architecture="amd64", checksum=add("layers"))],
                programs=[Programs(platform=programs.this_platform(), pins=programs.PINS, files={"helm": add("elf")})],
                downloads={key_of("https://example.com/a?token=hush"): add("kind: List")},
            )
            writer.finish(contents.model_copy(update=changes))
        return path

    return write


def test_it_gives_back_what_went_in_and_holds_no_address(write):
    bundle = BundleFile.open(path := write())
    bundle.unpack_programs()
    assert (helm := programs.folder() / "helm").read_text() == "elf" and helm.stat().st_mode & 0o100
    assert bundle.download("https://example.com/a?token=hush", "it").read_text() == "kind: List"
    assert b"hush" not in path.read_bytes()
    with pytest.raises(RefusedError, match="lacks the chart b"):
        bundle.download("https://example.com/b", "the chart b")


def test_no_changed_byte_and_no_cut_gives_other_contents_or_a_traceback(write):
    whole = (path := write()).read_bytes()
    good = BundleFile.open(path)
    for place in range(0, len(whole), 17):
        path.write_bytes(whole[:place])
        with pytest.raises(RefusedError):
            BundleFile.open(path)
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            assert BundleFile.open(path) == good  # The byte was one of ZIP's own, such as a date.
        except RefusedError as error:
            assert "damaged" in error.what
    path.write_bytes(whole.replace(b"layers", b"lasers"))
    with pytest.raises(RefusedError, match=r"example.com/web:1 does not match its checksum"):
        BundleFile.open(path)


def test_what_is_missing_newer_or_for_another_machine_is_named(write, tmp_path):
    with pytest.raises(InputError, match="Cannot read the bundle"):
        BundleFile.open(tmp_path / "none")
    with pytest.raises(RefusedError, match="another format than 1"):
        BundleFile.open(write(format=2))
    with pytest.raises(RefusedError, match=f"kubectl for {programs.this_platform()}"):
        BundleFile.open(write(programs=())).unpack_programs()


def test_only_a_bundle_is_overwritten_and_only_by_a_whole_one(write, tmp_path):
    before = (path := write()).read_bytes()
    with pytest.raises(KeyboardInterrupt), bundle_file.writing(path):
        raise KeyboardInterrupt
    assert path.read_bytes() == before and not list(tmp_path.glob(".*"))
    path.write_text("version: 1")
    with pytest.raises(RefusedError, match="is no bundle"):
        write()
    assert path.read_text() == "version: 1"


def test_versions_and_checksums_come_from_it_and_pins_are_held_against_it():
    exact = Release(kubernetes="1.34.3", **VERSIONS)
    paths = [item.path for item in upstream.downloads(exact, "amd64")]
    held = exact.model_copy(update={"checksums": dict.fromkeys(paths, "1" * 64)})
    contents = Contents(architectures=["amd64"], releases=[held])
    assert contents.complete(Release(kubernetes="1.34", **VERSIONS), ["amd64"]) == held
    for changes, architecture, complaint in (
        ({"kubernetes": "1.35"}, "amd64", "lacks kubeadm 1.35. It has kubeadm 1.34.3"),
        ({"kubernetes": "1.34.1"}, "amd64", "lacks kubeadm 1.34.1"),
        ({}, "arm64", "lacks arm64"),
        ({"runc": "1.1.5"}, "amd64", "lacks github.com/opencontainers/runc/releases/download/v1.1.5/runc.amd64"),
    ):
        with pytest.raises(RefusedError, match=complaint):
            contents.complete(exact.model_copy(update=changes), [architecture])
    pinned = contents.complete(exact.model_copy(update={"checksums": {paths[0]: "2" * 64}}), ["amd64"])
    assert "not the one that the cluster has pinned" in next(contents.lacks_of(pinned, "amd64", paths)).what
