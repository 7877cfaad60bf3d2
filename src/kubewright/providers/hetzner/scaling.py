"""What the autoscaler needs in the project, and its settings in the form that its Hetzner provider reads."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from kubewright.errors import InputError, KubewrightError
from kubewright.providers.base import MachineKind
from kubewright.providers.hetzner import catalogue, servers, snapshots
from kubewright.providers.hetzner.api import Json
from kubewright.providers.hetzner.project import Project
from kubewright.providers.hetzner.wishes import Steps, Wishes
from kubewright.spec.catalogue.autoscaling import CONFIG_KEY, SSH_KEY
from kubewright.spec.hetzner_checks import default_subnet
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import Node, autoscaled_nodes, node_groups_of
from kubewright.spec.values import split_taint

LARGEST_USER_DATA = 32 * 1024
_FAMILIES = dict.fromkeys(("alma", "centos", "fedora", "rocky"), "rhel") | {"opensuse": "suse"}


def problems(spec: ClusterSpec, project: Project) -> Iterator[KubewrightError]:
    for group in node_groups_of(spec):
        try:
            catalogue.stocked(project, group.pool, group.server.machine or "", [group.location], None)
        except InputError as error:
            yield error
        except KubewrightError:
            continue  # Stock comes and goes, and the autoscaler tries again.


@dataclass(frozen=True)
class HetznerScaling:
    wishes: Wishes
    public_keys: Mapping[str, str]  # By pool.

    def steps(self) -> Steps:
        for node in autoscaled_nodes(self.wishes.spec):
            public_key = self.public_keys[node.pool]
            key, key_steps = servers.ssh_key(self.wishes, public_key, node.ssh)
            yield from key_steps
            if self._image(node) is None:
                architecture = self._server_type(node)["architecture"]
                yield snapshots.step(self.wishes, architecture, node.ssh, public_key, key, key_steps)

    def machine(self, node: Node) -> MachineKind:
        image = self._image(node)
        is_microos = catalogue.is_microos(node.server.image or "", image)
        others = (item["public_key"] for item in servers.project_keys(self.wishes))
        return MachineKind(
            architecture=catalogue.ARCHITECTURES[self._server_type(node)["architecture"]],
            family=_FAMILIES.get(image["os_flavor"], "debian") if image and not is_microos else "suse",
            is_immutable=is_microos,
            public_keys=(self.public_keys[node.pool], *others),
        )

    def check(self, pool: str, user_data: str) -> None:
        if (size := len(user_data.encode())) > LARGEST_USER_DATA:
            what = f"The cloud-init data of the pool {pool} has {size} bytes, and Hetzner takes {LARGEST_USER_DATA}."
            raise InputError(what, fix="Shorten its annotations or os commands, or put those into an image.")

    def settings(self, nodes: Mapping[str, Node], user_data: Mapping[str, str]) -> dict[str, str]:
        groups = {x.name: self._group(nodes[x.pool], user_data[x.pool]) for x in node_groups_of(self.wishes.spec)}
        # Before 1.34 it reads only these images, and the file then has one for all pools.
        config = {"imagesForArch": next(iter(groups.values()))["imagesForArch"], "nodeConfigs": groups}
        # With any key Hetzner sets no root password. cloud-init brings each pool's own.
        key, _ = servers.ssh_key(self.wishes, self.public_keys[min(nodes)], nodes[min(nodes)].ssh)
        return {CONFIG_KEY: json.dumps(config), SSH_KEY: key.name}

    def _group(self, node: Node, user_data: str) -> Json:
        subnet = node.server.subnet or default_subnet(self.wishes.settings)
        return {
            "cloudInit": user_data,
            "labels": node.labels,
            "taints": [dict(zip(("key", "value", "effect"), split_taint(x), strict=True)) for x in node.taints],
            "imagesForArch": dict.fromkeys(catalogue.ARCHITECTURES.values(), self._image_name(node)),
            "serverLabels": self.wishes.settings.labels or {},
        } | ({"subnetIPRange": subnet} if subnet else {})

    def _image_name(self, node: Node) -> str:
        """By name or label where it can, since a system's image gets a new id with each update."""
        image = self._image(node)
        if image is None or node.server.image == catalogue.MICROOS:
            return f"{catalogue.MICROOS_LABEL}=yes"
        return str(image["name"] or image["id"])

    def _server_type(self, node: Node) -> Json:
        return self.wishes.project.catalogue("server_types")[node.server.machine or ""]

    def _image(self, node: Node) -> Json | None:
        name = node.server.image or catalogue.DEFAULT_IMAGE
        return catalogue.image(self.wishes.project, node.pool, name, self._server_type(node))
