"""Agents of an RKE2 cluster that is someone else's. All that they may do there is what a kubelet may."""

import json
import secrets
from collections.abc import Mapping, Sequence
from typing import Any

from kubewright.distros.base import ApiView, Credentials, Layout, Part
from kubewright.distros.rancher import host
from kubewright.distros.rancher.config import Settings
from kubewright.distros.rke2.config import own_keys
from kubewright.distros.rke2.distribution import KUBELETS_LOGIN, Rke2
from kubewright.errors import InputError
from kubewright.hosts.batch import Component
from kubewright.hosts.session import script
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import Node, nodes_of

_SEED = "server-password"  # No server knows it. It only salts the nodes' passwords and digests.


class Rke2Guest(Rke2):
    login = KUBELETS_LOGIN

    def new_secrets(self) -> dict[str, str]:
        return {_SEED: secrets.token_hex(24)}

    def placeholder_secrets(self) -> dict[str, str]:
        return {name: f"<secret {name}>" for name in (_SEED, "join-token")}

    def admin(self, secrets: Mapping[str, str]) -> Credentials:
        what = "These workers have joined a cluster in which kubewright has no rights."
        raise InputError(what, fix="Get a kubeconfig from whoever runs it.")

    def fixed_settings(self, spec: ClusterSpec) -> dict[str, tuple[Any, str]]:
        why = "A node sets them only as it registers. Change them with kubectl, or move to a new pool."
        marks = {
            f"The set of labels and taints of {'.'.join(map(str, node.path))}": (
                [*_labels(node), *sorted(node.taints)],
                why,
            )
            for node in nodes_of(spec)
        }
        return super().fixed_settings(spec) | marks

    def way_in(self, layout: Layout, node: Node, *, founds: bool) -> Settings:
        join = own_keys(layout).join
        assert join
        labels = {"node-label": _labels(node)} if node.labels else {}
        return {"server": join.url, "token": layout.secrets["join-token"], **labels}

    def lasting(self, layout: Layout, node: Node) -> Settings:
        """An agent needs both at each start, so new ones have to reach it."""
        way_in = self.way_in(layout, node, founds=False)
        return super().lasting(layout, node) | {key: way_in[key] for key in ("server", "token")}

    def way_to_api(self, control_planes: Mapping[str, str], node: Node) -> Component:
        return host.servers([self._keys.join.url] if self._keys.join else [])

    def facts_script(self) -> str:
        return self._api + script("guest_facts.sh", __package__) + self.product.script("facts.sh")

    def read_api(self, sections: Mapping[str, str]) -> ApiView | None:
        """It holds only the node itself."""
        try:
            node = json.loads(sections.get("own_node", ""))
        except ValueError:
            return None
        return ApiView({node["metadata"]["name"]: node}, frozenset(), 0)

    def parts(self, layout: Layout, node: Node) -> Sequence[Part]:
        return ()


def _labels(node: Node) -> list[str]:
    return [f"{key}={value}" for key, value in sorted(node.labels.items())]
