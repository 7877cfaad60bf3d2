"""A cluster's shape on `local` machines, as small as it can be. Only what is listed here carries over."""

import itertools
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from kubewright.digests import digest
from kubewright.errors import InputError
from kubewright.providers.local.parts import KUBERNETES
from kubewright.spec.addons import surroundings_of
from kubewright.spec.balancer_pools import api_pools_of, pools_of
from kubewright.spec.base import Secret, Section
from kubewright.spec.cloud_keys import BalancerPort
from kubewright.spec.credentials import LOGINS, OTHER_LOGINS, secrets_in
from kubewright.spec.model import ClusterSpec, Pool
from kubewright.spec.nodes import largest_size_of, size_of
from kubewright.spec.problems import KeyPath, dotted
from kubewright.spec.validation import validate
from kubewright.spec.workload_keys import Workload

MOST_WORKERS = 8
_SUFFIX, _LONGEST_NAME, _LONGEST_NODE_NAME = "-rehearsal", 32, 63
_OF_A_POOL = ("role", "schedulable", "labels", "annotations", "taints")
_OF_A_BALANCER = ("algorithm", "health_check")
_OF_A_PORT = ("port", "target_port", "protocol", "proxy_protocol", "sticky")
_OF_A_REGISTRY = ("mirrors", "username", "password", "authority")
# Its other settings may lead to the real world: a DNS zone, a repository to follow, an issuer's account.
_OF_AN_ADDON = ("version", "repository", "timeout")
_ADDON_ROLES = ("ingress", "platform", "policy")
_NEEDS_A_LOGIN = "it takes a secret of the cloud or the store"


def miniature(spec: ClusterSpec, taken_names: Collection[str]) -> tuple[ClusterSpec, dict[str, str]]:
    """Also what it leaves out or changes, by key, with a remark where the key alone does not tell."""
    name = _shortened(
        spec.name,
        _LONGEST_NAME - len(_SUFFIX),
        taken={x.removesuffix(_SUFFIX) for x in taken_names if x.endswith(_SUFFIX)},
    )
    maker = _Maker(spec, name + _SUFFIX)
    small, faults = validate(maker.document())
    if faults:
        cause = "\n".join(f"{dotted(fault.path)}: {fault.message}" for fault in faults)
        raise InputError(f"{spec.name} cannot be rehearsed on local machines.", cause=cause, fix=faults[0].fix)
    return small, dict(sorted(maker.left_out.items()))


def _shortened(name: str, room: int, taken: Collection[str] = ()) -> str:
    if len(name) <= room and name not in taken:
        return name
    return f"{name[: room - 7].rstrip('-')}-{digest(name)[:6]}"


def _written(section: Section) -> dict[str, Any]:
    return {key: value for key, value in section if key in section.model_fields_set and value is not None}


