"""One manifest's parts by their names, and which of them the clusters use."""

from dataclasses import dataclass, field

from kubewright.importers.claudie.accounts import Account, accounts_in
from kubewright.importers.claudie.names import by_name
from kubewright.importers.claudie.table import OTHER_CLOUD
from kubewright.importers.settings import Settings
from kubewright.importers.source import Source
from kubewright.importers.tables import Fate, not_needed, not_supported

_UNUSED = not_needed("No cluster uses it, so Claudie makes nothing of it either.")
# Each is a site of its own, since a private network cannot span them. All other locations are in eu-central.
_HETZNER_ZONES = {"ash": "us-east", "hil": "us-west", "sin": "ap-southeast"}


@dataclass(eq=False)
class Blueprint:
    """A pool as the manifest defines it. Each cluster and balancer that lists it gets machines of its own."""

    name: str
    settings: Settings
    is_static: bool
    account: Account | None = None
    roles: set[str] = field(default_factory=set)  # That it has been given so far.

    @property
    def cloud(self) -> str | None:
        return self.account.type if self.account else None

    @property
    def region(self) -> str:
        """Azure's may be written as the portal shows it."""
        return self.settings.section("providerSpec").text("region", "").lower().replace(" ", "")

    @property
    def site(self) -> str:
        return _HETZNER_ZONES.get(self.region, "eu-central") if self.cloud == "hetzner" else self.region


class Manifest:
    def __init__(self, root: Settings, source: Source) -> None:
        pools = root.section("nodePools")
        balancers = root.section("loadBalancers")
        self.is_inline = isinstance(root.peek("providers"), dict) or root.has("name")
        self.accounts = accounts_in(root, source)
        self.clusters = by_name(root.section("kubernetes").sections("clusters"))
        self.balancers = by_name(balancers.sections("clusters"))
        self.roles = by_name(balancers.sections("roles"))
        static = pools.sections("static")
        dynamic = pools.sections("dynamic")
        self.pools = {name: Blueprint(name, x, x in static) for name, x in by_name([*dynamic, *static]).items()}
        self._used: set[Settings] = set()
        self._reasons: dict[Settings, Fate] = {}

    def pools_in(self, owner: Settings, key: str) -> list[Blueprint]:
        """Those of a list that can be built."""
        names = list(dict.fromkeys(owner.texts(key, [])))
        if missing := [name for name in names if name not in self.pools]:
            owner.unsupported(key, f"The manifest has no pool {', '.join(missing)}. Correct it and import again.")
        found = [self.pools[name] for name in names if name in self.pools]
        for pool in (pool for pool in found if not pool.is_static):
            pool.account = self.accounts.get(pool.settings.section("providerSpec").text("name", ""))
        obstacles = {pool: _obstacle(pool) for pool in found}
        self._reasons |= {pool.settings: fate for pool, fate in obstacles.items() if fate}
        self._reasons |= {pool.account.settings: OTHER_CLOUD for pool in found if pool.account and not pool.cloud}
        return [pool for pool, fate in obstacles.items() if not fate]

    def balancers_of(self, cluster: str) -> dict[str, Settings]:
        return {name: x for name, x in self.balancers.items() if x.text("targetedK8s") == cluster}

    def use(self, settings: Settings) -> None:
        self._used.add(settings)

    def leave_out(self, settings: Settings, why: Fate) -> None:
        """It counts only if no other cluster uses it."""
        self._reasons.setdefault(settings, why)

    def report_the_unused(self) -> None:
        astray = not_supported("Its targetedK8s is none of the clusters that are imported.")
        others = (*self.roles.values(), *(x.settings for x in self.pools.values()))
        usual = dict.fromkeys((*others, *(x.settings for x in self.accounts.values())), _UNUSED)
        for settings, fate in (usual | dict.fromkeys(self.balancers.values(), astray) | self._reasons).items():
            if settings not in self._used:
                settings.as_a_whole(fate)


def _obstacle(pool: Blueprint) -> Fate | None:
    if pool.is_static:
        has_hosts = any(node.text("endpoint") for node in pool.settings.sections("nodes"))
        return None if has_hosts else not_supported("It has no node with an endpoint. Add one and import again.")
    if pool.account and not pool.cloud:
        return OTHER_CLOUD
    if pool.cloud in (None, "cloudflare"):
        return not_supported("Its providerSpec names no provider of machines. Correct it and import again.")
    if not (pool.region and pool.settings.text("serverType")):
        return not_supported("It needs a region and a serverType. Add them and import again.")
    return None
