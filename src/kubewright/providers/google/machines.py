"""Each node's instance, and its volumes."""

from collections.abc import Iterator
from typing import Any

from kubewright.errors import InputError
from kubewright.hosts.startup_script import startup_script
from kubewright.providers.google import names
from kubewright.providers.google.network import tags_of
from kubewright.providers.tofu_machines.sight import Volume
from kubewright.providers.tofu_machines.wishes import Wishes
from kubewright.spec.cloud_keys import Server
from kubewright.spec.extra import schema_of
from kubewright.spec.google_machines import comes_with_gpus, image_of, takes_disk, usual_disk_of
from kubewright.spec.machine_keys import Disk
from kubewright.tofu.config import Block

_IN_PLACE = {"id", "labels", "tags"}


def first_boot(wishes: Wishes, name: str) -> str:
    node = wishes.nodes[name]
    key = wishes.holdings.public_keys[node.pool]
    return startup_script(node=f"{wishes.record.id} {name}", user=node.ssh.user, port=node.ssh.port, public_key=key)


def machine(wishes: Wishes, name: str, subnet: Block) -> Iterator[Block]:
    node = wishes.nodes[name]
    part = wishes.machine_part(name)
    server = node.server
    disk = node.server.disk or Disk()
    boot = {"image": image_of(server), "size": disk.size, "type": disk.type or usual_disk_of(server)}
    boot |= {"provisioned_iops": disk.iops, "provisioned_throughput": disk.throughput, "labels": wishes.labels(name)}
    arguments = {
        "name": name,
        "zone": wishes.sites[name]["location"],
        "machine_type": server.machine,
        "boot_disk": {"initialize_params": boot},
        "network_interface": {"subnetwork": subnet["id"], "access_config": None if server.public_ipv4 is False else {}},
        "metadata": {"startup-script": first_boot(wishes, name), "block-project-ssh-keys": "true"},
        "scheduling": _scheduling(server),
        "guest_accelerator": server.gpu.model_dump() if server.gpu else None,
        "tags": tags_of(wishes, node.pool),
        "labels": wishes.machine_labels(name),
        **(server.extra or {}),
    }
    # OpenTofu would stop or replace the machine for the others. The planner replaces it, in its turn, or leaves it.
    known = schema_of("google")["arguments"][names.INSTANCE] if name in wishes.holdings.machines else arguments
    keeps = tuple(sorted({*known, "attached_disk"} - _IN_PLACE))
    yield (instance := Block(names.INSTANCE, name, arguments, part, keeps=keeps))
    for volume in wishes.volumes[name]:
        yield (own := _disk(wishes, name, volume))
        link = {"instance": instance["id"], "disk": own["id"], "device_name": names.device_of(volume.key)}
        yield Block(names.ATTACHMENT, f"{name}_{volume.name}", link, part)


def _scheduling(server: Server) -> dict[str, Any] | None:
    """Google cannot move a running machine that is spot or has a GPU."""
    fixed = {"on_host_maintenance": "TERMINATE"}
    if server.spot:
        stopped = {"automatic_restart": False, "instance_termination_action": "STOP"}
        return fixed | stopped | {"provisioning_model": "SPOT", "preemptible": True}
    return fixed if server.gpu or comes_with_gpus(server) else None


def _disk(wishes: Wishes, node: str, volume: Volume) -> Block:
    server = wishes.nodes[node].server
    kind = names.last(volume.found.item["type"]) if volume.found else usual_disk_of(server)
    if not takes_disk(server, kind):
        what = f"The volume {volume.name} is {kind}, which {server.machine} does not take."
        raise InputError(what, fix="Choose another machine, or move the data to a new pool.")
    arguments = {"name": volume.name, "zone": volume.location, "size": volume.size, "type": kind}
    return Block(names.DISK, volume.name, arguments | {"labels": volume.labels}, wishes.volume_part(node, volume))
