"""GKE, as the rest of kubewright sees it."""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar

from kubewright.errors import InputError, RefusedError
from kubewright.providers.gke import cluster, names, network, pools, strays
from kubewright.providers.gke.finding import Finder
from kubewright.providers.google.account import Account
from kubewright.providers.managed import Credential, Design, Group, Kind, Sight, Sweep, Wishes
from kubewright.spec.managed.gke_checks import gke_of
from kubewright.spec.managed.naming import Site
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import size_of
from kubewright.spec.secrets import SecretReader
from kubewright.tofu.config import Config


class Gke:
    tofu_provider: ClassVar[str] = "google"
    kinds: ClassVar[Mapping[str, Kind]] = names.KINDS
    group_label: ClassVar[str] = "cloud.google.com/gke-nodepool"

    def __init__(self, site: Site, reader: SecretReader) -> None:
        self._site = site
        self._account = Account(site.provider, reader)

    async def variables(self) -> Mapping[str, str]:
        return await self._account.variables()

    def provider_settings(self) -> Mapping[str, Any]:
        return self._account.provider_settings()

    async def observe(self, spec: ClusterSpec | None, known: Mapping[str, Mapping[str, Any]]) -> Sight:
        used = {address.partition(".")[0] for address in known}
        if spec:
            account = gke_of(spec).service_account
            used |= {"google_dns_managed_zone"} if spec.domain else set()
            used |= {"google_service_account"} if account is None or (account and not account.existing) else set()
            await self._require_brought(spec)
        return await Finder(self._account, self._site, used).sight()

    async def _require_brought(self, spec: ClusterSpec) -> None:
        """One that kubewright made would be deleted as no longer needed."""
        provider = self._site.provider
        account = gke_of(spec).service_account
        emails = {
            account and account.existing,
            *(pool.gke and pool.gke.service_account for pool in spec.pools.values()),
        }
        own = f"@{provider.project}.iam.gserviceaccount.com"  # Another project's may be closed to these credentials.
        brought = [("iam", f"serviceAccounts/{x}") for x in emails if isinstance(x, str) and x.endswith(own)]
        if provider.network and provider.network.existing:
            brought.append(("compute", str(provider.network.existing).split("/", 2)[2]))
        for api, path in brought:
            if (item := await self._account.get(api, path)) is None:
                raise InputError(f"The project {provider.project} has no {path}.", fix="Correct its name in the file.")
            if names.id_in(item, spec.name):
                raise RefusedError(
                    f"{path} is what kubewright made for {spec.name}.", fix="Do not name it in the file."
                )

    def design(self, wishes: Wishes) -> Design:
        account = list(cluster.service_account(wishes))
        main = cluster.cluster(wishes, account)
        nodes = {name: pools.node_pool(wishes, name, main) for name in sorted(wishes.spec.pools)}
        blocks = [*network.network(wishes), *network.domain(wishes), *account, main, *nodes.values()]
        lonely = (
            f"All {size} nodes of {name} are in one zone. A multiple of 2 or 3 would spread a new pool."
            for name, pool in wishes.spec.pools.items()
            if (size := size_of(pool)) > 1 and len(pools.zones_of(wishes, name)) == 1
            if not (pool.location or gke_of(wishes.spec).zone)
        )
        return Design(
            config=Config.of(self.tofu_provider, self.provider_settings(), blocks),
            control_plane=main.address,
            groups={name: Group(name=x.name, pool=name, address=x.address, version="") for name, x in nodes.items()},
            warnings=tuple(lonely),
        )

    async def sweep(self, sight: Sight, allow: Collection[str]) -> Sweep:
        return await strays.sweep(self._account, self._site, sight, allow)

    async def credential(self) -> Credential:
        token, expires = await self._account.token()
        return Credential(token=token, expires=expires)
