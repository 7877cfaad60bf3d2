"""Host keys: pinned at first contact, checked ever after."""

from collections.abc import Callable
from dataclasses import dataclass, field

import asyncssh

from kubewright.errors import RefusedError

_ALGORITHMS = (
    "ssh-ed25519",
    "ecdsa-sha2-nistp256",
    "ecdsa-sha2-nistp384",
    "ecdsa-sha2-nistp521",
    "rsa-sha2-512",
    "rsa-sha2-256",
)


def fingerprint(key: str) -> str:
    return asyncssh.import_public_key(key).get_fingerprint()


@dataclass
class HostKeys:
    """By node name, not by address: a new machine may get an old address."""

    pinned: dict[str, str]
    accept_changed: bool = False
    save: Callable[[dict[str, str]], None] | None = None  # None in commands that change nothing.
    met: dict[str, str] = field(default_factory=dict)  # Fingerprints that are new in this run.

    def algorithms(self, name: str) -> list[str]:
        """The pinned kind first, so that a host which gains a second key still shows the known one."""
        kind = self.pinned.get(name, "").partition(" ")[0].replace("ssh-rsa", "rsa-sha2")
        return sorted(_ALGORITHMS, key=lambda algorithm: not algorithm.startswith(kind))

    def verify(self, name: str, key: str) -> None:
        known = self.pinned.get(name)
        if known and known != key and not self.accept_changed:
            raise RefusedError(
                f"The host key of {name} has changed.",
                cause=f"Pinned: {fingerprint(known)}\nOffered: {fingerprint(key)}",
                fix="If you reinstalled it, run apply with --allow host-key. If not, someone may be in between.",
            )

    def check(self, name: str, key: str) -> None:
        """Verifies and pins. Call it after the login, so that a mistyped address leaves no stranger's key behind."""
        self.verify(name, key)
        if self.pinned.get(name) != key:
            if self.save:
                self.save(self.pinned | {name: key})
            self.pinned[name], self.met[name] = key, fingerprint(key)

    def adopt(self, keys: dict[str, str]) -> None:
        """Pins from another copy of the store. A host that was met before them has to fit them too."""
        shown = {name: self.pinned[name] for name in self.met.keys() & keys.keys()}
        self.pinned |= keys
        for name, key in shown.items():
            self.verify(name, key)
            if self.pinned[name] == key:
                del self.met[name]
        self.pinned |= shown

    def forget(self, name: str) -> None:
        if self.pinned.pop(name, None) and self.save:
            self.save(self.pinned)
