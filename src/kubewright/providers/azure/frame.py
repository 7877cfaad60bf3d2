"""What all of a provider's machines share: the resource group, the region and the network."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from kubewright.errors import RefusedError
from kubewright.providers.azure import kinds
from kubewright.providers.azure.account import properties
from kubewright.providers.azure.finding import setup_of
from kubewright.providers.azure.kinds import GROUP, INTERFACE, MAIN, SUBNET, SUBNET_NAME, VNET
from kubewright.providers.tofu_machines.wishes import Wishes
from kubewright.spec import azure_machines as azure
from kubewright.spec.cloud_keys import Provider
from kubewright.spec.machine_ranges import node_range
from kubewright.tofu.config import Block, Part
from kubewright.tofu.state import Found


@dataclass(frozen=True)
class Frame:
    wishes: Wishes
    settings: Provider  # With what the record has pinned.

    @cached_property
    def found(self) -> dict[str, Found]:
        return {item.address: item for item in self.wishes.holdings.sight.found}

    @property
    def group_name(self) -> str:
        return kinds.group_name(self.settings, self.wishes.record.name, self.wishes.record.scope)

    @cached_property
    def group(self) -> Block | None:
        """`render` cannot ask, and takes a group that the file names for the user's."""
        holdings = self.wishes.holdings
        if holdings.sight.has_users_container if holdings.offer.access else self.wishes.settings.resource_group:
            return None
        arguments = {"name": self.group_name, "location": self.settings.region, "tags": self.wishes.labels()}
        return Block(GROUP, MAIN, arguments, Part("group", "the resource group", self.wishes.path), keeps=("location",))

    @property
    def in_group(self) -> dict[str, str]:
        return {"resource_group_name": self.group["name"] if self.group else self.group_name}

    def placed(self, name: str, tags: dict[str, str]) -> dict[str, Any]:
        """The arguments that say where one is, and whose."""
        return {"name": kinds.fitting(name), "location": self.settings.region, **self.in_group, "tags": tags}

    @cached_property
    def network(self) -> list[Block]:
        """The subnet is last. There are none in a subnet of the user's."""
        self._refuse_a_move()
        if azure.subnet_of(self.settings):
            return []
        part = Part("network", "the network", (*self.wishes.path, "network"))
        ranges = [node_range(self.settings)]
        placed = self.placed(self.wishes.record.prefix, self.wishes.labels())
        whole = Block(VNET, MAIN, placed | {"address_space": ranges}, part)
        arguments = {"name": SUBNET_NAME, "virtual_network_name": whole["name"], "address_prefixes": ranges}
        # The user may add to it, as for a NAT gateway or a database.
        return [whole, Block(SUBNET, MAIN, arguments | self.in_group, part, keeps=("service_endpoints", "delegation"))]

    @property
    def subnet(self) -> str | None:
        return self.network[-1]["id"] if self.network else azure.subnet_of(self.settings)

    def _refuse_a_move(self) -> None:
        """OpenTofu would not notice one, or would fail halfway."""
        own = self.found.get(f"{VNET}.{MAIN}")
        wanted = azure.subnet_of(self.settings)
        if own and not wanted:
            is_same = node_range(self.settings) in properties(own.item)["addressSpace"]["addressPrefixes"]
        else:
            used = {setup_of(x.item)["subnet"]["id"].lower() for x in self.found.values() if x.type == INTERFACE}
            is_same = not own and used <= {(wanted or "").lower()}
        if not is_same:
            fix = f"Put providers.{self.wishes.path[1]}.network back. To move, give the pools another provider."
            raise RefusedError("The machines have their addresses from another network than the file's.", fix=fix)
