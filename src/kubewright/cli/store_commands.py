"""Commands about backups, the store and its lock."""

import dataclasses
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kubewright.cli import views
from kubewright.cli.console import counted, show, show_json, tell
from kubewright.cli.options import Shared
from kubewright.cli.progress import progress
from kubewright.cli.runs import agrees, change_one, one_cluster
from kubewright.errors import InputError

if TYPE_CHECKING:
    from kubewright import StoredBackup

BackupName = Annotated[str | None, typer.Argument(metavar="[BACKUP]", help="A name or a path.")]


def backup(
    shared: Shared,
    name: BackupName = None,
    verify: Annotated[
        bool, typer.Option("--verify", help="Restore the new backup, or the named one, into a scratch etcd.")
    ] = False,
    listing: Annotated[bool, typer.Option("--list", help="List the backups instead.")] = False,
) -> None:
    """Back up etcd, with the keys that a restore needs."""
    if (name is not None and not verify) or (listing and verify):
        raise InputError("These do not go together.", fix="Use backup, backup --verify [BACKUP] or backup --list.")
    cluster = one_cluster(shared)
    if listing:
        return _show_backups(shared, cluster.backups())
    result: dict[str, Any] = {}
    if name is None:
        with progress() as listener:
            path = cluster.backup(on_event=listener)
        result |= {"backup": path.stem, "file": str(path)}
        (tell if shared.json else show)(f"Wrote {path}.")
    if verify:
        with progress() as listener:
            found = cluster.verify_backup(result.get("file", name), on_event=listener)
        result |= dataclasses.asdict(found)
        if not shared.json:
            show(f"{found.backup} restores, with {counted(sum(found.objects.values()), 'object')}:")
            show("\n".join(f"{count:7} {kind}" for kind, count in found.objects.items()))
    return show_json(result) if shared.json else None


def _show_backups(shared: Shared, backups: list["StoredBackup"]) -> None:
    if shared.json:
        return show_json([dataclasses.asdict(item) for item in backups])
    lines = views.columns([(item.name, ", ".join(item.places)) for item in backups])
    return show("\n".join(line.rstrip() for line in lines) or "There is no backup.")


def restore(
    shared: Shared,
    name: BackupName = None,
    from_survivor: Annotated[
        bool, typer.Option("--from-survivor", help="From the data of a control plane that is left, not a backup.")
    ] = False,
) -> None:
    """Bring the cluster back, from the newest backup unless you name one."""
    change_one(shared, "Restore?", lambda cluster, **rest: cluster.restore(name, from_survivor=from_survivor, **rest))


def recover(shared: Shared) -> None:
    """Rebuild a lost store from a control plane."""
    change_one(shared, "Write this to the store?", lambda cluster, **options: cluster.recover(**options))


def unlock(shared: Shared) -> None:
    """Break the lock of a run that will not end. If it still lives, it stops."""

    def approve(holders: list[str]) -> bool:
        tell("\n".join(f"Locked by {holder}." for holder in holders))
        return agrees(shared, "Break the lock?")

    holders = one_cluster(shared).unlock(approve=approve)
    if shared.json:
        return show_json({"holders": holders})
    return show("The lock is broken." if holders else "Nobody holds the lock.")


def move_store(
    shared: Shared,
    source: Annotated[str | None, typer.Option("--from", metavar="URL", help="The bucket that has it now.")] = None,
    old_passphrase_env: Annotated[
        str | None, typer.Option(metavar="NAME", help="The variable with its passphrase, if that changes.")
    ] = None,
) -> None:
    """Move the store from the disk, or another bucket, to where the file says."""
    place = one_cluster(shared).move_store(source, old_passphrase_env=old_passphrase_env)
    return show_json({"store": place}) if shared.json else show(f"The store is in {place}.")
