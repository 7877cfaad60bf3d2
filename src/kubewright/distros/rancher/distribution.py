"""The files and scripts that make a cluster of k3s or RKE2."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from kubewright.distros import authorities, texts
from kubewright.distros.base import ApiView, Certificate, Credentials, EtcdMember, Layout, Part
from kubewright.distros.rancher import config, host, pki, reading
from kubewright.distros.rancher.config import Settings
from kubewright.distros.rancher.product import Product
from kubewright.errors import KubewrightError, RefusedError
from kubewright.hosts.batch import STATE, Batch, Component, File, batch, sh
from kubewright.hosts.session import script
from kubewright.spec.kubernetes_keys import Bundled
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import Node
from kubewright.spec.rancher_config import one_or_more
from kubewright.spec.values import API_PORT, with_port
from kubewright.tools.upstream import ETCD_TOOLS, Release

_BINDING = "kubewright-cluster-admins"


class Rancher(ABC):
    founds_together = False
    renewal_restarts_etcd = True
    runs_on_microos = True
    before_entry: tuple[str, ...] = ()  # Commands for once a new member's files are in place.

    def __init__(self, product: Product, *, kube: str, node: str, clean: str) -> None:
        """The product's own scripts: one that defines `kube`, one for its nodes, and one with `empty_node_data`."""
        self.product, self._tls = product, f"{product.data}/server/tls"
        self.bootstrap_group = f"system:bootstrappers:{product.name}:default-node-token"
        self.worker_unit = product.agent_unit
        # Neither answers an anonymous request.
        self.api_probe = (
            f"curl -fsk --noproxy '*' -o /dev/null --cert {self._tls}/client-admin.crt"
            f" --key {self._tls}/client-admin.key https://localhost:{API_PORT}/readyz"
        )
        self._api = kube + texts.waiting(f"'{product.name}*'", product.dns_deployment)
        self._etcd = product.script("etcd.sh") + texts.etcd_health()
        self._snapshots = self._etcd + product.script("snapshots.sh") + texts.scratch_etcd()
        self._node = self._api + self._etcd + node
        self._clean = script("clean.sh") + product.script("clean.sh") + clean

    @abstractmethod
    def agreed(self, layout: Layout) -> Settings:
        """What a joining server must have as the others do. Agents ask for it when they start."""

    @abstractmethod
    def lasting(self, layout: Layout, node: Node) -> Settings:
        """The keys whose change restarts the node."""

    @abstractmethod
    def way_in(self, layout: Layout, node: Node, *, founds: bool) -> Settings:
        """The keys that matter to a node that enters, or that the host keeps right by itself."""

    @abstractmethod
    def dns_part(self, layout: Layout) -> Part: ...

    def beside(self, layout: Layout, node: Node) -> list[File]:
        return config.beside(self.product, layout, node)

    def files(self, layout: Layout, node: Node, *, founds: bool) -> list[File]:
        taints = {"node-taint": list(node.taints)} if node.taints else {}
        settings = self.way_in(layout, node, founds=founds) | taints | self.lasting(layout, node)
        return [File(f"{self.product.folder}/config.yaml", texts.yaml(settings), 0o600), *self.beside(layout, node)]

    def new_secrets(self) -> dict[str, str]:
        return pki.generate(self.product.name)

    def placeholder_secrets(self) -> dict[str, str]:
        return {name: f"<secret {name}>" for name in pki.NAMES}

    def worker_secrets(self, secrets: Mapping[str, str], token: str) -> dict[str, str]:
        return {"join-token": pki.pinned(secrets, token), "server-password": ""}

    def admin(self, secrets: Mapping[str, str]) -> Credentials:
        return authorities.admin(secrets, signer="client-ca", group=pki.ADMINS)

    def fixed_settings(self, spec: ClusterSpec) -> dict[str, tuple[Any, str]]:
        users = spec.kubernetes.config
        parts = spec.kubernetes.bundled or Bundled()
        switches = {
            "kubernetes.bundled.kube_proxy": (parts.kube_proxy is not False, "Its rules would stay on every node."),
            "kubernetes.bundled.cloud_controller": (
                parts.cloud_controller is not False,
                "Each node has its provider id from it.",
            ),
        }
        keys = {
            "cluster-domain": ("cluster.local", "Every pod and service account token has it."),
            "cluster-dns": ([], "Every pod has it, and a service keeps its address."),
            "secrets-encryption-provider": ("aescbc", "Every Secret would have to be encrypted again."),
        }
        return {name: (str(value).lower(), why) for name, (value, why) in switches.items()} | {
            f"kubernetes.config.{key}": (list(map(str, one_or_more(users.get(key) or default))), why)
            for key, (default, why) in keys.items()
        }

    def facts_script(self) -> str:
        return self._api + self.product.script("facts.sh") + self.etcd_facts_script()

    def read_api(self, sections: Mapping[str, str]) -> ApiView | None:
        return reading.api(sections, self.product.dns_deployment)

    def api_complaint(self, sections: Mapping[str, str]) -> str | None:
        answer = sections.get("readyz", "it has no API server")
        return None if answer == "ok" else answer

    def describe(self, release: Release) -> str:
        return f"{self.product.title} {release.kubernetes}"

    def way_to_api(self, control_planes: Mapping[str, str], node: Node) -> Component:
        """An agent balances between the servers by itself, once it has reached one."""
        others = (address for name, address in sorted(control_planes.items()) if name != node.name)
        return host.servers(map(self.product.server_url, others))

    def read_etcd(self, sections: Mapping[str, str]) -> tuple[EtcdMember, ...] | None:
        return reading.members(sections)

    def etcd_facts_script(self) -> str:
        return self._etcd + "etcd_facts\n"

    def remove_member(self, member: EtcdMember, successor: EtcdMember) -> str:
        return self._etcd + sh("remove_member", member.id, f"https://{with_port(member.address, 2379)}", successor.id)

    def snapshot_command(self) -> str:
        return self._etcd + "etcd_snapshot"

    def rescue(self, snapshot: str) -> str:
        return self._snapshots + sh("rescue", snapshot)

    def count_objects(self, snapshot: str) -> str:
        return self._snapshots + sh("count_objects", snapshot)

    def read_certificates(self, spec: ClusterSpec | None, sections: Mapping[str, str]) -> Sequence[Certificate]:
        return tuple(reading.certificates(sections))

    def renew_control_plane(self, name: str) -> Batch:
        return Batch(f"{self._node}UNIT={self.product.server_unit}\nrenew_server")

    def renew_kubelet(self, layout: Layout, due: Sequence[Certificate]) -> Batch:
        """An agent gets new ones each time it starts."""
        return Batch(f"{self._node}UNIT={self.product.agent_unit}\nrestart_or_fail")

    def membership(self, layout: Layout, node: Node) -> str:
        """Anyone on the host can read it, so a secret goes in that keeps a weak password from being guessed."""
        contents = [file.content for file in self.beside(layout, node)]
        settings = texts.fingerprint([self.lasting(layout, node), contents, layout.secrets["server-password"]])
        return f"{layout.record.release.kubernetes} {self._agreement(layout)}-{settings}"

    def rehearse(self, layout: Layout, node: Node) -> Batch:
        return Batch(f"{self._node}{_rehearsal(node)}")

    def found(self, layout: Layout, node: Node, *, snapshot: str | None = None) -> Batch:
        files = [*self._entry(layout, node, founds=True), *pki.files(layout.secrets, self._tls)]
        restore = [self._snapshots + sh("restore_etcd", snapshot)] if snapshot else []
        return self._batch(
            layout, node, f"mkdir -p -m 700 {self.product.data}/server", files, *self.before_entry, *restore, "enter"
        )

    def join(self, layout: Layout, node: Node) -> Batch:
        before = _rehearsal(node)
        return self._batch(layout, node, before, self._entry(layout, node, founds=False), *self.before_entry, "enter")

    def join_problems(self, layout: Layout, node: Node) -> Iterator[KubewrightError]:
        digests = (member.membership.partition(" ")[2] for member in layout.record.control_planes.values())
        others = {text.partition("-")[0] for text in digests if "-" in text}
        if node.is_control_plane and others - {self._agreement(layout)}:
            yield RefusedError(
                f"{node.name} cannot join while settings change that all of {self.product.title}'s servers must share.",
                cause="They are in kubernetes.bundled or kubernetes.config.",
                fix="Apply the new settings and the new control plane one after the other.",
            )

    def register(self, node: Node) -> Batch:
        return Batch(f"{self._node}UNIT={self.product.unit_of(node)}\nrestart_or_fail")

    def reconfigure(self, layout: Layout, node: Node) -> Batch:
        before = _rehearsal(node) + "\nkeep_settings"
        files = self.files(layout, node, founds=False)
        return self._batch(
            layout, node, before, files, "try_settings", *self._after_settings(layout), "note_membership"
        )

    def _after_settings(self, layout: Layout) -> list[str]:
        return []

    def upgrade(self, layout: Layout, node: Node, *, is_first: bool, then: Batch) -> Batch:
        commands = (self._try_release(layout, node), then.script, "note_membership")
        return self._batch(layout, node, "keep_settings", self.files(layout, node, founds=False), *commands)

    def _try_release(self, layout: Layout, node: Node) -> str:
        return sh("try_program", host.staged_program(self.product, layout))

    def parts(self, layout: Layout, node: Node) -> Sequence[Part]:
        rbac = "rbac.authorization.k8s.io"
        binding = {
            "apiVersion": f"{rbac}/v1",
            "kind": "ClusterRoleBinding",
            "metadata": {"name": _BINDING},
            "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"apiGroup": rbac, "kind": "Group", "name": pki.ADMINS}],
        }
        file = File(f"{STATE}/admins.yaml", texts.yaml(binding))
        admins = batch([file], sh("kube", "apply", "-f", file.path))
        parts = [
            Part("settings", "give the kubeconfig its rights", admins, frozenset({f"clusterrolebinding/{_BINDING}"}))
        ]
        # Without kube-proxy, DNS works only once something else serves the services.
        bundled = config.bundled(layout.spec, layout.wiring)
        if bundled.coredns and (bundled.kube_proxy or layout.wiring.replaces_kube_proxy):
            parts.append(self.dns_part(layout))
        return parts

    def api_script(self, body: str) -> str:
        return f"{self._api}\nwait_for_api\n{body}"

    def wait_for_node(self, layout: Layout, node: Node, *, upgraded: bool = False) -> str:
        return sh("wait_for_node", node.name, f"v{layout.record.release.kubernetes}" if upgraded else "")

    def wait_for_dns(self) -> str:
        return "wait_for_dns"

    def erase(self, *, for_good: bool) -> Batch:
        folders = (
            self.product.data,
            self.product.folder,
            "/etc/rancher/node",
            "/run/k3s",
            "/run/kubewright-kubectl",
            ETCD_TOOLS,
        )
        call = sh("clean_host", *folders) if for_good else "wipe_node"
        return Batch(f"{self._clean}\n{call}")

    def _agreement(self, layout: Layout) -> str:
        return texts.fingerprint(self.agreed(layout))[:8]

    def _entry(self, layout: Layout, node: Node, *, founds: bool) -> list[File]:
        # With no secret to derive it from, the node makes a random one.
        password = [pki.node_password(layout.secrets, node.name)] if layout.secrets["server-password"] else []
        return [*self.files(layout, node, founds=founds), *password]

    def _batch(self, layout: Layout, node: Node, before: str, files: list[File], *commands: str) -> Batch:
        variables = f"UNIT={self.product.unit_of(node)} MEMBERSHIP={sh(self.membership(layout, node))}"
        return Batch(f"{self._node}{variables}\n{before}\n{batch(files, *commands).script}", tuple(files))


def _rehearsal(node: Node) -> str:
    return sh("rehearse", "selinux" * (node.os.selinux == "enforcing"))
