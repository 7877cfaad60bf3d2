"""The Python API. The commands are thin layers over it."""

import asyncio
import contextlib
import dataclasses
import functools
import time
from collections.abc import Callable, Collection, Coroutine, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kubewright.cluster import backups, kubeconfig, logs, outputs, rendering
from kubewright.cluster.intent import Intent
from kubewright.cluster.observation import Observation, observe, provider_in_use, targets_of
from kubewright.cluster.plan import Outcome, Plan, RunFailedError
from kubewright.cluster.planning.planner import make_plan
from kubewright.cluster.planning.removal import plan_removal
from kubewright.cluster.planning.roster import roster_of
from kubewright.cluster.status import Status, assess
from kubewright.cluster.supplies import ARCHITECTURES, gather_supplies, wanted_release
from kubewright.cluster.workspace import Workspace, distribution_for, provider_for, stored_secrets
from kubewright.engine.interruption import run_gently
from kubewright.engine.runner import Listener
from kubewright.errors import InputError, RefusedError, combined
from kubewright.hosts import terminal
from kubewright.hosts.keys import AskPassphrase
from kubewright.spec.loading import DEFAULT_FILE, ClusterFile, load
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import provider_of
from kubewright.spec.problems import quoted, suggest
from kubewright.spec.writing import to_yaml
from kubewright.store.disk import Store, stored_clusters
from kubewright.store.records import ClusterRecord
from kubewright.tools import upstream

Approve = Callable[[Plan], bool]


def open_clusters(
    file: str | Path = DEFAULT_FILE,
    *,
    environment: str | None = None,
    cluster: str | None = None,
    ask_passphrase: AskPassphrase | None = None,
) -> list["Cluster"]:
    """The file's clusters. `cluster` may also name one that only the store still has."""
    loaded = load(file)
    if environment is None and cluster in _left_behind(loaded):
        return [Cluster(str(cluster), loaded, None, ask_passphrase)]
    return [Cluster(spec.name, loaded, spec, ask_passphrase) for spec in loaded.select(environment, cluster)]


def open_cluster(
    file: str | Path = DEFAULT_FILE,
    *,
    environment: str | None = None,
    cluster: str | None = None,
    ask_passphrase: AskPassphrase | None = None,
) -> "Cluster":
    clusters = open_clusters(file, environment=environment, cluster=cluster, ask_passphrase=ask_passphrase)
    if len(clusters) > 1:
        names = ", ".join(item.name for item in clusters)
        raise InputError(f"{file} has several clusters.", fix=f"Choose one with --cluster: {names}.")
    return clusters[0]


def _left_behind(file: ClusterFile) -> list[str]:
    """Clusters in the store that are no longer in the file, nor in the neighbouring file that made them."""
    names = set(stored_clusters(file.folder)) - {variant.spec.name for variant in file.variants}
    makers = {name: record.file for name in names if (record := Store(file.folder, name).record())}
    return sorted(
        name for name, maker in makers.items() if maker == file.path.name or not (file.folder / maker).exists()
    )


