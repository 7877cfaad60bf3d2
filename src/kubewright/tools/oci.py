"""Container images made from plain files, as an archive that containerd and Podman import."""

import hashlib
import io
import json
import platform
import tarfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64", "arm64": "arm64"}


@dataclass(frozen=True)
class Image:
    name: str
    layers: tuple[Path, ...]
    entrypoint: tuple[str, ...] = ()
    command: tuple[str, ...] = ()


def write_layer(target: Path, contents: Mapping[str, Path]) -> Path:
    """A layer with each file or folder at its path in the image."""
    with tarfile.open(target, "w") as archive:
        for path, source in contents.items():
            archive.add(source, path)
    return target


def config(image: Image, layer_digests: Sequence[str]) -> dict[str, object]:
    return {
        "os": "linux",
        "architecture": ARCHITECTURES[platform.machine()],
        "config": {"Entrypoint": image.entrypoint, "Cmd": image.command, "Env": ["PATH=/usr/local/bin:/usr/sbin:/bin"]},
        "rootfs": {"type": "layers", "diff_ids": layer_digests},
    }


def write_archive(target: Path, images: Sequence[Image]) -> None:
    with tarfile.open(target, "w") as archive:
        digests = {}
        for layer in dict.fromkeys(layer for image in images for layer in image.layers):
            with layer.open("rb") as stream:
                digests[layer] = hashlib.file_digest(stream, "sha256").hexdigest()
            archive.add(layer, f"{digests[layer]}.tar")
        manifest = []
        for number, image in enumerate(images):
            add_json(archive, f"{number}.json", config(image, [f"sha256:{digests[layer]}" for layer in image.layers]))
            layers = [f"{digests[layer]}.tar" for layer in image.layers]
            manifest.append({"Config": f"{number}.json", "RepoTags": [image.name], "Layers": layers})
        add_json(archive, "manifest.json", manifest)


def copy_archive(source: Path, target: Path, is_wanted: Callable[[str], bool]) -> int:
    """Only the images whose names are wanted. Returns how many those are."""
    with tarfile.open(source) as whole, tarfile.open(target, "w") as archive:
        listed = json.load(whole.extractfile("manifest.json") or io.BytesIO())
        manifest = [entry for entry in listed if any(map(is_wanted, entry["RepoTags"]))]
        for name in dict.fromkeys(name for entry in manifest for name in (entry["Config"], *entry["Layers"])):
            archive.addfile(whole.getmember(name), whole.extractfile(name))
        add_json(archive, "manifest.json", manifest)
    return len(manifest)


def add_json(archive: tarfile.TarFile, name: str, data: object) -> None:
    content = json.dumps(data).encode()
    entry = tarfile.TarInfo(name)
    entry.size = len(content)
    archive.addfile(entry, io.BytesIO(content))