@dataclass
class _Maker:
    spec: ClusterSpec
    name: str
    left_out: dict[str, str] = field(default_factory=dict)

    def document(self) -> dict[str, Any]:
        handled = ["version", "name", "kubernetes", "providers", "pools", "addons", "workloads"]
        handled += ["balancers"] * bool(pools_of(self.spec)) + ["api"] * bool(api_pools_of(self.spec))
        self._carried(self.spec, (), (), handled)
        for name, provider in self.spec.providers.items():
            if _written(provider) != {"type": "local"}:
                self._note(("providers", name))
        document: dict[str, Any] = {"version": 1, "name": self.name, "providers": {"local": {"type": "local"}}}
        document |= {"kubernetes": self._kubernetes(), "pools": self._pools()}
        document |= self._balancers(document["pools"])
        workloads = dict(self._workloads())
        addons = dict(self._addons(document, {name for workload in workloads.values() for name in workload.needs}))
        for name, workload in workloads.items():
            needs = tuple(x for x in workload.needs if x in workloads or x in addons)
            if needs != workload.needs:
                self._note(
                    ("workloads", name, "needs"), f"without {', '.join(x for x in workload.needs if x not in needs)}"
                )
            workloads[name] = workload.model_copy(update={"needs": needs})
        return document | {"addons": addons or None, "workloads": workloads or None}

    def _note(self, path: KeyPath, remark: str = "") -> None:
        self.left_out[dotted(path)] = remark

    def _carried(
        self, section: Section, path: KeyPath, keys: Collection[str], handled: Collection[str] = ()
    ) -> dict[str, Any]:
        written = _written(section)
        for key in written.keys() - {*keys, *handled}:
            self._note((*path, key))
        return {key: value for key, value in written.items() if key in keys}

    def _takes_login(self, part: object) -> bool:
        usual = (Secret(env=name) for names in (*LOGINS.values(), OTHER_LOGINS) for name in names)
        logins = {*usual, *secrets_in([self.spec.providers, self.spec.store, self.spec.backups])}
        return not logins.isdisjoint(secrets_in(part))

    def _kubernetes(self) -> dict[str, Any]:
        real, path = self.spec.kubernetes, ("kubernetes",)
        settings = self._carried(real, path, ("drain_timeout",), handled=("distribution", "version", "registries"))
        if real.distribution != "kubeadm":
            self._note((*path, "distribution"), f"kubeadm, not {real.distribution}")
        wanted = re.match(r"1\.(\d+)(\.\d+)?", real.version)
        assert wanted
        nearest = min(KUBERNETES, key=lambda minor: abs(int(minor.removeprefix("1.")) - int(wanted[1])))
        if wanted[0] not in (nearest, KUBERNETES[nearest]):
            self._note((*path, "version"), f"{KUBERNETES[nearest]}, not {wanted[0]}")
        registries = {}
        for name, registry in real.registries.items():
            if self._takes_login(registry):
                self._note((*path, "registries", name), _NEEDS_A_LOGIN)
            elif any((kept := self._carried(registry, (*path, "registries", name), _OF_A_REGISTRY)).values()):
                registries[name] = kept
        return settings | {"version": nearest, "registries": registries}

    def _pools(self) -> dict[str, Any]:
        """One node for each, but one control plane in all."""
        pools = {}
        places = {"control-plane": 1, "worker": MOST_WORKERS, "balancer": len(self.spec.pools)}
        # Where not all get a node, one with no taints has to, for cluster DNS.
        for name, pool in sorted(self.spec.pools.items(), key=lambda item: (bool(item[1].taints), item[0])):
            if not places.get(pool.role) and largest_size_of(pool):
                self._note(("pools", name), f"there is room for 1 control plane and {MOST_WORKERS} workers")
                continue
            if (short := self._pool_name(name)) != name:
                self._note(("pools", name), f"it is named {short}")
            pools[short] = self._pool(name, pool)
            places[pool.role] -= pools[short]["count"]
        if places["control-plane"]:  # The real one is a cloud's, or someone else's.
            names = itertools.chain(["control"], (f"control{number}" for number in itertools.count(2)))
            pools[next(name for name in names if name not in pools)] = {"role": "control-plane"}
        return pools

    def _pool_name(self, name: str) -> str:
        return _shortened(name, _LONGEST_NODE_NAME - len(f"{self.name}--10"))

    def _balancers(self, pools: dict[str, Any]) -> dict[str, Any]:
        """Those on a pool. Clients come from this machine here, so `allow` stays behind."""
        balancers = {}
        for key, balancer in (self.spec.balancers or {}).items() if pools_of(self.spec) else ():
            path = ("balancers", key)
            if not balancer.pool:
                self._note(path)
                continue
            ports = {name: self._port((*path, "ports", name), x, pools) for name, x in balancer.ports.items()}
            settings = self._carried(balancer, path, _OF_A_BALANCER, handled=("pool", "ports"))
            names = list(map(self._pool_name, balancer.pool))
            balancers[key] = settings | {"pool": names if names[1:] else names[0], "ports": ports}
        api = {"api": self._carried(self.spec.api, ("api",), ("balancer",))} if api_pools_of(self.spec) else {}
        return api | {"balancers": balancers} if balancers else {}

    def _port(self, path: KeyPath, port: BalancerPort, pools: dict[str, Any]) -> dict[str, Any]:
        named = [self._pool_name(name) for name in port.pools or ()]
        if (kept := [name for name in named if name in pools]) != named:
            self._note((*path, "pools"), ", ".join(kept) or "the workers")
        return self._carried(port, path, _OF_A_PORT, handled=("pools",)) | {"pools": kept or None}

    def _pool(self, name: str, pool: Pool) -> dict[str, Any]:
        path = ("pools", name)
        count = min(largest_size_of(pool), 1)
        settings = self._carried(pool, path, _OF_A_POOL, handled=("count", "provider")) | {"count": count}
        if pool.count is not None and pool.count != count:
            self._note((*path, "count"), f"1, not {size_of(pool)}")
        if pool.autoscale:
            self._note((*path, "autoscale"), f"always {count}")
        for key, members in (("hosts", pool.hosts), ("nodes", pool.nodes)):
            if members:
                first = members[min(members)]
                self._note((*path, key), f"1, like {min(members)}")
                settings["labels"] = pool.labels | first.labels
                settings["annotations"] = pool.annotations | first.annotations
                settings["taints"] = _written(first).get("taints", pool.taints)
        return settings

    def _workloads(self) -> Iterator[tuple[str, Workload]]:
        for name, workload in (self.spec.workloads or {}).items():
            if self._takes_login(workload):
                self._note(("workloads", name), _NEEDS_A_LOGIN)
                continue
            if workload.after:
                self._note(("workloads", name, "after"), "it would run here, with your credentials")
            yield name, workload.model_copy(update={"after": None})

    def _addons(self, document: dict[str, Any], needed: Collection[str]) -> Iterator[tuple[str, dict[str, Any]]]:
        named = {name for name, addon in self.spec.addons or () if addon}
        for name, addon in surroundings_of(self.spec).addons.items():
            bare = {key: value for key, value in _written(addon).items() if key in _OF_AN_ADDON}
            if name not in needed:
                if name in named:
                    self._note(("addons", name), "no workload needs it")
            elif addon.role not in _ADDON_ROLES or validate(document | {"addons": {name: dict(bare)}})[1]:
                self._note(("addons", name), "it does not suit local machines")
            else:
                yield name, self._carried(addon, ("addons", name), _OF_AN_ADDON)
