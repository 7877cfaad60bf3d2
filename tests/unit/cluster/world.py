"""A model of machines and a cluster. It answers observations and follows plans' steps, in microseconds."""

import copy
import re
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from kubewright.addons.survey import Survey
from kubewright.backups.archive import Backup
from kubewright.cluster.acting import basic as actions
from kubewright.cluster.acting.departures import Drain, LeaveEtcd
from kubewright.cluster.acting.logins import ChangeLogin
from kubewright.cluster.acting.meshing import MakeKey, SetPeers
from kubewright.cluster.acting.notes import Note
from kubewright.cluster.intent import Intent
from kubewright.cluster.observation import Observation
from kubewright.cluster.planning.planner import make_plan
from kubewright.cluster.supplies import Supplies, versions_between
from kubewright.cluster.workspace import distribution_for
from kubewright.digests import digest
from kubewright.distros.base import ApiView, EtcdMember
from kubewright.distros.k3s.distribution import K3s
from kubewright.distros.kubeadm.distribution import Kubeadm
from kubewright.engine.steps import check_graph
from kubewright.hosts.batch import apply_components
from kubewright.hosts.facts import Facts, Link, System
from kubewright.hosts.session import UnreachableError
from kubewright.providers.base import Inventory, Resource
from kubewright.providers.local import actions as podman
from kubewright.providers.local.provider import LocalProvider
from kubewright.providers.static import StaticProvider
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import nodes_of, provider_of
from kubewright.store.records import StoreCopy
from kubewright.tools import upstream

CLUSTER_ID = "00c0ffee00c0ffee"
_SPECS = {}  # By their documents: a plan asks for its own ten times.
SECRETS = K3s().placeholder_secrets() | Kubeadm().placeholder_secrets() | {"join-token": "abcdef.0123456789abcdef"}
SECRETS |= {"autoscaler-token": "scaled.fedcba9876543210"}
PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
PART_OBJECTS = {
    "settings": {
        "configmap/kubeadm-config",
        "secret/bootstrap-token-abcdef",
        "clusterrolebinding/kubewright-cluster-admins",
    },
    "kube-proxy": {"daemonset/kube-proxy"},
    "flannel": {"daemonset/kube-flannel-ds"},
    "dns": {"deployment/coredns"},
    "autoscaler": {"secret/kubewright-autoscaler", "secret/bootstrap-token-scaled"},
}


def local(control=3, **workers):
    pools = {"control": {"role": "control-plane", "count": control}} | {
        name: {"count": n} for name, n in workers.items()
    }
    return {"version": 1, "name": "c", "providers": {"lab": {"type": "local"}}, "pools": pools}


def static(control=3, workers=2):
    def hosts(prefix, count, first):
        return {f"{prefix}{n}": {"address": f"192.0.2.{first + n}"} for n in range(1, count + 1)}

    pools = {
        "control": {"role": "control-plane", "hosts": hosts("cp", control, 10)},
        "work": {"hosts": hosts("w", workers, 20)},
    }
    return {"version": 1, "name": "c", "providers": {"rack": {"type": "static"}}, "pools": pools}


def k3s(control=3, workers=2, **kubernetes):
    return static(control, workers) | {"kubernetes": {"distribution": "k3s", **kubernetes}}


def rke2(control=3, workers=2, **kubernetes):
    return static(control, workers) | {"kubernetes": {"distribution": "rke2", **kubernetes}}


def blank_host(name, *addresses, **changes):
    links = tuple(
        Link(f"eth{n}", text, f"{text.rpartition('.')[0]}.0/24", is_default=n == 0) for n, text in enumerate(addresses)
    )
    facts = Facts(
        system=System("debian", (), "12", "Debian 12"),
        architecture="amd64",
        identity=name,
        memory_mib=4096,
        cpus=2,
        free_disk_mib=20_000,
        cgroup_version=2,
        clock_skew=0,
        traits=frozenset({"systemd", "iproute"}),
        links=links,
    )
    return replace(facts, **changes)


