"""The files and scripts that make a k3s cluster."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from kubewright.distros import authorities, texts
from kubewright.distros.base import ApiView, Certificate, Credentials, EtcdMember, Layout, Part
from kubewright.distros.k3s import config, host, pki, reading
from kubewright.distros.texts import etcd_health
from kubewright.errors import KubewrightError, RefusedError
from kubewright.hosts.api_address import API_PORT
from kubewright.hosts.batch import STATE, Batch, Component, File, batch, sh
from kubewright.hosts.facts import Facts
from kubewright.hosts.session import script
from kubewright.spec.k3s_config import listed
from kubewright.spec.kubernetes_keys import Bundled
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import CONTROL_PLANE_TAINT, Node, nodes_of
from kubewright.spec.values import with_port
from kubewright.tools.upstream import ETCD_TOOLS, Release

_TLS = f"{host.DATA}/server/tls"
_BINDING = "kubewright-cluster-admins"


def _script(name: str) -> str:
    return script(name, __package__)


_API = _script("api.sh") + texts.waiting("'k3s*'")
_ETCD = _script("etcd.sh") + etcd_health()
_SNAPSHOTS = _ETCD + _script("snapshots.sh") + texts.scratch_etcd()
_NODE = _API + _ETCD + _script("node.sh")


def _agreement(layout: Layout) -> str:
    return texts.fingerprint(config.agreed(layout))[:8]


class K3s:
    founds_together = False
    renewal_restarts_etcd = True
    runs_on_microos = True
    bootstrap_group = "system:bootstrappers:k3s:default-node-token"
    worker_unit = "k3s-agent"
    worker_kubectl: tuple[str, ...] = ("k3s", "kubectl", "--kubeconfig", f"{host.DATA}/agent/kubelet.kubeconfig")
    # k3s answers no anonymous request.
    api_probe = (
        f"curl -fsk --noproxy '*' -o /dev/null --cert {_TLS}/client-admin.crt --key {_TLS}/client-admin.key"
        f" https://localhost:{API_PORT}/readyz"
    )

    def new_secrets(self) -> dict[str, str]:
        return pki.generate()

    def placeholder_secrets(self) -> dict[str, str]:
        return {name: f"<secret {name}>" for name in pki.NAMES}

    def worker_secrets(self, secrets: Mapping[str, str], token: str) -> dict[str, str]:
        return {"join-token": pki.pinned(secrets, token), "server-password": ""}

    def admin(self, secrets: Mapping[str, str]) -> Credentials:
        return authorities.admin(secrets, signer="client-ca", group=pki.ADMINS)

    def fixed_settings(self, spec: ClusterSpec) -> dict[str, tuple[Any, str]]:
        users, parts = spec.kubernetes.config, spec.kubernetes.bundled or Bundled()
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
            f"kubernetes.config.{key}": (list(map(str, listed(users.get(key) or default))), why)
            for key, (default, why) in keys.items()
        }

    def ports(self, node: Node) -> Sequence[int]:
        control_plane = (API_PORT, 2379, 2380, 2381, 2382, 10257, 10258, 10259) if node.is_control_plane else ()
        return (6444, 10248, 10249, 10250, 10256, *control_plane)

    def facts_script(self) -> str:
        return _API + _script("facts.sh") + self.etcd_facts_script()

    def read_api(self, sections: Mapping[str, str]) -> ApiView | None:
        return reading.api(sections)

    def api_complaint(self, sections: Mapping[str, str]) -> str | None:
        answer = sections.get("readyz", "it has no API server")
        return None if answer == "ok" else answer

    def packages(self, layout: Layout) -> Sequence[str]:
        return ("curl", "tar", "gzip", "iptables", *["nft"] * (layout.record.plugin == "routes"))

    def software(self, layout: Layout, node: Node, architecture: str) -> Sequence[Component]:
        return host.software(layout, node, architecture)

    def describe(self, release: Release) -> str:
        return f"k3s {release.kubernetes}"

    def way_to_api(self, control_planes: Mapping[str, str], node: Node) -> Component:
        """An agent balances between the servers by itself, once it has reached one."""
        return host.servers(control_planes, node)

    def components(self, layout: Layout, node: Node) -> Sequence[Component]:
        return [host.service(node)]

    def has_leftovers(self, facts: Facts) -> bool:
        return f"{host.DATA}/server" in facts.occupants

    def read_etcd(self, sections: Mapping[str, str]) -> tuple[EtcdMember, ...] | None:
        return reading.members(sections)

    def etcd_facts_script(self) -> str:
        return _ETCD + "etcd_facts\n"

    def remove_member(self, member: EtcdMember, successor: EtcdMember) -> str:
        return _ETCD + sh("remove_member", member.id, f"https://{with_port(member.address, 2379)}", successor.id)

    def snapshot_command(self) -> str:
        return _ETCD + "etcd_snapshot"

    def rescue(self, snapshot: str) -> str:
        return _SNAPSHOTS + sh("rescue", snapshot)

    def count_objects(self, snapshot: str) -> str:
        return _SNAPSHOTS + sh("count_objects", snapshot)

    def read_certificates(self, spec: ClusterSpec | None, sections: Mapping[str, str]) -> Sequence[Certificate]:
        return tuple(reading.certificates(sections))

    def renew_control_plane(self, name: str) -> Batch:
        return Batch(f"{_NODE}UNIT=k3s\nrenew_server")

    def renew_kubelet(self, layout: Layout, due: Sequence[Certificate]) -> Batch:
        """An agent gets new ones each time it starts."""
        return Batch(f"{_NODE}UNIT=k3s-agent\nrestart_or_fail")

    def membership(self, layout: Layout, node: Node) -> str:
        return f"{layout.record.release.kubernetes} {_agreement(layout)}-{config.settings_digest(layout, node)}"

    def rehearse(self, layout: Layout, node: Node) -> Batch:
        return Batch(f"{_NODE}{sh('rehearse', 'selinux' * (node.os.selinux == 'enforcing'))}")

    def found(self, layout: Layout, node: Node, *, snapshot: str | None = None) -> Batch:
        files = [*self._entry(layout, node, founds=True), *pki.files(layout.secrets, _TLS)]
        restore = [_SNAPSHOTS + sh("restore_etcd", snapshot)] if snapshot else []
        return self._batch(layout, node, f"mkdir -p -m 700 {host.DATA}/server", files, *restore, "enter")

    def join(self, layout: Layout, node: Node) -> Batch:
        before = sh("rehearse", "selinux" * (node.os.selinux == "enforcing"))
        return self._batch(layout, node, before, self._entry(layout, node, founds=False), "enter")

    def join_problems(self, layout: Layout, node: Node) -> Iterator[KubewrightError]:
        digests = (member.membership.partition(" ")[2] for member in layout.record.control_planes.values())
        others = {text.partition("-")[0] for text in digests if "-" in text}
        if node.is_control_plane and others - {_agreement(layout)}:
            yield RefusedError(
                f"{node.name} cannot join while settings change that all of k3s's servers must share.",
                cause="They are in kubernetes.bundled or kubernetes.config.",
                fix="Apply the new settings and the new control plane one after the other.",
            )

    def register(self, node: Node) -> Batch:
        return Batch(f"{_NODE}UNIT={host.unit_name(node)}\nrestart_or_fail")

    def reconfigure(self, layout: Layout, node: Node) -> Batch:
        before = sh("rehearse", "selinux" * (node.os.selinux == "enforcing")) + "\nkeep_settings"
        after = ["drop_policy_rules"] * (not config.bundled(layout.spec, layout.wiring).network_policy)
        files = config.files(layout, node, founds=False)
        return self._batch(layout, node, before, files, "try_settings", *after, "note_membership")

    def stage(self, layout: Layout, node: Node, architecture: str) -> Batch:
        return host.stage(layout, node, architecture)

    def upgrade(self, layout: Layout, node: Node, *, is_first: bool, then: Batch) -> Batch:
        commands = (sh("try_program", host.staged_program(layout)), then.script, "note_membership")
        return self._batch(layout, node, "keep_settings", config.files(layout, node, founds=False), *commands)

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
            # k3s has a second pod wait for a second node that takes it.
            pods = min(2, sum(set(x.taints) <= {CONTROL_PLANE_TAINT} for x in nodes_of(layout.spec))) or 1
            parts.append(Part("dns", "spread cluster DNS", Batch(sh("spread_dns", pods)), frozenset(), str(pods)))
        return parts

    def api_script(self, body: str) -> str:
        return f"{_API}\nwait_for_api\n{body}"

    def wait_for_node(self, layout: Layout, node: Node, *, upgraded: bool = False) -> str:
        return sh("wait_for_node", node.name, f"v{layout.record.release.kubernetes}" if upgraded else "")

    def wait_for_dns(self) -> str:
        return "wait_for_dns"

    def erase(self, *, for_good: bool) -> Batch:
        folders = (host.DATA, config.FOLDER, "/etc/rancher/node", "/run/k3s", "/run/kubewright-kubectl", ETCD_TOOLS)
        call = sh("clean_host", *folders) if for_good else "wipe_node"
        return Batch(f"{script('clean.sh')}{_script('clean.sh')}\n{call}")

    def _entry(self, layout: Layout, node: Node, *, founds: bool) -> list[File]:
        # With no secret to derive it from, k3s makes a random one.
        password = [pki.node_password(layout.secrets, node.name)] if layout.secrets["server-password"] else []
        return [*config.files(layout, node, founds=founds), *password]

    def _batch(self, layout: Layout, node: Node, before: str, files: list[File], *commands: str) -> Batch:
        variables = f"UNIT={host.unit_name(node)} MEMBERSHIP={sh(self.membership(layout, node))}"
        return Batch(f"{_NODE}{variables}\n{before}\n{batch(files, *commands).script}", tuple(files))
