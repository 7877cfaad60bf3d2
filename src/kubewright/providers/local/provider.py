"""Observes and plans the containers, volumes and network of a local cluster."""

import asyncio
import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from ipaddress import ip_network
from pathlib import Path

from kubewright.digests import digest
from kubewright.engine.steps import Step
from kubewright.errors import InputError
from kubewright.hosts.api_address import haproxy_config
from kubewright.hosts.traits import Traits
from kubewright.providers import base
from kubewright.providers.base import Inventory, Placement, Resource, WithoutCloud, machine_step, owner_labels
from kubewright.providers.local import actions, image, parts, placement, podman
from kubewright.spec.model import ClusterSpec
from kubewright.spec.values import API_PORT
from kubewright.store import lock
from kubewright.store.records import ClusterRecord
from kubewright.tools import process
from kubewright.tools.upstream import Release

_LOCKS = Path("/run/kubewright-local")
_BEFORE_CONTAINERS = ("image", "open-network")


class LocalProvider(WithoutCloud):
    makes_machines = True

    def __init__(self, cgroup_version: int) -> None:
        # Under cgroup v1, per-pod CPU weights inside containers have brought the whole machine down.
        self.traits = Traits(built_in=parts.IMAGES, shares_kernel=True, pod_cgroups=cgroup_version == 2)

    async def observe(self, cluster: str) -> Inventory:
        podman.require_machine()
        mine = f"--filter=label={base.CLUSTER_LABEL}={cluster}"
        containers, volumes, networks, prepared, routes = await asyncio.gather(
            podman.listing("ps", "--all", mine),
            podman.listing("volume", "ls", mine),
            podman.listing("network", "ls"),
            image.prepared_versions(),
            process.run("ip", "-json", "route"),
        )
        resources = [
            Resource("volume", x["Name"], x["Labels"].get(base.ID_LABEL, ""), node=x["Labels"].get(base.NODE_LABEL))
            for x in volumes
        ]
        for item in containers:
            labels = item["Labels"]
            kind = "machine" if base.NODE_LABEL in labels else "balancer"
            name = item["Names"][0]
            running = item["State"] == "running"
            version = await actions.balancer_digest(name) if kind == "balancer" and running else ""
            owner = labels.get(base.ID_LABEL, "")
            node = labels.get(base.NODE_LABEL)
            resources.append(Resource(kind, name, owner, running, version, node))
        # A VPN's catch-all routes are no reason to avoid a range.
        taken = [r["dst"] for r in json.loads(routes or "[]") if r["dst"] != "default" and _prefix(r["dst"]) > 8]
        for item in networks:
            labels = item.get("labels") or {}
            if labels.get(base.CLUSTER_LABEL) == cluster:
                resources.append(Resource("network", item["name"], labels.get(base.ID_LABEL, "")))
            taken += [subnet["subnet"] for subnet in item.get("subnets") or ()]
        return Inventory(tuple(resources), tuple(taken), prepared)

    def exclusive(self, cluster: str, command: str) -> AbstractContextManager[object]:
        podman.require_machine()
        return lock.hold(_LOCKS / cluster, cluster, command)

    async def read_files(self, inventory: Inventory, path: str) -> dict[str, str]:
        names = [item.name for item in inventory.resources if item.kind == "machine" and item.running]
        read = ("sh", "-c", '[ ! -e "$1" ] || cat "$1"', "sh", path)
        texts = await asyncio.gather(*(podman.podman("exec", name, *read) for name in names))
        return {name: text for name, text in zip(names, texts, strict=True) if text}

    def built_in_release(self, version: str) -> Release:
        exact = parts.KUBERNETES.get(version, version)
        if exact.rpartition(".")[0] not in parts.KUBERNETES:
            fix = f"Set kubernetes.version to one of {', '.join(parts.KUBERNETES)}."
            raise InputError(f"local has no Kubernetes {version}.", fix=fix)
        return Release(kubernetes=exact, containerd=parts.CONTAINERD)

    def place(
        self, spec: ClusterSpec, names: Sequence[str], record: ClusterRecord | None, inventory: Inventory
    ) -> Placement:
        return placement.place(spec, names, record, inventory)

    def plan_prepare(self, release: Release, inventory: Inventory) -> Sequence[Step[object]]:
        if release.kubernetes in inventory.prepared:
            return ()
        title, reason = f"build the host image for Kubernetes {release.kubernetes}", "it is built once, then cached"
        return [Step(id="image", title=title, reason=reason, action=image.BuildImage(release.kubernetes))]

    def plan(
        self, record: ClusterRecord, inventory: Inventory, public_keys: Mapping[str, str], unrouted: Collection[str]
    ) -> Sequence[Step[object]]:
        routed = {name: node for name, node in record.nodes.items() if name not in unrouted}
        containers = [*_balancer(record.model_copy(update={"nodes": routed}), inventory)]
        for name, public_key in public_keys.items():
            containers += _machine(record, inventory, name, public_key)
        if all(isinstance(step.action, actions.Retarget) and not step.action.start for step in containers):
            return containers
        creates = any(isinstance(step.action, actions.CreateMachine | actions.CreateBalancer) for step in containers)
        prepare = self.plan_prepare(record.release, inventory) if creates else ()
        return [*prepare, *_network(record, inventory), *containers]

    def retarget(self, record: ClusterRecord) -> actions.Retarget:
        return actions.Retarget(f"{record.name}-api", _balancer_config(record))

    def delete(self, node: str, inventory: Inventory) -> actions.Remove | None:
        containers = (node,) * bool(inventory.find("machine", node))
        volumes = _volumes(node, inventory)
        return actions.Remove(containers, volumes) if containers or volumes else None

    def deliver(self, node: str, release: Release) -> actions.Deliver:
        return actions.Deliver(node, release.kubernetes)

    def plan_destroy(self, inventory: Inventory, allow: Collection[str]) -> Sequence[Step[object]]:
        return _removal(inventory)


