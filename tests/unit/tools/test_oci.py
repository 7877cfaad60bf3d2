import json
import tarfile

from kubewright.tools import oci


def test_a_copy_holds_only_the_wanted_images_and_their_layers(tmp_path):
    layers = {}
    for name in ("base", "a", "b", "c"):
        (tmp_path / name).write_text(name)
        layers[name] = oci.write_layer(tmp_path / f"{name}.tar", {name: tmp_path / name})
    oci.write_archive(tmp_path / "all.tar", [oci.Image(name, (layers["base"], layers[name])) for name in "abc"])
    assert oci.copy_archive(tmp_path / "all.tar", tmp_path / "some.tar", lambda name: name != "b") == 2
    with tarfile.open(tmp_path / "some.tar") as archive:
        manifest = json.load(archive.extractfile("manifest.json"))
        needed = {name for entry in manifest for name in (entry["Config"], *entry["Layers"])}
        assert sorted(archive.getnames()) == sorted({*needed, "manifest.json"})
    assert [entry["RepoTags"] for entry in manifest] == [["a"], ["c"]]