@dataclass
class World:
    document: dict
    record: object = None
    hosts: dict = field(default_factory=dict)
    resources: dict = field(default_factory=dict)
    unreachable: set = field(default_factory=set)  # They are down, but nobody can confirm it.
    expired: set = field(default_factory=set)  # Control planes whose certificates have.
    nodes: dict = field(default_factory=dict)
    objects: set = field(default_factory=set)
    members: dict = field(default_factory=dict)  # etcd's: the name by address.
    peers: dict = field(default_factory=dict)  # Each host's in the mesh.
    version: str = ""
    cluster_id: str = CLUSTER_ID
    public_key: str = PUBLIC_KEY
    bundle: object = None  # Its contents.
    served: dict = field(default_factory=dict)  # Each balancer node's files, by their names.
    history: list = field(default_factory=list)  # The id of each step that ran.

    @property
    def spec(self):
        if (text := repr(self.document)) not in _SPECS:
            _SPECS[text] = ClusterSpec.model_validate(copy.deepcopy(self.document))
        return _SPECS[text]

    @property
    def provider(self):
        return LocalProvider(1) if provider_of(self.spec).type == "local" else StaticProvider()

    def ran(self, kind):
        return [name.rpartition(":")[2] for name in self.history if name.startswith(f"{kind}:")]

    def is_on(self, name):
        machine = self.resources.get(("machine", name))
        return name in self.hosts and (machine is None or machine.running)

    def living(self):
        names = [name for name in self.members.values() if name not in self.expired]
        return [name for name in names if self.is_on(name) and name not in self.unreachable and self.hosts[name].joined]

    def has_quorum(self, without=None):
        return len(set(self.living()) - {without}) > len(self.members) / 2

    def observe(self):
        for node in nodes_of(self.spec):
            if node.address:
                self.hosts.setdefault(node.name, blank_host(node.name, node.address))
        # A host of the user's that was wiped still answers, also once the file no longer has it.
        for name, node in self.record.nodes.items() if self.record else ():
            if not self.record.is_made(name):
                self.hosts.setdefault(name, blank_host(name, node.address))
        known = {node.name for node in nodes_of(self.spec) if node.address} | set(
            self.record.machines if self.record else ()
        )
        living, works = self.living(), self.has_quorum()
        has_api = works or bool(self.nodes and self.record and self.record.is_guest)
        readiness = {"readyz": "ok" if works else "[-]etcd failed"}
        facts = {
            name: replace(host, sections=host.sections | (readiness if name in living else {}))
            for name, host in self.hosts.items()
            if name in known and self.is_on(name) and name not in self.unreachable
        }
        logins = {node.name: node.ssh for node in nodes_of(self.spec)}
        logins |= {name: node.ssh for name, node in (self.record.machines if self.record else {}).items()}
        dns = 2 * ("deployment/coredns" in self.objects)
        members = tuple(EtcdMember(name, name, address, name in living) for address, name in self.members.items())
        return Observation(
            record=self.record,
            inventory=Inventory(tuple(self.resources.values()), prepared=frozenset({"1.34.3"})),
            facts=facts,
            unseen={
                name: UnreachableError(f"{name} timed out.") for name in self.unreachable & known if self.is_on(name)
            },
            real_hosts={node.name: node.address for node in nodes_of(self.spec) if node.address},
            api=ApiView(copy.deepcopy(self.nodes), frozenset(self.objects), dns, self.version) if has_api else None,
            etcd=members if works else None,
            etcd_through=living[0] if works else None,
            logins={name: logins[name] for name in facts},
        )

    def release(self, version):
        release = upstream.wanted_release(self.spec.kubernetes, None)
        exact = version if version.count(".") == 2 else f"{version}.3"
        exact += {"k3s": "+k3s1", "rke2": "+rke2r1"}.get(release.distribution, "") * ("+" not in exact)
        release = release.model_copy(update={"kubernetes": exact})
        checksums = {item.path: "0" * 64 for name in ("amd64", "arm64") for item in upstream.downloads(release, name)}
        return self.provider.built_in_release(version) or release.model_copy(update={"checksums": checksums})

    def make_plan(self, *arguments):
        return make_plan(*arguments)

    def plan(self, allow=(), addons=None, **intent):
        spec, provider, seen = self.spec, self.provider, self.observe()
        wanted, current = spec.kubernetes.version, self.version or spec.kubernetes.version
        supplies = Supplies(
            file="kubewright.yaml",
            cluster_id=self.cluster_id,
            secrets=SECRETS,
            release=self.release(current),
            wanted=self.release(wanted),
            hops=tuple(x for x in map(self.release, versions_between(current, wanted)) if x.kubernetes != current),
            bundle=self.bundle,
            public_keys=dict.fromkeys(("", *spec.pools) if provider.makes_machines else (), self.public_key),
        )
        intent = Intent(allow=frozenset(allow), **intent)
        return self.make_plan(spec, seen, supplies, provider, distribution_for(spec), intent, addons or Survey())

    def apply(self, *, choose=lambda ready: ready[0], stop_after=None, failing=(), **intent):
        """Runs the steps in any order that their links allow. Returns the plan."""
        plan, ended = self.plan(**intent), {}
        check_graph(plan.steps)
        while len(ended) < len(plan.steps) and len(ended) != stop_after:
            step = choose([s for s in plan.steps if s.id not in ended and {*s.needs, *s.after} <= ended.keys()])
            ended[step.id] = step.id not in failing and all(ended[name] for name in step.needs)
            if ended[step.id]:
                had_quorum = self.has_quorum()
                self.follow(step)
                self.history.append(step.id)
                assert self.has_quorum() or not had_quorum or intent.keys() & {"restore", "from_survivor"}, (
                    f"{step.id} lost the quorum"
                )
        self.done = {name for name, is_done in ended.items() if is_done}
        return plan

    def follow(self, step):
        action, kind, name = step.action, step.id.partition(":")[0], step.node
        if through := getattr(action, "through", None):
            first = next(x for x in (through if isinstance(through, tuple) else [through]) if self.is_on(x.name))
            has_api = self.record.is_guest or (self.has_quorum() and first.name in self.living())
            assert has_api, f"{step.id} has no API to ask"
        match action:
            case actions.SaveRecord():
                self.record = action.record
            case Note():
                self.record = action.applied_to(self.record)
            case podman.CreateNetwork():
                self.resources["network", action.name] = Resource("network", action.name, CLUSTER_ID)
            case podman.CreateBalancer() | podman.Retarget():
                self.resources["balancer", action.name] = Resource(
                    "balancer", action.name, CLUSTER_ID, True, digest(action.config)
                )
            case podman.CreateMachine():
                assert name in self.record.nodes and name not in self.hosts
                self.resources["machine", name] = Resource("machine", name, CLUSTER_ID, node=name)
                self.hosts[name] = blank_host(name, *action.attachment.addresses)
            case podman.Start():
                self.resources[kind, action.name] = replace(self.resources[kind, action.name], running=True)
            case podman.Remove():
                self.delete(name)
            case Drain():
                self.nodes[name]["metadata"].setdefault("annotations", {})["kubewright-drained"] = "true"
            case LeaveEtcd():
                del self.members[action.address]
            case ChangeLogin():
                self.record = Note(nodes={name: {"ssh": action.new.ssh}}).applied_to(self.record)
            case SetPeers():
                keys = {other: node.mesh_key for other, node in self.record.nodes.items()}
                end = action.end.with_keys(keys)
                self.peers[name] = {peer.name: peer for peer in end.peers}
                self.on_host(kind, name, replace(action, batch=apply_components([end.component])))
            case MakeKey():
                self.on_host(kind, name, action)
                sections = {"mesh_key": f"key{len(self.history)}"} | self.hosts[name].sections
                self.hosts[name] = replace(self.hosts[name], sections=sections)
                self.record = Note(nodes={name: {"mesh_key": sections["mesh_key"]}}).applied_to(self.record)
            case actions.OnHost():
                self.on_host(kind, name, action)
            case actions.MarkNode():
                patch, node = action.marks.patch(self.nodes[name]) or {"metadata": {}}, self.nodes[name]
                for key in ("labels", "annotations"):
                    merged = node["metadata"].get(key, {}) | patch["metadata"].get(key, {})
                    node["metadata"][key] = {k: v for k, v in merged.items() if v is not None}
                node["spec"] |= patch.get("spec", {})
            case actions.OnCluster():
                self.objects |= PART_OBJECTS.get(step.id.removeprefix("part:"), set())
                self.version = self.version or self.record.release.kubernetes
                if kind == "unlist":
                    self.nodes.pop(name, None)
        if note := getattr(action, "note", None):
            self.record = note.applied_to(self.record)

    def on_host(self, kind, name, action):
        assert self.record and self.is_on(name) and name not in self.unreachable
        script, node = action.batch.script, self.record.machines[name]
        applied = {
            key: (sums, "working") for key, sums in re.findall(r"component_state (\S+)\)\" = '(\w+) working'", script)
        }
        host = replace(self.hosts[name], owner=action.owner, components=self.hosts[name].components | applied)
        if kind == "undo":
            host = replace(
                host, components={key: x for key, x in host.components.items() if f"applied/{key}" not in script}
            )
        if kind == "erase":
            for_good = script.splitlines()[-1].startswith(("clean_host", "clean_plain_host", "clean_rke2_host"))
            kept = {
                key: state
                for key, state in host.components.items()
                if key not in ("kubelet", "containerd", "k3s", "rke2")
            }
            host = replace(host, sections={}) if for_good else host
            host = replace(host, joined="", owner=None if for_good else host.owner, components={} if for_good else kept)
        if kind in ("upgrade", "reconfigure") and node.role == "control-plane" and len(self.members) > 2:
            assert self.has_quorum(without=name), f"restarting {name} loses the quorum"
        if kind == "upgrade":
            version = action.note.nodes[name]["membership"].split()[0]
            assert int(version.split(".")[1]) - int(host.joined.split(".")[1]) <= 1
            assert node.role == "control-plane" or all(self.hosts[x].joined.startswith(version) for x in self.living())
            self.version = version
        if kind in ("renew", "renew-kubelet"):
            lines = host.sections["certificates"].splitlines()
            kept = (line for line in lines if line.startswith("/var/lib/kubelet") == (kind == "renew"))
            host = replace(host, sections={"certificates": "\n".join(kept)})
            self.expired.discard(name)
        if kind in ("found", "join") and self.record.mesh:
            for other in (x for x in self.living() if x != name):
                assert self.are_peers(name, other), f"{name} joins, and has no tunnel to {other}"
        if kind == "found":
            is_alone = "restore_etcd /" in script or self.record.release.distribution != "kubeadm"
            founders = [name] if is_alone else self.record.control_planes
            self.members = {self.record.nodes[peer].node_addresses[0]: peer for peer in founders}
        if node.role == "balancer":
            self.on_balancer(kind, name, action)
        elif kind == "join" and not self.record.is_guest:
            assert self.has_quorum() and "configmap/kubeadm-config" in self.objects and name not in self.nodes
            if node.role == "control-plane":
                assert len(self.living()) == len(self.members), "etcd takes no member while it misses one"
                self.members[node.node_addresses[0]] = name
        if kind in ("found", "join", "register") and node.role != "balancer":
            assert host.components.keys() & {"kubelet", "k3s", "rke2"}
            ready = {"conditions": [{"type": "Ready", "status": "True"}]}
            self.nodes.setdefault(
                name, {"metadata": {"name": name, "resourceVersion": "1"}, "spec": {}, "status": ready}
            )
        self.hosts[name] = replace(host, joined=(action.note.nodes.get(name) or {}).get("membership", host.joined))

    def are_peers(self, one, other):
        known = (self.peers.get(own, {}).get(peer) for own, peer in ((one, other), (other, one)))
        return [x and x.key for x in known] == [self.hosts[x].sections["mesh_key"] for x in (other, one)]

    def on_balancer(self, kind, name, action):
        assert not {item.name for item in action.batch.components} & {"kernel", "kubelet", "k3s", "rke2", "api-proxy"}
        self.served[name] = {} if kind == "erase" else self.served.get(name, {})
        self.served[name] |= {file.path.rpartition("/")[2]: file.content for file in action.batch.files}

    def stop(self, name):
        self.resources["machine", name] = replace(self.resources["machine", name], running=False)

    def delete(self, name):
        self.resources.pop(("machine", name), None)
        self.hosts.pop(name, None)
        self.unreachable.discard(name)


def built(document):
    world = World(document)
    world.apply()
    return world


def backup_of(world):
    record = world.record
    copy = StoreCopy(cluster_id=record.id, kubernetes=record.release.kubernetes, secrets=SECRETS, record=record)
    return Backup("b", datetime(2026, 1, 1, tzinfo=UTC), copy, Path("snapshot"))


def ids(plan):
    return {step.id for step in plan.steps}
