"""Rebuilds a lost store from a control plane's copy, breaks locks, and moves a store."""

from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from pydantic import ValidationError

from kubewright.backups import archive, names
from kubewright.cluster.observation import Observation
from kubewright.cluster.reaching import connect, control_planes_of, targets_of
from kubewright.cluster.stored_backups import open_backup
from kubewright.cluster.workspace import Workspace
from kubewright.engine.gathering import each_of
from kubewright.errors import InputError, KubewrightError, RefusedError, combined
from kubewright.hosts import lease, store_copy
from kubewright.hosts.session import Session
from kubewright.hosts.ssh import Target
from kubewright.masking import Masker
from kubewright.providers.base import Inventory
from kubewright.spec.model import ClusterSpec, StoreSettings
from kubewright.spec.nodes import inherit, nodes_of, stem_of
from kubewright.spec.secrets import SecretReader
from kubewright.store import moving
from kubewright.store.records import StoreCopy
from kubewright.store.store import Store

Answer = TypeVar("Answer")


async def _on_control_planes(
    workspace: Workspace, spec: ClusterSpec | None, ask: Callable[[Session], Coroutine[Any, Any, Answer]]
) -> tuple[dict[str, Answer], dict[str, KubewrightError]]:
    record = workspace.store.record()
    targets = [x for name, x in targets_of(spec, record).items() if name in control_planes_of(spec, record)]
    return await _on_hosts(workspace, targets, ask)


async def _on_hosts(
    workspace: Workspace, targets: list[Target], ask: Callable[[Session], Coroutine[Any, Any, Answer]]
) -> tuple[dict[str, Answer], dict[str, KubewrightError]]:
    sessions, unseen = await connect(workspace, workspace.spec, workspace.store.record(), targets)
    if workspace.tenure:
        await workspace.tenure.take(sessions)
    answers, silent = await each_of({name: ask(session) for name, session in sessions.items()})
    return answers, unseen | silent


async def _copies(
    workspace: Workspace, spec: ClusterSpec
) -> tuple[dict[str, StoreCopy | None], dict[str, KubewrightError]]:
    provider = workspace.provider
    # The key that logs in to a machine of kubewright's own may have been lost with the store.
    inventory = await provider.observe(spec.name)
    if texts := await provider.read_files(inventory, store_copy.PATH):
        return {name: store_copy.parse(text, name) for name, text in texts.items()}, {}
    if provider.makes_machines and workspace.store.record() is None:
        # A host of the user's needs no key that may be lost.
        own = [x for name, x in targets_of(spec, None).items() if name in control_planes_of(spec, None)]
        answers, failures = await _on_hosts(workspace, own, store_copy.read)
        if any(answers.values()):
            return answers, failures
        return await _on_hosts(workspace, await _found_control_planes(workspace, spec, inventory), store_copy.read)
    return await _on_control_planes(workspace, spec, store_copy.read)


async def _found_control_planes(workspace: Workspace, spec: ClusterSpec, inventory: Inventory) -> list[Target]:
    """At a cloud, with no record. Unless the file names the key, only a backup has it."""
    logins = {stem_of(node.name): node.ssh for node in nodes_of(spec) if node.is_control_plane and not node.address}
    found = [
        item for item in inventory.resources if item.running and item.learnt and item.kind in ("machine", "gateway")
    ]
    if found and not all(ssh.private_key for ssh in logins.values()):
        try:
            workspace.use_secrets((await open_backup(workspace, Observation(), None)).copy.secrets)
        except InputError as error:
            what = "The SSH key that kubewright made was in the store, and no backup gives it back."
            fix = (
                "Put a key of yours on the control planes through the cloud's console, and name it as ssh.private_key."
            )
            raise KubewrightError(what, cause=error.what, fix=fix) from None
    gateways = (Target(x.name, x.learnt["address"], inherit(spec.ssh), True) for x in found if x.kind == "gateway")
    gateway = next(gateways, None)
    return [
        Target(
            x.name,
            x.learnt["address"],
            logins[stem_of(x.name)],
            True,
            gateway if x.learnt.get("is_behind_gateway") else None,
        )
        for x in found
        if stem_of(x.name) in logins
    ]


