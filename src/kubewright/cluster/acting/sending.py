"""Sends files and images from the bundle to a host, but for those that it has."""

from dataclasses import dataclass, field

from kubewright.airgap.contents import Image
from kubewright.cluster.acting.basic import OnHost
from kubewright.cluster.workspace import Workspace
from kubewright.engine.steps import Report
from kubewright.hosts import way_out
from kubewright.hosts.batch import Batch, sh
from kubewright.hosts.facts import Owner
from kubewright.hosts.images import INCOMING, ImageStore
from kubewright.hosts.ssh import Target


@dataclass(frozen=True)
class _Sending:
    target: Target
    owner: Owner

    async def _ask(self, workspace: Workspace, report: Report, script: str) -> str:
        return await OnHost(self.target, self.owner, Batch(script), 1800).output(workspace, report)

    async def _send(self, workspace: Workspace, checksum: str, path: str) -> None:
        """It has its name only once it has arrived whole."""
        assert workspace.bundle
        session = await workspace.connections.open(self.target)
        part = f"{INCOMING}/part"
        commands = [
            "umask 022",
            sh("mkdir", "-p", INCOMING, path.rpartition("/")[0]),
            f"rm -f {part}",  # A transfer that a killed run left may still be writing to it.
            f"cat >{part}",
            f"{sh('echo', f'{checksum}  {part}')} | sha256sum --quiet -c >&2",
            sh("mv", "-f", part, path),
        ]
        with workspace.bundle.reading(checksum) as stream:
            await session.transfer("; ".join(commands), send=stream)


@dataclass(frozen=True)
class SendFiles(_Sending):
    files: dict[str, str] = field(repr=False)  # Checksums, by the path below SENT.

    async def run(self, workspace: Workspace, report: Report) -> None:
        held = (await self._ask(workspace, report, way_out.about_sent("sent_checksums"))).splitlines()
        wanted = {f"{way_out.SENT}/{path}": checksum for path, checksum in self.files.items()}
        missing = {path: checksum for path, checksum in wanted.items() if f"{checksum}  {path}" not in held}
        said = ""
        for number, (path, checksum) in enumerate(missing.items()):
            if (called := "packages" if path.startswith(way_out.SENT_PACKAGES) else path.rpartition("/")[2]) != said:
                report(f"sending {(said := called)}", number / len(missing))
            await self._send(workspace, checksum, path)


@dataclass(frozen=True)
class SendImages(_Sending):
    store: ImageStore
    images: tuple[Image, ...] = field(repr=False)

    async def run(self, workspace: Workspace, report: Report) -> None:
        held = (await self._ask(workspace, report, self.store.listing())).split()
        missing = [image for image in self.images if image.checksum not in held]
        for number, image in enumerate(missing):
            report(f"sending {image.name}", number / len(missing))
            await self._send(workspace, image.checksum, f"{INCOMING}/{image.checksum}")
            await self._ask(workspace, report, self.store.taking(image.checksum, image.suffix, image.name))
