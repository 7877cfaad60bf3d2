"""The providers and pools of one cluster, as they are gathered."""

from collections import Counter
from dataclasses import dataclass, field
from ipaddress import ip_network

from kubewright.importers.claudie import autoscaling
from kubewright.importers.claudie.accounts import Account
from kubewright.importers.claudie.hosts import hosts
from kubewright.importers.claudie.machines import machines
from kubewright.importers.claudie.manifest import Blueprint, Manifest
from kubewright.importers.claudie.marks import marks
from kubewright.importers.claudie.names import Variables
from kubewright.importers.naming import free_name
from kubewright.importers.settings import Settings
from kubewright.importers.source import Document
from kubewright.spec.hetzner_checks import MOST_ATTACHMENTS
from kubewright.spec.machine_ranges import USUAL_RANGE

_STATIC = "own"
_RANGE_BESIDE_THE_USUAL = "172.20.0.0/16"


@dataclass
class Fleet:
    manifest: Manifest
    variables: Variables
    autoscales: bool
    _pools: dict[str, tuple[Blueprint, Document]] = field(default_factory=dict)
    _keeping_dns: list[Account] = field(default_factory=list)

    def add(self, pool: Blueprint, role: str) -> str:
        """Its key."""
        key = free_name(pool.name, self._pools, "pool", longest=20)
        pool.roles.add(role)
        self.manifest.use(pool.settings)
        if pool.is_static:
            own = hosts(pool, key, self.variables)
        else:
            own = autoscaling.size(pool, role, may_autoscale=self.autoscales)
            own |= machines(pool, role, self.variables.source, autoscales="autoscale" in own)
        self._pools[key] = (
            pool,
            {"role": role, "provider": None} | own | ({} if role == "balancer" else marks(pool, role)),
        )
        return key

    def keep_dns_at(self, account: Account) -> None:
        self._keeping_dns.append(account)

    def nodes(self) -> dict[str, tuple[Blueprint, str]]:
        """By key, with its role: each pool that runs Kubernetes."""
        return {key: (pool, own["role"]) for key, (pool, own) in self._pools.items() if own["role"] != "balancer"}

    def make_control_planes_odd(self, listed: Settings) -> None:
        planes = {key: x for key, x in self._pools.items() if x[1]["role"] == "control-plane" and _size(x[1])}
        if (count := sum(_size(own) for _, own in planes.values())) % 2 or not count:
            return
        key = min(reversed(planes), key=lambda key: planes[key][0].is_static)
        pool, own = planes[key]
        if not pool.is_static:
            own["count"] += 1
            change = f"{key} has one more"
        elif len(own["hosts"]) == 1:
            own["role"], change = "worker", f"{key} is a worker. Add a host if you can"
        else:
            name, host = own["hosts"].popitem()
            self._pools[free_name(f"{key}-worker", self._pools, "pool")] = (
                pool,
                own | {"role": "worker", "hosts": {name: host}},
            )
            change = f"{name} is a worker. Add a host if you can"
        listed.unsupported(
            "control", f"etcd needs an odd number of control planes, and these are {count}. So {change}."
        )

    def pools(self) -> Document:
        keys = self._provider_keys()
        return {key: own | {"provider": keys[pool.account, pool.site]} for key, (pool, own) in self._pools.items()}

    def provider_of(self, account: Account) -> str:
        return next(key for (own, _), key in self._provider_keys().items() if own == account)

    def providers(self, nodes_range: str | None) -> Document:
        found: Document = {}
        for (account, site), key in self._provider_keys().items():
            if account is None:
                found[key] = {"type": "static"}
                continue
            self.manifest.use(account.settings)
            found[key] = {"type": account.type, "region": None if account.type == "hetzner" else site or None}
            found[key] |= account.provider(self.variables)
            found[key]["network"] = self._network(account, site, nodes_range) if site else None
        return found

    def _network(self, account: Account, site: str, nodes_range: str | None) -> Document | bool | None:
        if self.autoscales:
            return {"range": nodes_range}
        count = sum(_size(own) for pool, own in self._pools.values() if (pool.account, pool.site) == (account, site))
        if account.type == "hetzner" and count > MOST_ATTACHMENTS:
            return False
        is_taken = nodes_range and ip_network(nodes_range).overlaps(ip_network(USUAL_RANGE))
        return {"range": _RANGE_BESIDE_THE_USUAL} if is_taken else None

    def _provider_keys(self) -> dict[tuple[Account | None, str], str]:
        sites = list(dict.fromkeys((pool.account, pool.site) for pool, _ in self._pools.values()))
        regions = Counter(account for account, _ in sites)
        keys: dict[tuple[Account | None, str], str] = {}
        for account, site in dict.fromkeys([*sites, *((x, "") for x in self._keeping_dns if x not in regions)]):
            wish = f"{account.name}-{site * (regions[account] > 1)}" if account else _STATIC
            keys[account, site] = free_name(wish, keys.values(), "cloud")
        return keys


def report_idle_settings(pool: Blueprint) -> None:
    """It takes all the roles that the pool has in the manifest's clusters."""
    if "worker" not in pool.roles and not pool.is_static:
        pool.settings.idle("Only workers get this disk, in Claudie too.", "storageDiskSize")
    if pool.roles == {"balancer"}:
        pool.settings.idle("A balancer's machines are no nodes, in Claudie too.", "labels", "annotations", "taints")


def _size(pool: Document) -> int:
    return len(pool.get("hosts", ())) or pool.get("count", 0)