async def borrow_newest_copy(workspace: Workspace, spec: ClusterSpec) -> None:
    """Unless the store has all that the control planes do."""
    (answers, failures), own = await _copies(workspace, spec), workspace.store.copy()
    copies = {name: x for name, x in answers.items() if x and x.record.name == spec.name}
    if not copies:
        raise KubewrightError(
            f"No control plane of {spec.name} has a copy of the store to give.",
            cause="\n".join(f"- {error.what}" for error in failures.values()),
            fix="If they are gone for good, kubewright restore rebuilds the store from a backup.",
        )
    ids = {name: copy.cluster_id for name, copy in copies.items()} | ({"the store": own.cluster_id} if own else {})
    if len(set(ids.values())) > 1:
        raise RefusedError(
            f"There is more than one cluster called {spec.name}.",
            cause="\n".join(f"- {holder} has the id {cluster_id}." for holder, cluster_id in ids.items()),
            fix=f"List only one's hosts in the file, and move {workspace.store.place} away if it is the other's.",
        )
    name, newest = max(copies.items(), key=lambda item: item[1].edition.number)
    if own is None or newest.secrets.keys() - own.secrets.keys():
        workspace.borrow(newest, name, "the store has lost it")
    elif newest.edition.is_after(own.edition):
        workspace.borrow(newest, name, "another copy of the store has changed the cluster")


def move_store(target: Store, spec: ClusterSpec, url: str | None, old_passphrase_env: str | None) -> str:
    source = Store(target.beside, target.cluster, _earlier_settings(target.settings, url, old_passphrase_env))
    own = spec.backups.passphrase if spec.backups else None
    new = SecretReader(target.beside, Masker()).read(own) if own else target.passphrase()
    known = list(filter(None, (new, source.passphrase(), target.passphrase())))
    moving.move(source, target, lambda path: archive.reseal(path, known, new) if names.parse(path.name) else None)
    return target.place


def _earlier_settings(now: StoreSettings | None, url: str | None, passphrase_env: str | None) -> StoreSettings:
    """What is not named is as the file has it, so far as it suits that place."""
    is_same_service = bool(url and now and now.url and now.url.partition(":")[0] == url.partition(":")[0])
    kept = now.model_dump(include=None if is_same_service else {"passphrase"}) if now else {}
    try:
        return StoreSettings.model_validate(
            kept | {"url": url} | ({"passphrase": {"env": passphrase_env}} if passphrase_env else {})
        )
    except ValidationError as error:
        problem = error.errors()[0]
        flag = "--from" if problem["loc"][0] == "url" else "--old-passphrase-env"
        raise InputError(f"{flag}: {problem['msg']}", fix=problem.get("ctx", {}).get("fix", "")) from None


async def lock_holders(workspace: Workspace, spec: ClusterSpec | None) -> list[str]:
    answers, failures = await _on_control_planes(workspace, spec, lease.holder_of)
    holders = list(dict.fromkeys(filter(None, (workspace.store.holder(), *answers.values()))))
    if failures and not (answers or holders):
        raise combined("The store is not locked, and no control plane says whether it is.", list(failures.values()))
    return holders


async def break_locks(workspace: Workspace, spec: ClusterSpec | None, by: str) -> None:
    workspace.store.unlock()
    await _on_control_planes(workspace, spec, lambda session: lease.take_away(session, by))
    if holders := list(filter(None, (await _on_control_planes(workspace, spec, lease.holder_of))[0].values())):
        raise KubewrightError(f"The lock is still held by {holders[0]}.", fix="Run kubewright unlock again.")
