"""The file, the record and the cloud together: what a cloud builds its resources from."""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property

from kubewright.providers.base import POOL_LABEL, SLOT_LABEL, VOLUME_LABEL, machine_step, owner_labels
from kubewright.providers.tofu_machines import placement
from kubewright.providers.tofu_machines.shapes import shape_of
from kubewright.providers.tofu_machines.sight import Holdings, Volume
from kubewright.providers.wishes import CloudWishes
from kubewright.spec.nodes import stem_of
from kubewright.tofu.config import Part


@dataclass(frozen=True)
class Wishes(CloudWishes):
    holdings: Holdings

    @cached_property
    def sites(self) -> dict[str, placement.Site]:
        """Not the record's, which has no slot yet for a machine that is about to get its first volume."""
        return placement.sites(self.spec, self.nodes, self.holdings)

    @cached_property
    def volumes(self) -> dict[str, list[Volume]]:
        """By node, as they are to be."""
        sight = self.holdings.sight
        wanted = {name: list[Volume]() for name in self.nodes}
        present = {(volume.slot, volume.key): volume for volume in sight.volumes}
        taken = {*sight.taken_names, *(volume.name for volume in sight.volumes), *self.record.nodes}
        for name, site in self.sites.items():
            node = self.nodes[name]
            for key, own in sorted((node.server.volumes or {}).items()):
                fresh = (f"{stem_of(name)[:38].rstrip('-')}-{key[:16]}-v{number}" for number in itertools.count(1))
                volume = present.get((site["slot"], key)) or Volume(
                    name=next(x for x in fresh if x not in taken), location=site["location"], size=0, labels={}
                )
                taken.add(volume.name)
                labels = self.labels() | {POOL_LABEL: node.pool, SLOT_LABEL: site["slot"], VOLUME_LABEL: key}
                wanted[name].append(replace(volume, size=own.size, labels=labels))
        return wanted

    def labels(self, node: str | None = None) -> dict[str, str]:
        return (self.settings.labels or {}) | owner_labels(self.record, node)

    def machine_labels(self, node: str) -> dict[str, str]:
        """A machine keeps the shape that it was made with."""
        machine = self.holdings.machines.get(node)
        slot = self.sites[node].get("slot")
        had = machine.labels if machine else {}
        shape = {label: had.get(label, value) for label, value in shape_of(self.nodes[node]).items()}
        return self.labels(node) | shape | ({SLOT_LABEL: slot} if slot else {})

    def machine_part(self, node: str) -> Part:
        """For all that goes with it, such as the attachments of its volumes."""
        return Part(machine_step(node), f"the machine {node}", self.nodes[node].path, node)

    def volume_part(self, node: str, volume: Volume) -> Part:
        path = (*self.nodes[node].path, "volumes", volume.key)
        return Part(f"volume:{volume.name}", f"the volume {volume.name} ({volume.size} GB)", path)