def _prefix(text: str) -> int:
    return ip_network(text).prefixlen


def _network_name(record: ClusterRecord) -> str:
    return f"kubewright-{record.name}"


def _network(record: ClusterRecord, inventory: Inventory) -> Iterator[Step[object]]:
    name = _network_name(record)
    if not inventory.find("network", name):
        yield Step(
            id="network",
            title=f"create the network {', '.join(record.machine_ranges)}",
            reason="it does not exist",
            action=actions.CreateNetwork(name, record.machine_ranges, owner_labels(record)),
            needs=("image",),
        )
    yield Step(
        id="open-network",
        title="let the machines reach each other",
        reason="a firewall here may drop forwarded packets",
        action=actions.OpenNetwork(name),
        needs=("network",),
    )


def _balancer(record: ClusterRecord, inventory: Inventory) -> Iterator[Step[object]]:
    name, title = f"{record.name}-api", f"the API balancer at {record.balancer}"
    config = _balancer_config(record)
    found = inventory.find("balancer", name)
    if found is None:
        addresses = [str(ip_network(text)[placement.BALANCER]) for text in record.machine_ranges]
        action = actions.CreateBalancer(
            name=name,
            version=record.release.kubernetes,
            attachment=actions.Attachment(_network_name(record), tuple(addresses)),
            labels=owner_labels(record),
            config=config,
        )
        reason = "it does not exist"
        yield Step(id="balancer", title=f"create {title}", reason=reason, action=action, needs=_BEFORE_CONTAINERS)
    elif not found.running or found.version != digest(config):
        verb, reason = ("update", "the control planes change") if found.running else ("start", "it is stopped")
        retarget = actions.Retarget(name, config, start=not found.running)
        yield Step(id="balancer", title=f"{verb} {title}", reason=reason, action=retarget, needs=_BEFORE_CONTAINERS)


def _balancer_config(record: ClusterRecord) -> str:
    targets = {name: node.node_addresses[0] for name, node in record.control_planes.items()}
    return haproxy_config(f":{API_PORT}", targets)


def _volumes(node: str, inventory: Inventory) -> tuple[str, ...]:
    return tuple(name for suffix in actions.VOLUMES if inventory.find("volume", name := f"{node}-{suffix}"))


def _machine(record: ClusterRecord, inventory: Inventory, name: str, public_key: str) -> Iterator[Step[object]]:
    node = record.nodes[name]
    found = inventory.find("machine", name)
    if found is None:
        leftovers = _volumes(name, inventory)
        yield Step(
            id=machine_step(name),
            node=name,
            title=f"create the machine at {', '.join(node.node_addresses)}",
            reason="it does not exist",
            destroys=f"the volumes left of an earlier {name}" if leftovers else None,
            action=actions.CreateMachine(
                name=name,
                version=record.release.kubernetes,
                attachment=actions.Attachment(_network_name(record), node.node_addresses),
                labels=owner_labels(record, name),
                user=node.ssh.user,
                port=node.ssh.port,
                public_key=public_key,
                leftover_volumes=leftovers,
            ),
            needs=_BEFORE_CONTAINERS,
        )
    elif not found.running:
        title = "start the machine"
        start = actions.Start(name)
        yield Step(
            id=machine_step(name),
            node=name,
            title=title,
            reason="it is stopped",
            action=start,
            needs=_BEFORE_CONTAINERS,
        )


def _removal(inventory: Inventory) -> list[Step[object]]:
    def names_of(kind: str) -> list[str]:
        return sorted(item.name for item in inventory.resources if item.kind == kind)

    def deletion(step_id: str, noun: str, loss: str, action: actions.Remove, node: str | None = None) -> Step[object]:
        reason = "the cluster is destroyed"
        return Step(id=step_id, node=node, title=f"delete the {noun}", reason=reason, destroys=loss, action=action)

    containers = [
        deletion(f"delete:{x}", kind, f"the container {x}", actions.Remove((x,)), x if kind == "machine" else None)
        for kind in ("machine", "balancer")
        for x in names_of(kind)
    ]
    rest = [
        deletion(f"network:{x}", "network", f"the network {x}", actions.Remove(network=x)) for x in names_of("network")
    ]
    if volumes := tuple(names_of("volume")):
        loss = f"{len(volumes)} volumes, with etcd's and the pods' data"
        rest.insert(0, deletion("volumes", "volumes", loss, actions.Remove(volumes=volumes)))
    return [*containers, *(replace(step, needs=tuple(x.id for x in containers)) for step in rest)]
