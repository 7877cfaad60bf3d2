"""A cluster at AKS."""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar

from kubewright.providers.aks.access import credential_for
from kubewright.providers.aks.control_plane import cluster_block, login_outgrown
from kubewright.providers.aks.domain import domain_blocks
from kubewright.providers.aks.finding import Finder, Known
from kubewright.providers.aks.frame import Frame
from kubewright.providers.aks.kinds import ADDRESS, KINDS, SOLUTION, Paths
from kubewright.providers.aks.logs import logs_of
from kubewright.providers.aks.network import network_blocks, network_outgrown
from kubewright.providers.aks.pools import Pools
from kubewright.providers.aks.roles import ROLES, role_blocks
from kubewright.providers.aks.sight import sight_of
from kubewright.providers.aks.strays import sweep_of
from kubewright.providers.azure.account import Account
from kubewright.providers.managed import Credential, Design, Kind, Sight, Sweep, Wishes
from kubewright.spec.managed.aks_derived import brought_subnet
from kubewright.spec.managed.naming import Site
from kubewright.spec.model import ClusterSpec
from kubewright.spec.secrets import SecretReader
from kubewright.tofu.config import Config


class Aks:
    tofu_provider: ClassVar[str] = "azurerm"
    kinds: ClassVar[Mapping[str, Kind]] = KINDS
    group_label: ClassVar[str] = "kubernetes.azure.com/agentpool"

    def __init__(self, site: Site, reader: SecretReader) -> None:
        self._site = site
        self._account = Account(site.provider, reader)

    async def variables(self) -> Mapping[str, str]:
        return await self._account.variables()

    def provider_settings(self) -> Mapping[str, Any]:
        return self._account.provider_settings()

    async def observe(self, spec: ClusterSpec | None, known: Known) -> Sight:
        return await sight_of(Finder(self._account, await self._paths(), known), spec)

    def design(self, wishes: Wishes) -> Design:
        frame = Frame(wishes)
        network = network_blocks(frame)
        domain = domain_blocks(frame)
        logs = logs_of(frame)
        subnet = network[-1]["id"] if network else brought_subnet(wishes.spec)
        pools = Pools(frame, subnet)
        solution = tuple(x.address for x in logs.blocks if x.type == SOLUTION)
        cluster = cluster_block(frame, pools.first(), logs.of_containers, solution)
        roles = role_blocks(frame, subnet, next((block for block in domain if block.type == ADDRESS), None))
        blocks = (*filter(None, [frame.group]), *network, *domain, *logs.blocks, cluster, *pools.blocks(), *roles)
        return Design(
            config=Config.of(self.tofu_provider, self.provider_settings(), blocks),
            control_plane=cluster.address,
            groups=pools.groups(),
            after_pools=frozenset({ROLES.id}),  # Only then is a changed identity's principal known.
            outgrown=(*network_outgrown(frame), *login_outgrown(frame)) if frame.running else (),
        )

    async def sweep(self, sight: Sight, allow: Collection[str]) -> Sweep:
        return await sweep_of(Finder(self._account, await self._paths(), {}), sight)

    async def credential(self) -> Credential:
        return await credential_for(self._account, await self._paths())

    async def _paths(self) -> Paths:
        return Paths(self._site, await self._account.subscription())
