"""What GKE's controllers made at Google, and leave behind when a cluster ends with Services and volumes in it."""

import asyncio
import time
from collections.abc import Collection
from dataclasses import dataclass, field

from kubewright.engine.steps import Report, Step
from kubewright.errors import KubewrightError
from kubewright.providers.gke import names
from kubewright.providers.google.account import Account, GoogleError, Json
from kubewright.providers.managed import Sight, Sweep
from kubewright.spec.managed.naming import Site

_SECONDS, _POLL_SECONDS = 300, 3
_OF_CONTROLLERS = ("k8s-", "k8s1-", "k8s2-", "gkegw1-")


@dataclass(frozen=True)
class Delete:
    account: Account = field(repr=False)
    path: str

    async def run(self, context: object, report: Report) -> None:
        deadline = time.monotonic() + _SECONDS
        obstacle = ""
        while await self.account.get("compute", self.path):
            if time.monotonic() > deadline:
                fix = "Delete what holds it, and run the command again."
                raise KubewrightError(f"{self.path} is still there after {_SECONDS} s.", cause=obstacle, fix=fix)
            try:
                done = await self.account.request("DELETE", "compute", self.path, {})
            except GoogleError as error:
                if error.status != 400:  # In use, or on its way out.
                    raise
                report(obstacle := error.cause)
                done = {}
            await asyncio.sleep(0 if done is None or done.get("status") == "DONE" else _POLL_SECONDS)


def _path(item: Json) -> str:
    return str(item["selfLink"].partition("/projects/")[2].partition("/")[2])


async def sweep(account: Account, site: Site, sight: Sight, allow: Collection[str]) -> Sweep:
    region = f"regions/{site.provider.region}"
    items = {item.address: item.item for item in sight.found}
    if not items:
        return Sweep()
    paths = (f"{region}/forwardingRules", f"{region}/targetPools", "aggregated/networkEndpointGroups")
    rules, pools, groups, firewalls, disks = await asyncio.gather(
        *(account.all("compute", path) for path in (*paths, "global/firewalls", "aggregated/disks"))
    )
    vpc = items.get("google_compute_network.main")
    cluster = items.get(f"{names.CLUSTER}.main", {})
    # A node is named like its instance group, with an ending of its own in place of `grp`.
    links = (link for x in sight.found if x.type == names.POOL for link in x.item.get("instanceGroupUrls", ()))
    stems = {link.rpartition("/")[2].removesuffix("grp") for link in links}

    def is_in_own_network(item: Json) -> bool:
        return bool(vpc and item.get("network") == vpc["selfLink"] and item["name"].startswith(_OF_CONTROLLERS))

    def is_for_nodes(rule: Json) -> bool:
        tags = rule.get("targetTags", ()) if rule["name"].startswith(_OF_CONTROLLERS) else ()
        return any(tag.endswith(f"-{cluster.get('id', '?')[:8]}-node") for tag in tags)

    def is_own_pool(pool: Json) -> bool:
        members = [link.rpartition("/")[2] for link in pool.get("instances", ())]
        return "kubernetes.io/service-name" in pool.get("description", "") and any(
            x.startswith((*stems,)) for x in members
        )

    pools = list(filter(is_own_pool, pools))
    disks = [disk for disk in disks if _is_volume(disk, site)]
    doomed = {
        "forwarding rule": [x for x in rules if x.get("target") in {pool["selfLink"] for pool in pools}],
        "target pool": pools,
        "endpoint group": list(filter(is_in_own_network, groups)),
        "firewall rule": [rule for rule in firewalls if is_in_own_network(rule) or is_for_nodes(rule)],
        "disk": disks if "delete-data" in allow else [],
    }
    kept = (
        f"These disks stay, with their data: {', '.join(x['name'] for x in disks)}. --allow delete-data deletes them."
    )
    stages = [[_step(account, noun, item) for item in same] for noun, same in doomed.items()]
    return Sweep(stages=stages, warnings=(kept,) * (disks != doomed["disk"]))


def _is_volume(disk: Json, site: Site) -> bool:
    labels = disk.get("labels", {})
    place = labels.get("goog-k8s-cluster-name"), labels.get("goog-k8s-cluster-location")
    return "goog-gke-volume" in labels and place == (site.name, site.location)


def _step(account: Account, noun: str, item: Json) -> Step[object]:
    return Step(
        id=f"sweep:{_path(item)}",
        title=f"delete the {noun} {item['name']}",
        reason="a controller of the cluster made it",
        destroys=f"the {noun} {item['name']}{', with its data' * (noun == 'disk')}",
        action=Delete(account, _path(item)),
    )
