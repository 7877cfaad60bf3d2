"""Plain machines at Azure."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from kubewright.hosts.cloud_init import first_boot
from kubewright.providers.azure import finding, firewall, lookups, machines
from kubewright.providers.azure.account import Account
from kubewright.providers.azure.frame import Frame
from kubewright.providers.azure.kinds import DISK_API, KINDS, MACHINE_API, group_name
from kubewright.providers.tofu_machines.cloud import Kind
from kubewright.providers.tofu_machines.sight import Machine, Offer, Sight, Volume
from kubewright.providers.tofu_machines.wishes import Wishes
from kubewright.spec.cloud_keys import Provider
from kubewright.spec.model import ClusterSpec
from kubewright.spec.secrets import SecretReader
from kubewright.tofu.config import Block


class Azure:
    title: ClassVar[str] = "Azure"
    tofu_provider: ClassVar[str] = "azurerm"
    kinds: ClassVar[Mapping[str, Kind]] = KINDS
    pinned: ClassVar[tuple[str, ...]] = ("subscription", "region", "resource_group")

    def __init__(self, settings: Provider, reader: SecretReader) -> None:
        self._settings = settings
        self._account = Account(settings, reader)

    async def variables(self) -> Mapping[str, str]:
        return await self._account.variables()

    def provider_settings(self) -> Mapping[str, Any]:
        return self._account.provider_settings()

    async def find(self, cluster: str, scope: str) -> Sight:
        return await finding.find(self._account, group_name(self._settings, cluster, scope), cluster, scope)

    async def look_up(self, spec: ClusterSpec) -> Offer:
        return await lookups.look_up(self._account, spec, self._settings)

    def imagined(self, spec: ClusterSpec) -> Offer:
        return lookups.imagined(spec, self._settings)

    def blocks(self, wishes: Wishes) -> Iterator[Block]:
        frame = Frame(wishes, self._settings)
        members = firewall.members(frame)
        firewalls = firewall.firewalls(frame)
        yield from filter(None, (frame.group, *frame.network, members, *firewalls.values()))
        for node in wishes.nodes.values():
            yield from machines.blocks_of(frame, node, firewalls.get(node.pool), members)

    def first_boot(self, wishes: Wishes) -> dict[str, str]:
        keys = wishes.holdings.public_keys
        return {f"cloud-init/{name}.yaml": first_boot(node, [keys[node.pool]]) for name, node in wishes.nodes.items()}

    async def start(self, machine: Machine) -> None:
        await self._account.change("POST", f"{machine.found.id}/start", MACHINE_API)

    async def hand_over(self, volume: Volume) -> None:
        assert volume.found
        await finding.unmark(self._account, volume.found, DISK_API)
