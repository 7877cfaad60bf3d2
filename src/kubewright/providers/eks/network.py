"""The VPC, its subnets and their ways out. A subnet's name tells all of it, so that none is ever replaced."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from kubewright.providers.aws import names
from kubewright.providers.aws.account import Json
from kubewright.providers.eks.draft import Draft
from kubewright.providers.managed import NETWORK
from kubewright.spec.aws_checks import network_of, own_range
from kubewright.spec.managed.eks_network import is_public, own_subnet, second_ranges, shared_subnet
from kubewright.spec.model import Pool
from kubewright.tofu.config import Block, Part

RANGES = "aws_vpc_ipv4_cidr_block_association"
_ANYWHERE = dict([names.DESTINATIONS["ipv4"]])
_WAYS_OUT = ("aws_route", "aws_route_table_association")


def second_range_name(text: str) -> str:
    """A range takes no tags, so its VPC has a tag of this name."""
    return names.block_name("kubewright-range", text)


@dataclass
class Network:
    """It gains a subnet, and all that this needs, when one is asked for."""

    draft: Draft
    zones: list[str]  # The control plane's.
    blocks: dict[str, Block] = field(default_factory=dict)

    def __post_init__(self) -> None:
        region = self.draft.offer.region
        settings = network_of(self.draft.provider)
        self._whole = own_range(self.draft.provider) or ""
        self._second_ranges = second_ranges(self.draft.spec, self.draft.provider) if self._whole else []
        self.part = Part(NETWORK, "the network", (*self.draft.wishes.provider_path, "network"))
        if region.vpc:
            self.vpc, self._gateway = region.vpc["VpcId"], region.gateway
        else:
            arguments = {"cidr_block": self._whole, "enable_dns_hostnames": True} | (settings.extra or {})
            tags = {second_range_name(text): text for text in self._second_ranges}
            tags |= {"Name": settings.name} if settings.name else {}
            self.vpc = self._add("aws_vpc", "main", arguments | {"tags": tags})["id"]
            self._gateway = self._add("aws_internet_gateway", "main", {"vpc_id": self.vpc})["id"]
        # A usual subnet stays for good: it costs nothing, and a balancer cannot give one up.
        for item in self.draft.found.values() if self._whole else ():
            tier, _, zone = item.name.partition("-")
            if item.type == "aws_subnet" and tier in ("public", "private"):
                self.usual(zone, is_public=tier == "public")

    @property
    def ways_out(self) -> tuple[str, ...]:
        return tuple(sorted(address for address, block in self.blocks.items() if block.type in _WAYS_OUT))

    def usual(self, zone: str, *, is_public: bool = True) -> str:
        if not self._whole:
            return self.draft.offer.region.subnets[zone]
        tier, role = ("public", "elb") if is_public else ("private", "internal-elb")
        tags = {names.controllers_tag(self.draft.wishes.site.name): "shared", f"kubernetes.io/role/{role}": "1"}
        text = shared_subnet(self.draft.eks, self._whole, zone, is_public=is_public)
        return self._subnet(f"{tier}-{zone}", zone, text, tags, is_public=is_public)

    def of_pool(self, pool: Pool) -> Iterator[str]:
        if pool.eks and pool.eks.subnets:
            yield from pool.eks.subnets
            return
        for zone in pool.location or self.zones:
            if self._whole and not is_public(pool):
                self._route(f"private-{zone}", {"nat_gateway_id": self._nat(zone)})
            if (text := own_subnet(pool, zone)) is None:
                yield self.usual(zone, is_public=is_public(pool))
                continue
            after: tuple[str, ...] = ()
            if pool.subnet in self._second_ranges:
                arguments = {"vpc_id": self.vpc, "cidr_block": pool.subnet}
                link = Block(RANGES, second_range_name(pool.subnet), arguments, self.part)
                after = (self._keep(link).address,)
            name = f"nodes-{'public' if is_public(pool) else 'private'}-{names.block_name(zone, text)}"
            yield self._subnet(name, zone, text, {}, is_public=is_public(pool), after=after)

    def _subnet(
        self, name: str, zone: str, text: str, tags: dict[str, str], *, is_public: bool, after: tuple[str, ...] = ()
    ) -> str:
        place = {"vpc_id": self.vpc, "availability_zone": zone, "cidr_block": text}
        subnet = self._add("aws_subnet", name, place | {"map_public_ip_on_launch": is_public, "tags": tags}, after)
        table = self._route("main", {"gateway_id": self._gateway}) if is_public else self._table(f"private-{zone}")
        link = {"subnet_id": subnet["id"], "route_table_id": table}
        self._keep(Block("aws_route_table_association", subnet.name, link, self.part))
        return subnet["id"]

    def _table(self, name: str) -> str:
        return self._add("aws_route_table", name, {"vpc_id": self.vpc})["id"]

    def _route(self, name: str, target: dict[str, str | None]) -> str:
        arguments = {"route_table_id": (table := self._table(name)), **_ANYWHERE, **target}
        self._keep(Block("aws_route", names.route_name(name, "ipv4"), arguments, self.part))
        return table

    def _nat(self, zone: str) -> str:
        zone = self.zones[0] if self.draft.eks.nat == "single" else zone
        address = self._add("aws_eip", f"nat-{zone}", {"domain": "vpc"})
        arguments = {"allocation_id": address["id"], "subnet_id": self.usual(zone)}
        return self._add("aws_nat_gateway", zone, arguments, ("aws_route.ipv4",))["id"]

    def _add(self, kind: str, name: str, arguments: Json, after: tuple[str, ...] = ()) -> Block:
        return self._keep(self.draft.tagged(kind, name, arguments, self.part, after=after))

    def _keep(self, block: Block) -> Block:
        return self.blocks.setdefault(block.address, block)
