"""What goes with the node resource group, and what of another's stands in the way of a deletion."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from kubewright.engine.steps import Report, Step
from kubewright.errors import KubewrightError
from kubewright.providers.aks.finding import Finder
from kubewright.providers.aks.kinds import API_VERSIONS, CLUSTER, GROUP, KINDS, VNET
from kubewright.providers.azure.account import properties
from kubewright.providers.managed import Sight, Sweep

_DATA = ("microsoft.compute/disks", "microsoft.compute/snapshots", "microsoft.storage/storageaccounts")
_LINGERING_SECONDS, _POLL_SECONDS = 300, 5


@dataclass(frozen=True)
class RequireEmpty:
    """Azure would delete a group with all that is in it, and the provider would wait ten minutes to refuse."""

    noun: str
    tenants: Callable[[], Awaitable[list[str]]] = field(repr=False)
    leaving: str  # What is in this resource group is on its way out.

    async def run(self, context: object, report: Report) -> None:
        deadline = time.monotonic() + _LINGERING_SECONDS
        while tenants := await self.tenants():
            others = [x for x in tenants if x.split("/")[4].lower() != self.leaving.lower()]
            if others or time.monotonic() > deadline:
                what, fix = f"These are in {self.noun}, so it stays:", "Move or delete them, and run the command again."
                raise KubewrightError(what, cause="\n".join(others or tenants), fix=fix)
            report(f"waiting for {tenants[0]} to go")
            await asyncio.sleep(_POLL_SECONDS)


async def sweep_of(finder: Finder, sight: Sight) -> Sweep:
    """AKS itself deletes the balancers, addresses and interfaces that the cluster made."""
    account, paths = finder.account, finder.paths
    cluster = next((item.item for item in sight.found if item.type == CLUSTER), None)
    nodes = properties(cluster).get("nodeResourceGroup") or ""

    async def in_group() -> list[str]:
        items = await account.all(f"{paths.of(GROUP)}/resources", API_VERSIONS[GROUP])
        return sorted(item["id"] for item in items if not finder.owner(item.get("tags")))

    async def in_network() -> list[str]:
        subnets = properties(await account.get(paths.of(VNET), API_VERSIONS[VNET])).get("subnets") or ()
        return sorted(x["id"] for subnet in subnets for x in properties(subnet).get("ipConfigurations") or ())

    def check(kind: str, name: str, tenants: Callable[[], Awaitable[list[str]]]) -> Step[object]:
        action = RequireEmpty(KINDS[kind].noun, tenants, nodes)
        reason = "kubewright deletes only what it made"
        return Step(id=f"check:{name}", title=f"check that {action.noun} is empty", reason=reason, action=action)

    held = await account.all(f"{paths.root}/resourceGroups/{nodes}/resources", API_VERSIONS[GROUP]) if nodes else []
    data = tuple(sorted(item["name"] for item in held if item["type"].lower() in _DATA))
    rescue = f"To keep a disk, detach it and move it out of {nodes}, or put a snapshot of it in a group of yours."
    before = {f"{GROUP}.main": check(GROUP, "group", in_group), f"{VNET}.main": check(VNET, "network", in_network)}
    return Sweep(before=before, lost_data=data, rescue=rescue)
