"""The Python API. The commands are thin layers over it."""

import dataclasses
import functools
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from kubewright.cluster import (
    bundling,
    kubeconfig,
    neighbours,
    network_status,
    outputs,
    plans,
    recovery,
    rendering,
    saved_plans,
)
from kubewright.cluster.acting.backups import Verification
from kubewright.cluster.addon_survey import with_addon_health
from kubewright.cluster.intent import Intent
from kubewright.cluster.managed import commands as managed
from kubewright.cluster.managed import login
from kubewright.cluster.managed.cloud import site_in_use
from kubewright.cluster.managed.convergence import convergence
from kubewright.cluster.observation import observe
from kubewright.cluster.plan import Outcome, Plan
from kubewright.cluster.reaching import connect, targets_of
from kubewright.cluster.running import Command, MakePlan, Options
from kubewright.cluster.status import Status, assess
from kubewright.cluster.stored_backups import Catalogue, StoredBackup
from kubewright.cluster.workspace import Workspace, distribution_for, is_managed, whole
from kubewright.engine.runner import Listener
from kubewright.errors import InputError, RefusedError
from kubewright.hosts import terminal
from kubewright.hosts.keys import AskPassphrase
from kubewright.masking import Masker
from kubewright.spec import DEFAULT_FILE
from kubewright.spec.loading import ClusterFile, load
from kubewright.spec.model import ClusterSpec, StoreSettings
from kubewright.spec.problems import quoted, suggest
from kubewright.spec.writing import to_yaml
from kubewright.store.lease import this_run
from kubewright.store.records import ClusterRecord
from kubewright.store.store import Store

# Why a command makes no sense for a managed cluster, and what to do instead.
_KEEPS_ETCD = "keeps etcd to itself", "Back up objects and volumes with the cloud's own service, or with Velero."
_KEEPS_NODES = "repairs and replaces nodes itself", "For a new one, drain it and delete its machine at the cloud."
_HAS_THE_LOGINS = (
    "sets the nodes up, and kubewright has no login there",
    "Use kubectl debug node/NAME -it --image=busybox",
)


def open_clusters(
    file: str | Path = DEFAULT_FILE,
    *,
    environment: str | None = None,
    cluster: str | None = None,
    ask_passphrase: AskPassphrase | None = None,
) -> list["Cluster"]:
    """The file's clusters. `cluster` may also name one that only the store still has."""
    loaded = load(file)
    if environment is None and cluster and all(variant.spec.name != cluster for variant in loaded.variants):
        stores = dict.fromkeys((None, *(variant.spec.store for variant in loaded.variants)))
        for settings in (item for item in stores if cluster in _left_behind(loaded, item)):
            return [Cluster(cluster, loaded, None, ask_passphrase, settings)]
    specs = loaded.select(environment, cluster)
    return [Cluster(spec.name, loaded, spec, ask_passphrase, spec.store) for spec in specs]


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


def _left_behind(file: ClusterFile, settings: StoreSettings | None) -> list[str]:
    return left_behind(file, Store(file.folder, "", settings))


def left_behind(file: ClusterFile, store: Store) -> list[str]:
    """Clusters in the store that are no longer in the file, nor in the neighbouring file that made them."""
    names = {variant.spec.name for variant in file.variants}
    return sorted(
        name
        for name, record in store.siblings(apart_from=names).items()
        if record.file == file.path.name or not (file.folder / record.file).exists()
    )