@dataclass(frozen=True)
class Cluster:
    """Its methods block, and raise KubewrightError. From async code, call them in a thread."""

    name: str
    file: ClusterFile
    spec: ClusterSpec | None  # None when only the store has it.
    ask_passphrase: AskPassphrase | None = None

    def plan(self, *, allow: Collection[str] = ()) -> Plan:
        with self._working(allow, locked=False) as (runner, workspace):
            return runner.run(self._plan(workspace))

    def apply(
        self, *, approve: Approve | None = None, on_event: Listener | None = None, allow: Collection[str] = ()
    ) -> Outcome:
        """Plans, lets `approve` see the plan, and runs those same steps."""
        return self._change("apply", self._plan, approve, on_event, allow)

    def destroy(
        self, *, approve: Approve | None = None, on_event: Listener | None = None, allow: Collection[str] = ()
    ) -> Outcome:
        return self._change("destroy", self._plan_removal, approve, on_event, allow)

    def replace(
        self,
        node: str,
        *,
        approve: Approve | None = None,
        on_event: Listener | None = None,
        allow: Collection[str] = (),
    ) -> Outcome:
        """Applies the file, and swaps the node for a new machine, or reinstalls it if it is the user's."""
        make = functools.partial(self._plan, intent=Intent(replace=self._node_name(node)))
        return self._change("replace", make, approve, on_event, allow)

    def forget(
        self,
        node: str,
        *,
        approve: Approve | None = None,
        on_event: Listener | None = None,
        allow: Collection[str] = (),
    ) -> Outcome:
        """Applies the file, and gives up on a node that cannot be reached."""
        make = functools.partial(self._plan, intent=Intent(forget=self._node_name(node)))
        return self._change("forget", make, approve, on_event, allow)

    def backup(self, *, on_event: Listener | None = None) -> Path:
        async def make(workspace: Workspace) -> Plan:
            self._record()
            seen = await observe(workspace, None, wait_for_batches=True)
            return Plan(
                cluster=self.name, steps=(backups.backup_step(self._record(), seen, "manual", "it was asked for"),)
            )

        self._change("backup", make, None, on_event, ())
        return max(backups.listed(self._store), key=backups.taken_at)

    def restore(
        self,
        backup: str | None = None,
        *,
        approve: Approve | None = None,
        on_event: Listener | None = None,
        allow: Collection[str] = (),
    ) -> Outcome:
        """`backup` is a name or a path, and defaults to the newest."""
        self._record()
        make = functools.partial(self._plan, intent=Intent(restore=backups.read(self._store, backup)))
        return self._change("restore", make, approve, on_event, allow)

    def prepare(self, *, on_event: Listener | None = None) -> Outcome:
        return self._change("prepare", self._plan_preparation, None, on_event, ())

    def status(self, *, allow: Collection[str] = ()) -> Status:
        with self._working(allow, locked=False) as (runner, workspace):
            record = self._record()
            seen = runner.run(observe(workspace, self.spec, wait_for_batches=False))
        provider = provider_for(record.provider)
        wanted = roster_of(self.spec, seen, Intent(), made_by_us=provider.makes_machines).staying if self.spec else []
        newest = max(map(backups.taken_at, backups.listed(self._store)), default=None)
        return dataclasses.replace(assess(record, wanted, seen, provider, workspace.distribution), last_backup=newest)

    def kubeconfig(self) -> str:
        return to_yaml(self.kubeconfig_data())

    def kubeconfig_data(self) -> dict[str, Any]:
        return kubeconfig.build(self._record(), distribution_for().admin(stored_secrets(self._store)))

    def merge_kubeconfig(self, path: Path | None = None) -> tuple[Path, str]:
        """Returns the file that was changed, and the name of this cluster's context in it."""
        path, ours = path or kubeconfig.users_path(), self.kubeconfig_data()
        kubeconfig.merge(ours, path, origin=str(self._store.folder.resolve()))
        return path, ours["current-context"]

    def outputs(self) -> dict[str, Any]:
        return outputs.public(self._record())

    def output(self, name: str) -> Any:
        return outputs.named(name, self._record(), stored_secrets(self._store))

    def render(self, out: str | Path) -> list[Path]:
        return rendering.write(self._spec, Path(out))

    def ssh(self, node: str, command: str | None = None, *, allow: Collection[str] = ()) -> int:
        """Joins this process's standard streams to a shell or command on the node. Returns its exit status."""
        record = self._store.record()
        targets = targets_of(self.spec, record) or targets_of(self.spec, self._record())
        if (target := targets.get(node) or targets.get(f"{self.name}-{node}")) is None:
            raise InputError(f"{self.name} has no node {quoted(node)}.", fix=suggest(node, list(targets)))
        with self._working(allow, locked=False) as (runner, workspace):
            runner.run(workspace.connections.unlock_keys(target))
            return runner.run(terminal.attach(runner.run(workspace.connections.open(target)), command))

    def notices(self) -> list[str]:
        return [
            f"{name} is in the store but no longer in the file. If you renamed it, put the name back: a new name is "
            f"a new cluster. To remove it: kubewright destroy --cluster {name}"
            for name in _left_behind(self.file)
            if name != self.name
        ]

    @property
    def _store(self) -> Store:
        return Store(self.file.folder, self.name)

    @property
    def _spec(self) -> ClusterSpec:
        if self.spec is None:
            raise InputError(f"{self.name} is no longer in {self.file.path}.", fix="Put it back, or destroy it.")
        return self.spec

    def _node_name(self, name: str) -> str:
        return f"{self.name}-{name}" if f"{self.name}-{name}" in self._record().nodes else name

    def _record(self) -> ClusterRecord:
        return self._store.existing_record()

    @contextlib.contextmanager
    def _working(self, allow: Collection[str], *, locked: bool) -> Iterator[tuple[asyncio.Runner, Workspace]]:
        workspace = Workspace.open(self._store, allow, self.ask_passphrase, locked=locked)
        with asyncio.Runner() as runner:
            try:
                yield runner, workspace
            finally:
                runner.run(workspace.connections.close())

    def _change(
        self,
        command: str,
        make: Callable[[Workspace], Coroutine[Any, Any, Plan]],
        approve: Approve | None,
        on_event: Listener | None,
        allow: Collection[str],
    ) -> Outcome:
        with self._store.lock(command), self._working(allow, locked=True) as (runner, workspace):
            log = self._store.new_log(command)
            with logs.written_to(log, workspace.masker):
                plan = runner.run(make(workspace))
                if plan.needs_allow:
                    flags = " ".join(f"--allow {kind}" for kind in plan.needs_allow)
                    cause = "\n".join(plan.needs_allow.values())
                    raise RefusedError(
                        f"Nothing was changed in {self.name}.", cause=cause, fix=f"To go ahead, add {flags}."
                    )
                if approve and not approve(plan):
                    raise RefusedError("The plan was not approved. Nothing was changed.")
                start = time.monotonic()
                endings = run_gently(runner, plan.steps, workspace, on_event or (lambda event: None))
        seconds, warnings = time.monotonic() - start, tuple(workspace.warnings)
        outcome = Outcome(plan=plan, endings=tuple(endings), warnings=warnings, seconds=seconds, log=log)
        if outcome.errors:
            raise RunFailedError(outcome, workspace.masker.mask(combined("", outcome.errors).cause))
        return outcome

    async def _plan(self, workspace: Workspace, intent: Intent | None = None) -> Plan:
        spec = self._spec
        seen = await observe(workspace, spec, wait_for_batches=True)
        supplies = await gather_supplies(workspace, spec, seen, self.file.path.name)
        intent = dataclasses.replace(intent or Intent(), allow=workspace.allow)
        plan = make_plan(spec, seen, supplies, provider_for(provider_of(spec).type), workspace.distribution, intent)
        return dataclasses.replace(plan, warnings=(*self.notices(), *plan.warnings))

    async def _plan_removal(self, workspace: Workspace) -> Plan:
        record = self._store.record()
        provider = provider_in_use(self.spec, record)
        if provider.makes_machines:
            seen = Observation(record=record, inventory=await provider.observe(self.name))
        else:
            seen = await observe(workspace, self.spec, wait_for_batches=True)
        targets = targets_of(self.spec, record)
        protected = bool(self.spec and self.spec.protect)
        return plan_removal(
            self.name, seen, targets, provider, workspace.distribution, workspace.allow, protected=protected
        )

    async def _plan_preparation(self, workspace: Workspace) -> Plan:
        provider, release = provider_for(provider_of(self._spec).type), wanted_release(self._spec, self._store)
        if provider.traits.built_in is None:
            release = await upstream.complete(
                release, ARCHITECTURES, self._spec.kubernetes.install.mirror, strict=False
            )
            self._store.save_prepared(release)
        steps = provider.plan_prepare(release, await provider.observe(self.name))
        return Plan(cluster=self.name, steps=tuple(steps), kubernetes=release.kubernetes)
