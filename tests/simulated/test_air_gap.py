"""k3s and RKE2 from a bundle, over real SSH. They are stand-ins, and so are their archives of images."""

import hashlib
import platform

import pytest

from kubewright import files
from kubewright.errors import RefusedError
from kubewright.tools import programs
from kubewright.tools.oci import ARCHITECTURES

ARCHITECTURE = ARCHITECTURES[platform.machine()]
IMAGES = {
    "k3s": [f"k3s-airgap-images-{ARCHITECTURE}.tar.zst"],
    "rke2": [f"rke2-images-{part}.linux-{ARCHITECTURE}.tar.zst" for part in ("core", "canal")],
}


def publish_images(rack):
    """Each archive holds its own path."""
    for listing in [path for path in rack.mirror.files if path.endswith(f"/sha256sum-{ARCHITECTURE}.txt")]:
        for name in IMAGES[rack.product]:
            path = f"{listing.rpartition('/')[0]}/{name}"
            rack.mirror.files[path] = path.encode()
            rack.mirror.files[listing] += f"{hashlib.sha256(path.encode()).hexdigest()}  {name}\n".encode()


def images_on(rack, host):
    archives = rack.path(host, f"/var/lib/rancher/{rack.product}/agent/images").iterdir()
    return sorted(tuple(path.read_text().split("/")[-2:]) for path in archives if path.name.endswith(".tar.zst"))


@pytest.mark.parametrize("kind", ["rack", "rke2_rack"])
def test_a_cluster_is_made_grown_and_upgraded_with_nothing_on_the_mirror(kind, request, tmp_path, monkeypatch):
    monkeypatch.setenv("KUBEWRIGHT_CACHE", str(tmp_path / "cache"))
    for name in programs.NAMES:  # Nothing here runs them, and the real ones are large.
        files.write(programs.folder() / name, name)
    rack = request.getfixturevalue(kind)
    publish_images(rack)
    install = {"mirror": rack.mirror.address, "bundle": {"file": "old", "architectures": [ARCHITECTURE]}}
    rack.cluster(["s1"], version="1.33", install=install).bundle()
    if rack.product == "k3s":  # From 1.33, its way leads through the newest patch.
        install["bundle"]["versions"] = ["1.33"]
    rack.cluster(["s1"], version="1.34", install=install).bundle(rack.folder / "new")
    old, new = (rack.mirror.channels[name] for name in ("v1.33", "v1.34"))
    rack.mirror.files.clear()
    rack.mirror.channels.clear()

    def applied(agents, version):
        (cluster := rack.cluster(["s1"], agents, version=version, install=install)).apply()
        assert cluster.plan().steps == ()
        return cluster

    applied([], "1.33")
    applied(["a1"], "1.33")
    assert images_on(rack, "a1") == [(old, name) for name in sorted(IMAGES[rack.product])]
    with pytest.raises(RefusedError, match=f"lacks {rack.product} 1.34"):
        applied(["a1"], "1.34")
    install["bundle"]["file"] = "new"
    assert {f"v{node.version}" for node in applied(["a1"], "1.34").status().nodes} == {new}
    assert images_on(rack, "s1") == images_on(rack, "a1") == [(new, name) for name in sorted(IMAGES[rack.product])]

    if rack.product == "rke2":
        with pytest.raises(RefusedError, match="lacks rke2-images-traefik"):
            rack.cluster(["s1"], ["a1"], version="1.34", install=install, bundled={"traefik": True}).plan()
