"""Moves a host to another SSH port, user or key."""

from dataclasses import dataclass

from kubewright.cluster.acting.notes import Note
from kubewright.cluster.workspace import Workspace
from kubewright.engine.steps import Report
from kubewright.errors import KubewrightError
from kubewright.hosts.batch import sh
from kubewright.hosts.session import UnreachableError, script
from kubewright.hosts.ssh import Target, real_login

_LOGIN = "take_lock\n" + script("login.sh")


@dataclass(frozen=True)
class ChangeLogin:
    old: Target
    new: Target

    async def run(self, workspace: Workspace, report: Report) -> None:
        connections = workspace.connections
        old, new = [(*real_login(x), await self._public_key(workspace, x)) for x in (self.old, self.new)]
        session = await connections.open(self.old)
        if old != new:
            await session.run(_LOGIN + sh("open_login", *old, *new, self.new.made_by_us), timeout=120)
            try:
                session = await connections.switch(self.new)
            except UnreachableError as error:
                await session.run(_LOGIN + "abandon_login", timeout=120)
                what = f"The new way in to {self.new.name} does not work, so the old one stays."
                raise KubewrightError(what, cause=error.what, fix=error.fix) from None
        await Note(nodes={self.new.name: {"ssh": self.new.ssh}}).run(workspace, report)
        await session.run(_LOGIN + sh("close_old_login", *new), timeout=120)

    async def _public_key(self, workspace: Workspace, target: Target) -> str:
        """Only a key that the file names, or that kubewright made, is ever added or removed."""
        is_known = target.ssh.private_key or target.made_by_us
        return (await workspace.connections.unlock_keys(target)).public_key if is_known else ""
