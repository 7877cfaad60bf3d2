"""Finds the calls of the module in a folder, or the variables of a checkout of it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kubewright.importers.kube_hetzner.module import Module
from kubewright.importers.kube_hetzner.table import TABLE
from kubewright.importers.naming import free_name
from kubewright.importers.source import Source
from kubewright.importers.terraform.folder import Terraform
from kubewright.importers.terraform.syntax import Block
from kubewright.importers.values import leaves

_POOLS = "control_plane_nodepools"
_USUAL_RELEASE = (2, 18, 4)
_ONLY_IN_3 = (
    *("kubernetes_distribution", "k3s_channel", "k3s_version", "cluster_token", "user_kustomizations"),
    *("enable_control_plane_load_balancer", "automatically_upgrade_kubernetes", "allow_inbound_icmp"),
)
_CREDENTIALS = re.compile(r"token|password|(private|auth)_key|client_secret")


def recognises(source: Source) -> bool:
    terraform = source.terraform
    return bool(terraform and (any(terraform.modules(_is_call)) or _POOLS in terraform.assigned))


def modules_in(source: Source) -> Iterator[Module]:
    assert source.terraform
    found = list(_arguments(source, source.terraform))
    names = set[str]()
    for _, _, arguments in found:
        # Also those that the result has no use for may have reached another setting.
        credentials = [value for key, value in arguments.items() if _CREDENTIALS.search(key) and key != "private_key"]
        source.secrets |= {leaf for leaf in leaves(credentials) if isinstance(leaf, str)}
    for place, version, arguments in found:
        settings = source.settings(TABLE, arguments, place=place if found[1:] else "")
        wanted = settings.text("cluster_name", "k3s")
        names.add(name := free_name(wanted, names, "k3s"))
        if name != wanted:
            source.note(f"The cluster {wanted} is named {name}: a name has a-z, 0-9 and '-', and is used once.")
        yield Module(
            source=source,
            settings=settings,
            name=name,
            release=_release(version, arguments),
            nulls=frozenset(key for key, value in arguments.items() if value is None),
            prefix=f"{name}_" if found[1:] else "",
        )


def _arguments(source: Source, terraform: Terraform) -> Iterator[tuple[str, str, dict[str, Any]]]:
    if not any(terraform.modules(_is_call)):
        yield "", "", {name: value for name, value in terraform.variables().items() if name in terraform.assigned}
        return
    for call in terraform.calls(_is_call):
        yield (
            call.place,
            call.block.literal("version") or call.block.literal("source").partition("ref=")[2],
            call.arguments,
        )
    if others := terraform.others(_is_call):
        source.note(f"These parts of the folder are not converted: {', '.join(others)}.")


def _is_call(block: Block) -> bool:
    """A module of the user's that wraps it may have its name and its arguments too."""
    origin = block.literal("source")
    folder = Path(block.place.rpartition(":")[0]).parent / origin
    if origin.startswith(("./", "../")) and any(folder.glob("*.tf")):
        return (folder / "control_planes.tf").exists() and (folder / "agents.tf").exists()
    return _POOLS in block.attributes or ("kube-hetzner" in origin and "/modules/" not in origin)


def _release(version: str, arguments: dict[str, Any]) -> tuple[int, ...]:
    if named := re.match(r"[~>=v ]*(\d{1,2}(\.\d{1,3}){1,2})\b", version):
        release = tuple(map(int, named[1].split(".")))
    else:
        release = _USUAL_RELEASE
    return max(release, (3,)) if arguments.keys() & _ONLY_IN_3 else release
