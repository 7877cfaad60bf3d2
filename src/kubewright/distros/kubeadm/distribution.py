"""The files and scripts that make a kubeadm cluster."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from kubewright.distros import flannel, proxy, texts
from kubewright.distros.base import ApiView, Certificate, Credentials, EtcdMember, Layout, Part
from kubewright.distros.kubeadm import certificates, config, etcd, pki
from kubewright.distros.texts import etcd_health, fingerprint, yaml
from kubewright.errors import KubewrightError
from kubewright.hosts import api_address, containerd, system
from kubewright.hosts.api_address import PROXY_PORT
from kubewright.hosts.batch import STATE, Batch, Component, File, batch, sh, unit
from kubewright.hosts.facts import Facts
from kubewright.hosts.session import script
from kubewright.hosts.system import staging_folder
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import Node
from kubewright.spec.passthrough import overlay
from kubewright.spec.values import API_PORT, with_port
from kubewright.tools.upstream import Release

_CONFIG = f"{STATE}/kubeadm.yaml"
_KUBELET = (
    "EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env",
    "ExecStart=/usr/local/bin/kubelet --config=/var/lib/kubelet/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf"
    " --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf $KUBELET_KUBEADM_ARGS",
    "Restart=always",
    "RestartSec=1",
)


def _script(name: str) -> str:
    return script(name, __package__)


_API = _script("api.sh") + texts.waiting("kubelet")
_ETCD = _script("etcd.sh") + etcd_health()
_SNAPSHOTS = _script("snapshots.sh") + texts.scratch_etcd()
_LIBRARY = _API + _ETCD + _script("node.sh") + _script("changes.sh")


def _certificates(*words: str) -> str:
    return f"{_script('certificates.sh')}{sh(*words)}\n"


class Kubeadm:
    founds_together = True
    renewal_restarts_etcd = False
    runs_on_microos = False
    api_probe = f"curl -fsk --noproxy '*' -o /dev/null https://127.0.0.1:{API_PORT}/readyz"
    bootstrap_group = "system:bootstrappers:kubeadm:default-node-token"
    worker_unit = "kubelet"
    worker_kubectl: tuple[str, ...] = ("kubectl", "--kubeconfig", "/etc/kubernetes/kubelet.conf")

    def new_secrets(self) -> dict[str, str]:
        return pki.generate()

    def placeholder_secrets(self) -> dict[str, str]:
        return {name: f"<secret {name}>" for name in pki.NAMES}

    def worker_secrets(self, secrets: Mapping[str, str], token: str) -> dict[str, str]:
        return {"ca.crt": secrets["ca.crt"], "join-token": token}

    def admin(self, secrets: Mapping[str, str]) -> Credentials:
        return pki.admin(secrets)

    def fixed_settings(self, spec: ClusterSpec) -> dict[str, tuple[Any, str]]:
        settings = spec.kubernetes.config.get("ClusterConfiguration", {})
        domain = settings.get("networking", {}).get("dnsDomain", "cluster.local")
        own = settings.get("etcd", {}).get("local", {})
        names = [*own.get("serverCertSANs", ()), *own.get("peerCertSANs", ())]
        left_out = [name for name in ("dns", "proxy") if settings.get(name, {}).get("disabled")]
        return {
            "the DNS domain": (domain, "Every pod and service account token has it."),
            "etcd's certificate names": (names, "This release does not issue its certificates again."),
            "what kubeadm leaves out": (left_out, "This release does not remove kube-proxy or cluster DNS."),
        }

    def ports(self, node: Node) -> Sequence[int]:
        control_plane = (API_PORT, 2379, 2380, 2381, 10257, 10259) if node.is_control_plane else ()
        return (PROXY_PORT, 10248, 10249, 10250, 10256, *control_plane)

    def facts_script(self) -> str:
        return _API + _script("facts.sh") + self.etcd_facts_script() + _certificates("certificate_facts")

    def read_api(self, sections: Mapping[str, str]) -> ApiView | None:
        names = {name.replace(".apps/", "/") for name in sections.get("names", "").split()}
        if "whole" not in names:
            return None
        items = json.loads(sections["objects"])["items"]
        by_name = {f"{item['kind'].lower()}/{item['metadata']['name']}": item for item in items}
        nodes = {item["metadata"]["name"]: item for item in items if item["kind"] == "Node"}
        dns_replicas = by_name.get("deployment/coredns", {}).get("status", {}).get("availableReplicas", 0)
        return ApiView(nodes, frozenset(by_name.keys() | names), dns_replicas, sections["version"].removeprefix("v"))

    def read_etcd(self, sections: Mapping[str, str]) -> tuple[EtcdMember, ...] | None:
        return etcd.members(sections)

    def etcd_facts_script(self) -> str:
        return _ETCD + "etcd_facts\n"

    def remove_member(self, member: EtcdMember, successor: EtcdMember) -> str:
        leader = f"https://{with_port(member.address, 2379)}"
        return _ETCD + sh("remove_member", member.id, leader, successor.id)

    def snapshot_command(self) -> str:
        return _ETCD + "etcd_snapshot"

    def rescue(self, snapshot: str) -> str:
        return _SNAPSHOTS + sh("rescue", snapshot)

    def count_objects(self, snapshot: str) -> str:
        return _SNAPSHOTS + sh("count_objects", snapshot)

    def read_certificates(self, spec: ClusterSpec | None, sections: Mapping[str, str]) -> Sequence[Certificate]:
        settings = spec.kubernetes.config.get("ClusterConfiguration", {}) if spec else {}
        return tuple(certificates.read(sections, str(settings.get("certificateValidityPeriod", ""))))

    def renew_control_plane(self, name: str) -> Batch:
        return Batch(_certificates("renew_certificates", name))

    def renew_kubelet(self, layout: Layout, due: Sequence[Certificate]) -> Batch:
        serving, client = (any(x.holder == f"kubelet-{kind}" for x in due) for kind in ("serving", "client"))
        login = File("/etc/kubernetes/bootstrap-kubelet.conf", yaml(certificates.bootstrap(layout)), 0o600)
        return batch([login] * client, _certificates("renew_kubelet", "yes" * serving, "yes" * client))

    def api_complaint(self, sections: Mapping[str, str]) -> str | None:
        answer = sections.get("readyz", "it has no API server")
        return None if answer == "ok" else answer

    def packages(self, layout: Layout) -> Sequence[str]:
        return ("curl", "tar", "gzip", "haproxy", "iptables", "nft")

    def software(self, layout: Layout, node: Node, architecture: str) -> Sequence[Component]:
        release, mirror = layout.record.release, layout.mirror
        return [system.runtime(release, architecture, mirror), system.kubernetes(release, architecture, mirror)]

    def describe(self, release: Release) -> str:
        return f"Kubernetes {release.kubernetes} and containerd {release.containerd}"

    def way_to_api(self, control_planes: Mapping[str, str], node: Node) -> Component:
        return api_address.proxy(control_planes)

    def has_leftovers(self, facts: Facts) -> bool:
        return "/etc/kubernetes/admin.conf" in facts.occupants

    def components(self, layout: Layout, node: Node) -> Sequence[Component]:
        version = layout.record.release.containerd
        systemd = config.kubelet(layout, node)["cgroupDriver"] == "systemd"
        ours = containerd.config(version, config.pause_image(layout), systemd_cgroups=systemd)
        registries, secrets = layout.spec.kubernetes.registries, layout.registry_secrets
        logins = containerd.logins(version, registries, secrets)
        ours = overlay(ours, logins, config.for_machines(layout.traits).get("containerd", {}))
        users = overlay({}, *(layer.get("containerd", {}) for layer in (layout.spec.kubernetes.config, node.config)))
        condition = "ConditionPathExists=/var/lib/kubelet/config.yaml"
        kubelet = unit("kubelet", "Kubernetes node agent", *_KUBELET, after="containerd.service", more=condition)
        start = "mkdir -p /etc/kubernetes/manifests\nstart_unit kubelet"
        return [
            containerd.registries(registries, secrets),
            containerd.service(version, ours, users, proxy.for_services(layout), *proxy.unit_lines(layout)),
            Component("kubelet", (kubelet,), start, "systemctl -q is-active kubelet", disrupts=True),
        ]

    def membership(self, layout: Layout, node: Node) -> str:
        settings = [config.kubelet(layout, node), config.kubelet_flags(layout, node)]
        if node.is_control_plane:
            settings.append(config.lasting(layout) | {"dns": "", "proxy": ""})
        return f"{layout.record.release.kubernetes} {fingerprint(settings)}"

    def rehearse(self, layout: Layout, node: Node) -> Batch:
        return self._batch(layout, node, [], "rehearse")

    def found(self, layout: Layout, node: Node, *, snapshot: str | None = None) -> Batch:
        founders = [node.name] if snapshot else layout.record.control_planes
        members = yaml(config.init(layout, node), config.cluster_with_members(layout, founders))
        files = [File(f"{STATE}/kubeadm-etcd.yaml", members, 0o600), *self._keys(layout)]
        restore = _SNAPSHOTS + sh("restore_etcd", snapshot, node.name, config.peer_url(layout, node.name))
        return self._batch(layout, node, files, *[restore] * bool(snapshot), "found")

    def join(self, layout: Layout, node: Node) -> Batch:
        files = [
            File(f"{STATE}/join.yaml", yaml(config.join(layout, node)), 0o600),
            File(config.DISCOVERY, yaml(config.discovery(layout))),
            *(self._keys(layout) if node.is_control_plane else ()),
        ]
        # A worker's script may have to fit into cloud-init data.
        library = _LIBRARY if node.is_control_plane else _script("node.sh")
        return self._batch(layout, node, files, sh("join", node.role), library=library)

    def join_problems(self, layout: Layout, node: Node) -> Iterable[KubewrightError]:
        return ()

    def register(self, node: Node) -> Batch:
        return Batch("start_unit kubelet")

    def reconfigure(self, layout: Layout, node: Node) -> Batch:
        return self._batch(layout, node, [], sh("reconfigure", node.role))

    def stage(self, layout: Layout, node: Node, architecture: str) -> Batch:
        programs = system.stage(layout.record.release, architecture, layout.mirror)
        pulls = node.is_control_plane and not layout.spec.kubernetes.install.bundle
        return Batch(f"{programs.script}\n{self._fetch_images(layout).script if pulls else ''}")

    def _fetch_images(self, layout: Layout) -> Batch:
        file = File(f"{staging_folder(layout.record.release.kubernetes)}/images.yaml", yaml(config.cluster(layout)))
        kubeadm = f"{staging_folder(layout.record.release.kubernetes)}/kubeadm"
        return batch([file], sh(kubeadm, "config", "images", "pull", "--config", file.path))

    def upgrade(self, layout: Layout, node: Node, *, is_first: bool, then: Batch) -> Batch:
        version = layout.record.release.kubernetes
        folder = staging_folder(version)
        ignored = config.join(layout, node)["nodeRegistration"].get("ignorePreflightErrors", ())
        flags = [f"--ignore-preflight-errors={name}" for name in ignored]
        kind, arguments = ("apply", [f"v{version}", "--yes"]) if is_first else ("node", [])
        commands = [f"PATH={sh(folder)}:$PATH"]
        skipped = "control-plane,addon"
        if node.is_control_plane:
            # The checks of `apply` repeat the planner's, and wait for a job that only upstream's pause image can run.
            commands.append(sh("upgrade_control_plane", "node", "phase", "preflight", *flags))
            skipped += ",preflight"
        commands.append(sh("upgrade_node", folder, kind, *arguments, *flags, f"--skip-phases={skipped}"))
        finish = sh("finish_upgrade", node.role, folder, node.name)
        return self._batch(layout, node, [], *commands, then.script, finish)

    def parts(self, layout: Layout, node: Node) -> Sequence[Part]:
        settings = config.cluster(layout)
        record = layout.record
        documents = self._documents(layout, node)

        def part(name: str, title: str, objects: set[str], own: object, phases: list[str], *files: File) -> Part:
            # A file each, because parts run side by side.
            file = File(f"{STATE}/part-{name}.yaml", documents, 0o600)
            commands = [sh("kube", "apply", "-f", manifest.path) for manifest in files]
            commands += [f"kubeadm init phase {phase} --config {file.path}" for phase in phases]
            if name == "kube-proxy" and record.published.get(name, fingerprint(own)) != fingerprint(own):
                commands.append("restart_daemon_set kube-proxy")
            steps = batch([*files, *[file] * bool(phases)], *commands, sh("rm", "-f", file.path))
            return Part(name, title, steps, frozenset(objects), fingerprint(own))

        token = f"secret/bootstrap-token-{layout.secrets['join-token'].partition('.')[0]}"
        shared = [config.lasting(layout), config.kubelet(layout)]
        phases = ["upload-config all", "bootstrap-token --skip-token-print"]
        parts = [
            part("settings", "publish the cluster's settings", {"configmap/kubeadm-config", token}, shared, phases)
        ]
        if not settings.get("proxy", {}).get("disabled"):
            own = [config.kube_proxy(layout), settings.get("imageRepository")]
            parts.append(part("kube-proxy", "install kube-proxy", {"daemonset/kube-proxy"}, own, ["addon kube-proxy"]))
        if layout.wiring.has_built_in_flannel:
            manifest = File(f"{STATE}/flannel.yaml", yaml(*flannel.objects(layout.spec.network.pods)))
            objects = {f"daemonset/{flannel.DAEMON_SET}"}
            parts.append(part("flannel", f"install flannel {flannel.RELEASE}", objects, "", [], manifest))
        if not (dns := settings.get("dns", {})).get("disabled"):
            corefile = config.old_corefile(layout)
            files = [File(f"{STATE}/corefile.yaml", yaml(corefile))] if corefile else []
            parts.append(
                part(
                    "dns",
                    "install cluster DNS",
                    {"deployment/coredns"},
                    [dns, settings.get("imageRepository")],
                    ["addon coredns"],
                    *files,
                )
            )
        return parts

    def api_script(self, body: str) -> str:
        # The API is nearly always ready, and kubectl is slow to start.
        return f"{_API}\ntimeout 4 {self.api_probe} 2>/dev/null || wait_for_api\n{body}"

    def wait_for_node(self, layout: Layout, node: Node, *, upgraded: bool = False) -> str:
        apps = ["kube-proxy"] * (not config.cluster(layout).get("proxy", {}).get("disabled"))
        version = f"v{layout.record.release.kubernetes}" if upgraded else ""
        return sh("wait_for_node", node.name, version, *apps, *["flannel"] * layout.wiring.has_built_in_flannel)

    def wait_for_dns(self) -> str:
        return "wait_for_dns"

    def erase(self, *, for_good: bool) -> Batch:
        folders = ("/etc/kubernetes", "/var/lib/etcd", "/run/kubewright-kubectl")
        runtime = ("/var/lib/containerd", "/run/containerd", "/etc/containerd/certs.d")
        call = sh("clean_host", *folders, *runtime) if for_good else sh("wipe_node", *folders)
        return Batch(f"{script('clean.sh')}{_script('clean.sh')}\n{call}")

    def _documents(self, layout: Layout, node: Node) -> str:
        return yaml(
            config.init(layout, node), config.cluster(layout), config.kubelet(layout), config.kube_proxy(layout)
        )

    def _keys(self, layout: Layout) -> list[File]:
        modes = {name: 0o600 if name.endswith(".key") else 0o644 for name in pki.FILES}
        files = [File(f"/etc/kubernetes/pki/{name}", layout.secrets[name], mode) for name, mode in modes.items()]
        return [*files, File(f"{config.ENCRYPTION}/config.yaml", yaml(config.encryption(layout)), 0o600)]

    def _batch(self, layout: Layout, node: Node, files: list[File], *commands: str, library: str = _LIBRARY) -> Batch:
        # The cluster has one kubelet configuration. A pool's own reaches its nodes as a patch.
        patch = json.dumps(node.config.get("KubeletConfiguration", {}), indent=2) + "\n"
        files = [File(f"{config.PATCHES}/kubeletconfiguration+merge.json", patch), *files]
        if node.is_control_plane:
            files.insert(0, File(_CONFIG, self._documents(layout, node), 0o600))
            files.append(File(f"{config.PATCHES}/corednsdeployment+strategic.yaml", yaml(config.dns_patch())))
        variables = {
            "MEMBERSHIP": self.membership(layout, node),
            "ETCD_SETTINGS": fingerprint(config.cluster(layout).get("etcd")),
            "KUBELET_FLAGS": f"KUBELET_KUBEADM_ARGS={json.dumps(' '.join(config.kubelet_flags(layout, node)))}\n",
        }
        return batch(files, library, *(f"{name}={sh(value)}" for name, value in variables.items()), *commands)
