"""The images that a host has from a bundle. Each is known by its archive's checksum."""

from collections.abc import Iterable
from dataclasses import dataclass

from kubewright.hosts.batch import sh
from kubewright.hosts.session import script

INCOMING = "/var/lib/kubewright/incoming"


@dataclass(frozen=True)
class ImageStore:
    """containerd's own, or a folder of archives from which the distribution imports and pins them."""

    folder: str | None = None

    def listing(self) -> str:
        return self._calling("held_images")

    def taking(self, checksum: str, suffix: str, name: str) -> str:
        """The archive is in INCOMING, under its checksum."""
        return self._calling("take_image", f"{INCOMING}/{checksum}", checksum, suffix, name)

    def keeping_only(self, checksums: Iterable[str]) -> str:
        return self._calling("keep_only_images", *sorted(checksums))

    def _calling(self, *words: str) -> str:
        if self.folder is None:
            return script("images_in_containerd.sh") + sh(*words)
        return f"IMAGES={sh(self.folder)}\n{script('images_in_folder.sh')}{sh(*words)}"
