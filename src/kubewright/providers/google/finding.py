"""Finds one provider's part of a cluster, by its labels and descriptions."""

import asyncio
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from kubewright.errors import InputError
from kubewright.providers.base import CLUSTER_LABEL, ID_LABEL, NODE_LABEL, PROVIDER_LABEL, VOLUME_LABEL
from kubewright.providers.google import names
from kubewright.providers.google.account import Account, Json
from kubewright.providers.google.names import last
from kubewright.providers.tofu_machines.sight import Machine, Sight, Volume
from kubewright.spec.cloud_keys import Provider
from kubewright.tofu.state import Found


async def zones_of(account: Account, settings: Provider) -> list[str]:
    if (region := await account.get("compute", f"regions/{settings.region}")) is None:
        what = f"Google has no region {settings.region} for the project {settings.project}."
        raise InputError(what, fix="Correct the provider's project or region.")
    return sorted(map(last, region["zones"]))


def path_of(item: Json) -> str:
    return "projects/" + str(item["selfLink"]).partition("/projects/")[2]


def unread_labels(argument: str, labels: Json | None) -> Json:
    """OpenTofu's provider reads back only those that its state has."""
    own = {key: value for key, value in (labels or {}).items() if not key.startswith("goog")}
    return {argument: own, "terraform_labels": own} if own else {}


@dataclass(frozen=True)
class Finder:
    account: Account
    settings: Provider
    cluster: str
    scope: str

    async def sight(self) -> Sight:
        # Zone by zone: a list of the whole project fails with any region of the world.
        zones = await zones_of(self.account, self.settings)
        networks, subnets, rules, disks, instances = await asyncio.gather(
            self._all("global/networks"),
            self._all(f"regions/{self.settings.region}/subnetworks"),
            self._all("global/firewalls"),
            self._all(*(f"zones/{zone}/disks" for zone in zones)),
            self._all(*(f"zones/{zone}/instances" for zone in zones)),
        )
        shared = [
            self._found(kind, item, marks)
            for kind, items in ((names.NETWORK, networks), (names.SUBNET, subnets), (names.FIREWALL, rules))
            for item in items
            if self._is_own(marks := names.marks_in(item)) and marks.get(names.REGION_MARK) == self.settings.region
        ]
        volumes = {x["selfLink"]: self._volume(x) for x in disks if self._has(x, VOLUME_LABEL)}
        # Not a copy that someone made by hand, which has the labels too.
        machines = [self._machine(x, volumes) for x in instances if self._has(x, NODE_LABEL) == x["name"]]
        found = [*shared, *(x.found for x in volumes.values() if x.found), *(x.found for x in machines)]
        return Sight(
            found=[*found, *(item for machine in machines for item in _attachments(machine.found, volumes))],
            machines=machines,
            volumes=list(volumes.values()),
            taken_names=frozenset(item["name"] for item in disks if item["selfLink"] not in volumes),
        )

    async def _all(self, *paths: str) -> list[Json]:
        lists = await asyncio.gather(*(self.account.all("compute", path) for path in paths))
        return [item for items in lists for item in items]

    def _is_own(self, marks: Mapping[str, str]) -> bool:
        return (marks.get(CLUSTER_LABEL), marks.get(PROVIDER_LABEL, "")) == (self.cluster, self.scope)

    def _has(self, item: Json, label: str) -> str | None:
        return item["labels"].get(label) if self._is_own(item.get("labels", {})) else None

    def _found(self, kind: str, item: Json, marks: Mapping[str, str], node: str | None = None) -> Found:
        unread = {"name": item["name"], "project": self.settings.project} | unread_labels("labels", item.get("labels"))
        unread |= {"zone": last(item["zone"])} if "zone" in item else {}
        return Found(f"{kind}.{item['name']}", path_of(item), marks.get(ID_LABEL, ""), node, unread=unread, item=item)

    def _volume(self, item: Json) -> Volume:
        labels = item["labels"]
        found = self._found(names.DISK, item, item["labels"])
        size = int(item["sizeGb"])
        return Volume(name=item["name"], location=last(item["zone"]), size=size, labels=labels, found=found)

    def _machine(self, item: Json, volumes: Mapping[str, Volume]) -> Machine:
        link = item["networkInterfaces"][0]
        attached = (x for x in item["disks"] if x.get("source") in volumes)
        return Machine(
            name=item["name"],
            found=self._found(names.INSTANCE, item, item["labels"], item["name"]),
            type=last(item["machineType"]),
            location=last(item["zone"]),
            labels=item["labels"],
            is_off=item["status"] != "RUNNING",
            private_address=link.get("networkIP", ""),
            public_address=next((x.get("natIP", "") for x in link.get("accessConfigs", ())), ""),
            disks={volumes[x["source"]].key: f"/dev/disk/by-id/google-{x['deviceName']}" for x in attached},
        )


def _attachments(machine: Found, volumes: Mapping[str, Volume]) -> Iterator[Found]:
    for volume in (volumes[x["source"]] for x in machine.item["disks"] if x.get("source") in volumes):
        assert volume.found
        address, unread = f"{names.ATTACHMENT}.{machine.name}_{volume.name}", {"instance": machine.id}
        unread |= {"disk": volume.found.id}
        yield Found(address, f"{machine.id}/{volume.name}", machine.cluster_id, machine.node, unread=unread)
