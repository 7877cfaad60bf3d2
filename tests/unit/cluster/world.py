"""A model of machines and a cluster. It answers observations and follows plans' steps, in microseconds."""

import copy
import re
from dataclasses import dataclass, field, replace

from kubewright.cluster import actions
from kubewright.cluster.observation import Observation
from kubewright.cluster.planner import make_plan
from kubewright.cluster.supplies import Supplies
from kubewright.distros.base import ApiView
from kubewright.distros.kubeadm.distribution import Kubeadm
from kubewright.hosts.facts import Facts, Link, System
from kubewright.hosts.session import UnreachableError
from kubewright.providers.base import Inventory, Resource
from kubewright.providers.local import actions as podman
from kubewright.providers.local.provider import LocalProvider
from kubewright.providers.static import StaticProvider
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import nodes_of, provider_of
from kubewright.tools import upstream

CLUSTER_ID = "00c0ffee00c0ffee"
SECRETS = Kubeadm().placeholder_secrets() | {"join-token": "abcdef.0123456789abcdef"}
PART_OBJECTS = {
    "settings": {"configmap/kubeadm-config", "secret/bootstrap-token-abcdef"},
    "kube-proxy": {"daemonset/kube-proxy"},
    "flannel": {"daemonset/kube-flannel-ds"},
    "dns": {"deployment/coredns"},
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
    unreachable: set = field(default_factory=set)
    nodes: dict = field(default_factory=dict)
    objects: set = field(default_factory=set)
    foundings: list = field(default_factory=list)

    @property
    def spec(self):
        return ClusterSpec.model_validate(copy.deepcopy(self.document))

    @property
    def provider(self):
        return LocalProvider(1) if provider_of(self.spec).type == "local" else StaticProvider()

    def is_up(self, name):
        machine = self.resources.get(("machine", name))
        return name in self.hosts and (machine is None or machine.running)

    def observe(self):
        for node in nodes_of(self.spec):
            if node.address:
                self.hosts.setdefault(node.name, blank_host(node.name, node.address))
        members = list(self.record.control_planes) if self.record else []
        living = [name for name in members if self.is_up(name) and self.hosts[name].joined]
        has_quorum = len(living) > len(members) / 2
        answer = {"readyz": "ok" if has_quorum else "[-]etcd failed"}
        facts = {
            name: replace(host, sections=answer if name in living else {})
            for name, host in self.hosts.items()
            if self.is_up(name) and name not in self.unreachable
        }
        api = ApiView(copy.deepcopy(self.nodes), frozenset(self.objects), 2 * ("deployment/coredns" in self.objects))
        return Observation(
            record=self.record,
            inventory=Inventory(tuple(self.resources.values()), prepared=frozenset({"1.34.3"})),
            facts=facts,
            unseen={name: UnreachableError(f"{name} timed out.") for name in self.unreachable if self.is_up(name)},
            real_hosts={node.name: node.address for node in nodes_of(self.spec) if node.address},
            api=api if has_quorum and facts.keys() & living else None,
        )

    def plan(self):
        spec, provider, seen = self.spec, self.provider, self.observe()
        release = upstream.wanted_release(spec.kubernetes, self.record and self.record.release)
        if release.kubernetes.count(".") == 1:
            release = release.model_copy(update={"kubernetes": f"{release.kubernetes}.3"})
        checksums = {item.path: "0" * 64 for name in ("amd64", "arm64") for item in upstream.downloads(release, name)}
        supplies = Supplies(
            file="kubewright.yaml",
            cluster_id=CLUSTER_ID,
            secrets=SECRETS,
            release=provider.built_in_release(release.kubernetes)
            or release.model_copy(update={"checksums": checksums}),
            public_keys={node.name: "ssh-ed25519 AAAA" for node in nodes_of(spec) if provider.makes_machines},
        )
        return make_plan(spec, seen, supplies, provider, Kubeadm())

    def apply(self, *, choose=lambda ready: ready[0], stop_after=None, failing=()):
        """Runs the steps in any order that their links allow. Returns the plan."""
        plan, ended = self.plan(), {}
        while len(ended) < len(plan.steps) and len(ended) != stop_after:
            step = choose([s for s in plan.steps if s.id not in ended and {*s.needs, *s.after} <= ended.keys()])
            ended[step.id] = step.id not in failing and all(ended[name] for name in step.needs)
            if ended[step.id]:
                self.follow(step)
        self.done = {name for name, is_done in ended.items() if is_done}
        return plan

    def follow(self, step):
        action, kind, name = step.action, step.id.partition(":")[0], step.node
        match action:
            case actions.SaveRecord():
                self.record = action.record
            case podman.CreateNetwork():
                self.resources["network", action.name] = Resource("network", action.name, CLUSTER_ID)
            case podman.CreateBalancer():
                self.resources["balancer", action.name] = Resource(
                    "balancer", action.name, CLUSTER_ID, True, podman.digest(action.config)
                )
            case podman.CreateMachine():
                assert self.record and name not in self.hosts
                self.resources["machine", name] = Resource("machine", name, CLUSTER_ID)
                self.hosts[name] = blank_host(name, *action.attachment.addresses)
            case podman.Start():
                self.resources[kind, action.name] = replace(self.resources[kind, action.name], running=True)
            case actions.OnHost():
                self.on_host(kind, name, action)
            case actions.MarkNode():
                patch, node = action.marks.patch(self.nodes[name]) or {"metadata": {}}, self.nodes[name]
                for key in ("labels", "annotations"):
                    merged = node["metadata"].get(key, {}) | patch["metadata"].get(key, {})
                    node["metadata"][key] = {k: v for k, v in merged.items() if v is not None}
                node["spec"] = patch.get("spec", node["spec"])
            case actions.OnCluster():
                assert self.observe().api, f"{step.id} ran with no API"
                self.objects |= PART_OBJECTS.get(step.id.removeprefix("part:"), set())
                self.record = self.record.model_copy(
                    update={"established": self.record.established or action.establishes}
                )
                if kind == "clear":
                    del self.nodes[name]

    def on_host(self, kind, name, action):
        assert self.record and self.is_up(name) and name not in self.unreachable
        applied = re.findall(r"component_state (\S+)\)\" = '(\w+) working'", action.batch.script)
        host = self.hosts[name]
        host = replace(
            host, owner=action.owner, components=host.components | {key: (d, "working") for key, d in applied}
        )
        if kind in ("found", "join"):
            assert "kubelet" in host.components
            assert kind == "found" or "configmap/kubeadm-config" in self.objects
            self.foundings += [name] * (kind == "found")
            host = replace(host, joined=action.batch.script.split()[-1] if action.joins else host.joined)
            ready = {"conditions": [{"type": "Ready", "status": "True"}]}
            self.nodes.setdefault(
                name, {"metadata": {"name": name, "resourceVersion": "1"}, "spec": {}, "status": ready}
            )
            nodes = self.record.nodes | {name: self.record.nodes[name].model_copy(update={"joined": True})}
            self.record = self.record.model_copy(update={"nodes": nodes})
        self.hosts[name] = host

    def stop(self, name):
        self.resources["machine", name] = replace(self.resources["machine", name], running=False)

    def delete(self, name):
        self.resources.pop(("machine", name), None)
        del self.hosts[name]


def built(document):
    world = World(document)
    world.apply()
    return world


def ids(plan):
    return {step.id for step in plan.steps}