@dataclass(frozen=True)
class Cluster:
    """Its methods block, and raise KubewrightError. From async code, call them in a thread.

    Those that change something plan, let `approve` see the plan, and run those same steps.
    """

    name: str
    file: ClusterFile
    spec: ClusterSpec | None  # None when only the store has it.
    ask_passphrase: AskPassphrase | None = None
    store_settings: StoreSettings | None = None

    def plan(self, *, allow: Collection[str] = ()) -> Plan:
        with self._command().working(allow) as (runner, workspace):
            return runner.run(self._plan(workspace))

    def apply(self, *, saved: str | Path | None = None, **options: Unpack[Options]) -> Outcome:
        """With `saved`, only if the plan is still the one in that file."""
        expected = saved_plans.read(Path(saved), self.name) if saved else None

        async def make(workspace: Workspace) -> Plan:
            plan = await self._plan(workspace)
            if saved and expected:
                saved_plans.require_same(expected, plan, Path(saved))
            return plan

        return self._change("apply", make, options)

    def destroy(self, **options: Unpack[Options]) -> Outcome:
        make = managed.destruction if self._is_managed else functools.partial(plans.removal, self.spec)
        return self._change("destroy", make, options)

    def replace(self, node: str, **options: Unpack[Options]) -> Outcome:
        """Applies the file, and swaps the node, or a pool's, for a new machine. A host of the user's is reinstalled."""
        self._require_hosts("replace", _KEEPS_NODES)
        intent = Intent(replace=self._node_name(node))
        return self._change("replace", functools.partial(self._plan, intent=intent), options)

    def forget(self, node: str, **options: Unpack[Options]) -> Outcome:
        """Applies the file, and gives up on a node that cannot be reached."""
        self._require_hosts("forget", _KEEPS_NODES)
        intent = Intent(forget=self._node_name(node))
        return self._change("forget", functools.partial(self._plan, intent=intent), options)

    def rotate_token(self, **options: Unpack[Options]) -> Outcome:
        """Applies the file, with a new token for autoscaled nodes. Those that have joined keep working."""
        self._require_hosts("rotate-token", ("joins the nodes itself, with no token of kubewright's", ""))
        return self._change("rotate-token", functools.partial(self._plan, intent=Intent(rotates_token=True)), options)

    def backup(self, *, on_event: Listener | None = None) -> Path:
        self._require_hosts("backup", _KEEPS_ETCD)
        make = functools.partial(plans.backup, self.spec)
        path: Path = self._command().change("backup", make, {"on_event": on_event})[1].results["backup"]
        return path

    def verify_backup(self, backup: str | None = None, *, on_event: Listener | None = None) -> Verification:
        """`backup` is a name or a path, and defaults to the newest."""
        self._require_hosts("backup", _KEEPS_ETCD)
        make = functools.partial(plans.verification, self.spec, backup)
        found: Verification = self._command().change("backup", make, {"on_event": on_event})[1].results["verification"]
        return found

    def backups(self) -> list[StoredBackup]:
        """Oldest first."""
        self._require_hosts("backup", _KEEPS_ETCD)
        with self._command().working(()) as (runner, workspace):
            seen = runner.run(observe(workspace, self.spec, wait_for_batches=False))
            catalogue = Catalogue.of(workspace, seen)
        if catalogue.failures:
            raise catalogue.failures[0]
        return catalogue.listed()

    def restore(self, backup: str | None = None, *, from_survivor: bool = False, **options: Unpack[Options]) -> Outcome:
        """`backup` is a name or a path, and defaults to the newest."""
        self._require_hosts("restore", _KEEPS_ETCD)
        if backup and from_survivor:
            raise InputError("--from-survivor takes no backup.", fix="Give one or the other.")
        make = functools.partial(plans.restore, self._spec, self.file.path.name, backup, from_survivor=from_survivor)
        return self._change("restore", make, options)

    def recover(self, **options: Unpack[Options]) -> Outcome:
        """Rebuilds a lost or stale store from a control plane, or from the cloud that runs the cluster."""
        if self._is_managed:
            return self._change(
                "recover", functools.partial(managed.recovery, self._spec, self.file.path.name), options
            )
        return self._change("recover", functools.partial(plans.recover, self._spec), options)

    def unlock(self, *, approve: Callable[[list[str]], bool] | None = None) -> list[str]:
        """Breaks the lock, after `approve` has seen who holds it. Returns those holders."""
        with self._command().working(()) as (runner, workspace):
            if holders := runner.run(recovery.lock_holders(workspace, self.spec)):
                if approve and not approve(holders):
                    raise RefusedError("The lock was left as it is.")
                runner.run(recovery.break_locks(workspace, self.spec, this_run("unlock")))
        return holders

    def move_store(self, source: str | None = None, *, old_passphrase_env: str | None = None) -> str:
        """From the disk, or from a bucket's URL, to where the file says. Returns that place."""
        return recovery.move_store(self._store(), self._spec, source, old_passphrase_env)

    def prepare(self, *, on_event: Listener | None = None) -> Outcome:
        make = managed.preparation if self._spec.kubernetes.is_managed else plans.preparation
        return self._change("prepare", functools.partial(make, self._spec), {"on_event": on_event})

    def bundle(self, out: str | Path | None = None, *, on_event: Listener | None = None) -> bundling.MadeBundle:
        """Gathers all that the cluster downloads into one file. `out` defaults to the one that the file names."""
        if self._spec.kubernetes.is_managed:
            raise self._senseless("bundle", ("sets the nodes up from its own images", ""))
        return bundling.make(self._spec, self.file.folder, Path(out) if out else None, on_event)

    def status(self, *, allow: Collection[str] = (), network: bool = False) -> Status:
        """With `network`, every node also tries every other."""
        if network:
            self._require_hosts("status --network", _HAS_THE_LOGINS)
        with self._command().working(allow) as (runner, workspace):
            if workspace.store.existing_record().managed:
                return runner.run(managed.status(workspace))
            seen = runner.run(observe(workspace, self.spec, wait_for_batches=False))
            status = assess(self.spec, seen, Catalogue.of(workspace, seen), workspace.distribution)
            if network and seen.record:
                paths = runner.run(network_status.probe(workspace, seen))
                problems = (*network_status.problems(paths, seen.record), *status.problems)
                status = dataclasses.replace(status, network=paths, problems=problems)
            return runner.run(with_addon_health(workspace, seen, status))

    def kubeconfig(self) -> str:
        return to_yaml(self.kubeconfig_data())

    def kubeconfig_data(self) -> dict[str, Any]:
        record, secrets = self._record_and_secrets()
        if record.managed:
            return login.kubeconfig(record, site_in_use(self.spec, record), self.file.folder)
        return kubeconfig.build(record, distribution_for(None, record).admin(secrets))

    def merge_kubeconfig(self, path: Path | None = None) -> tuple[Path, str]:
        """Returns the file that was changed, and the name of this cluster's context in it."""
        path = path or kubeconfig.users_path()
        ours = self.kubeconfig_data()
        kubeconfig.merge(ours, path, origin=str(self._store().folder.resolve()))
        return path, ours["current-context"]

    def outputs(self) -> dict[str, Any]:
        return outputs.public(self._store().existing_record())

    def output(self, name: str) -> Any:
        return outputs.named(name, *self._record_and_secrets())

    def render(self, out: str | Path) -> list[Path]:
        return rendering.write(self._spec, Path(out))

    def ssh(self, node: str, command: str | None = None, *, allow: Collection[str] = ()) -> int:
        """Joins this process's standard streams to a shell or command on the node. Returns its exit status."""
        self._require_hosts("ssh", _HAS_THE_LOGINS)
        with self._command().working(allow) as (runner, workspace):
            store = workspace.store
            targets = targets_of(self.spec, store.record()) or targets_of(self.spec, store.existing_record())
            if (target := targets.get(node) or targets.get(f"{self.name}-{node}")) is None:
                raise InputError(f"{self.name} has no node {quoted(node)}.", fix=suggest(node, list(targets)))
            sessions, failures = runner.run(connect(workspace, self.spec, store.record(), [target]))
            if failures:
                raise failures[target.name]
            return runner.run(terminal.attach(sessions[target.name], command))

    def notices(self) -> list[str]:
        return [
            f"{name} is in the store but no longer in the file. If you renamed it, put the name back: a new name is "
            f"a new cluster. To remove it: kubewright destroy --cluster {name}"
            for name in _left_behind(self.file, self.store_settings)
            if name != self.name
        ]

    @property
    def _spec(self) -> ClusterSpec:
        if self.spec is None:
            raise InputError(f"{self.name} is no longer in {self.file.path}.", fix="Put it back, or destroy it.")
        return self.spec

    @property
    def _is_managed(self) -> bool:
        return is_managed(self.spec, self._store().record())

    def _require_hosts(self, command: str, why: tuple[str, str]) -> None:
        if self._is_managed:
            raise self._senseless(command, why)

    def _senseless(self, command: str, why: tuple[str, str]) -> InputError:
        return InputError(f"There is no {command} for {self.name}: its cloud {why[0]}.", fix=why[1])

    def _store(self, masker: Masker | None = None) -> Store:
        return Store(self.file.folder, self.name, self.store_settings, masker)

    def _record_and_secrets(self) -> tuple[ClusterRecord, dict[str, str]]:
        store = self._store()
        record = store.existing_record()
        return record, {} if record.managed else whole(store.secrets(), store, distribution_for(None, record))

    def _node_name(self, name: str) -> str:
        return f"{self.name}-{name}" if f"{self.name}-{name}" in self._store().existing_record().nodes else name

    def _command(self) -> Command:
        return Command(self._store(masker := Masker()), masker, self.spec, self.ask_passphrase)

    def _change(self, name: str, make: MakePlan, options: Options) -> Outcome:
        return self._command().change(name, make, options)[0]

    async def _plan(self, workspace: Workspace, intent: Intent | None = None) -> Plan:
        if self._spec.kubernetes.is_managed or is_managed(None, workspace.record()):
            plan = await convergence(self._spec, self.file.path.name, workspace)
        else:
            await workspace.checked_bundle()
            seen = await plans.observed(self._spec, workspace)
            seen = neighbours.with_their_ranges(seen, self.file, self.name)
            plan = await plans.convergence(self._spec, self.file.path.name, workspace, seen, intent or Intent())
        return dataclasses.replace(plan, warnings=(*self.notices(), *plan.warnings))
