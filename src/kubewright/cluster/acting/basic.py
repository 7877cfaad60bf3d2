"""The actions that most steps have: a batch on a host, or a request to the API."""

import asyncio
import json
import ssl
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from kubewright.cluster.acting.notes import Note
from kubewright.cluster.marks import Marks
from kubewright.cluster.workspace import Workspace
from kubewright.engine.steps import Report
from kubewright.errors import KubewrightError
from kubewright.hosts.batch import Batch, sh
from kubewright.hosts.facts import Owner
from kubewright.hosts.session import UnreachableError
from kubewright.hosts.ssh import Target
from kubewright.store.records import ClusterRecord

BOOT_SECONDS = 120


@dataclass(frozen=True)
class SaveRecord:
    record: ClusterRecord
    secrets: dict[str, str] = field(repr=False)

    async def run(self, workspace: Workspace, report: Report) -> None:
        workspace.store.save_secrets(self.secrets)  # First: a record must never lack them.
        workspace.store.save_record(self.record)
        await workspace.mirror()  # Before any machine is made that another copy of the store would not know.


@dataclass(frozen=True)
class AdoptCopy:
    async def run(self, workspace: Workspace, report: Report) -> None:
        if workspace.borrowed:
            pins = workspace.connections.host_keys.pinned
            workspace.store.adopt(workspace.borrowed.copy.model_copy(update={"host_keys": pins}))
            workspace.borrowed = None
            await workspace.mirror()


@dataclass(frozen=True)
class OnHost:
    """A batch, under the host's lock, and only on a host that is free or is this node."""

    target: Target
    owner: Owner
    batch: Batch
    timeout: float = 600
    note: Note = field(default_factory=Note)

    async def run(self, workspace: Workspace, report: Report) -> None:
        await self.output(workspace, report)
        await self.note.run(workspace, report)

    async def output(self, workspace: Workspace, report: Report) -> str:
        session = await workspace.connections.open(self.target, patience=BOOT_SECONDS if self.target.made_by_us else 0)
        claim = sh("claim", self.owner.cluster_id, self.owner.cluster, self.owner.node)
        return await session.run(f"take_lock\n{claim}\n{self.batch.script}", timeout=self.timeout, report=report)


async def ask_api(
    workspace: Workspace,
    through: tuple[Target, ...],
    body: str,
    report: Report,
    *,
    timeout: float = 900,
    quiet: bool = False,
) -> str:
    """Through the first control plane that can be reached. The API itself need not be open to this machine."""
    for target in through:
        try:
            session = await workspace.connections.open(target)
            return await session.run(
                workspace.distribution.api_script(body), timeout=timeout, report=report, quiet=quiet
            )
        except UnreachableError:
            if target is through[-1]:
                raise
    raise ValueError("There is no control plane to ask.")


@dataclass(frozen=True)
class OnCluster:
    through: tuple[Target, ...]
    batch: Batch
    note: Note = field(default_factory=Note)
    beforehand: Note = field(default_factory=Note)

    async def run(self, workspace: Workspace, report: Report) -> None:
        await self.beforehand.run(workspace, report)
        await ask_api(workspace, self.through, self.batch.script, report)
        await self.note.run(workspace, report)


@dataclass(frozen=True)
class MarkNode:
    through: tuple[Target, ...]
    name: str
    marks: Marks

    async def run(self, workspace: Workspace, report: Report) -> None:
        get = sh("kube", "get", "node", self.name, "-o", "jsonpath={@}")
        read = f"section node\n{get} 2>/dev/null || {{ wait_until 60 {get}; {get}; }}"
        for attempts_left in reversed(range(5)):
            node = json.loads((await ask_api(workspace, self.through, read, report)).partition("@@node\n")[2])
            if (patch := self.marks.patch(node)) is None:
                return
            write = sh("kube", "patch", "node", self.name, "--type=merge", "--patch-file=/dev/stdin")
            try:
                await ask_api(workspace, self.through, f"{sh('printf', '%s', json.dumps(patch))} | {write}", report)
                return
            except KubewrightError as error:
                if not attempts_left or "has been modified" not in error.cause:
                    raise


@dataclass(frozen=True)
class ReachApi:
    """Tries the kubeconfig from this machine. The cluster is sound either way, so a failure is a warning."""

    url: str
    secrets: Mapping[str, str] = field(repr=False)
    patience: float = 15
    server_name: str | None = None

    async def run(self, workspace: Workspace, report: Report) -> None:
        admin = workspace.distribution.admin(self.secrets)
        context = ssl.create_default_context(cadata=admin.authority)
        with tempfile.TemporaryDirectory() as private_folder:
            (pair := Path(private_folder, "admin.pem")).write_text(admin.certificate + admin.key)
            context.load_cert_chain(pair)
        deadline = time.monotonic() + self.patience
        named = {"sni_hostname": self.server_name}
        async with httpx.AsyncClient(verify=context, timeout=3, trust_env=False) as client:
            while True:
                try:
                    (await client.get(f"{self.url}/api/v1/namespaces/default", extensions=named)).raise_for_status()
                    return
                except httpx.HTTPError as error:
                    reason = str(error).partition("\n")[0] or type(error).__name__
                if time.monotonic() > deadline:
                    break
                await asyncio.sleep(0.5)
        workspace.warnings.append(
            f"This machine cannot reach the API at {self.url} ({reason}). "
            "The kubeconfig works once that address leads to a control plane and its port is open to you."
        )
