"""The VPC, and a subnet with a way out in each zone."""

from dataclasses import dataclass

from kubewright.providers.aws import names
from kubewright.providers.aws.placement import zones_for
from kubewright.providers.aws.wishes import Wishes
from kubewright.spec.aws_checks import network_of, own_range, subnet_number, subnet_range
from kubewright.spec.nodes import templates
from kubewright.tofu.config import Block, Expression, Part


@dataclass(frozen=True)
class Network:
    vpc: str
    subnets: dict[str, str]  # By zone.
    blocks: list[Block]

    @property
    def way_out(self) -> tuple[str, ...]:
        return tuple(x.address for x in self.blocks if x.type in ("aws_route", "aws_route_table_association"))


def network(wishes: Wishes) -> Network:
    region = wishes.holdings.region
    whole = own_range(wishes.settings)
    if whole is None:
        assert region.vpc
        return Network(region.vpc["VpcId"], region.subnets, [])
    part = Part("network", f"the network {whole}", (*wishes.path, "network"))
    has_ipv6 = wishes.stack != "ipv4"
    own = network_of(wishes.settings)
    if region.vpc:
        blocks, vpc, gateway = [], region.vpc["VpcId"], region.gateway
    else:
        arguments = {"cidr_block": whole, "assign_generated_ipv6_cidr_block": has_ipv6, "enable_dns_hostnames": True}
        blocks = [wishes.tagged("aws_vpc", "main", arguments | (own.extra or {}), part, own.name)]
        blocks.append(wishes.tagged("aws_internet_gateway", "main", {"vpc_id": blocks[0]["id"]}, part))
        vpc, gateway = blocks[0]["id"], blocks[1]["id"]
    blocks.append(table := wishes.tagged("aws_route_table", "main", {"vpc_id": vpc}, part))
    for family, (key, anywhere) in list(names.DESTINATIONS.items())[: 1 + has_ipv6]:
        blocks.append(
            Block("aws_route", family, {"route_table_id": table["id"], key: anywhere, "gateway_id": gateway}, part)
        )
    subnets: dict[str, str] = {}
    for zone in _zones(wishes):
        ipv6 = Expression(f"cidrsubnet(aws_vpc.main.ipv6_cidr_block, 8, {subnet_number(zone)})")
        settings = {
            "vpc_id": vpc,
            "availability_zone": zone,
            "cidr_block": subnet_range(own, whole, zone),
            "ipv6_cidr_block": ipv6 if has_ipv6 else None,
            "tags": {names.controllers_tag(wishes.record.name): "shared", "kubernetes.io/role/elb": "1"},
        }
        blocks.append(subnet := wishes.tagged("aws_subnet", zone, settings, part, (own.subnet_names or {}).get(zone)))
        blocks.append(
            Block("aws_route_table_association", zone, {"subnet_id": subnet["id"], "route_table_id": table["id"]}, part)
        )
        subnets[zone] = subnet["id"]
    return Network(vpc, subnets, blocks)


def _zones(wishes: Wishes) -> list[str]:
    """A subnet stays for good: it costs nothing, and a balancer cannot give one up."""
    made = (item.name for item in wishes.holdings.found.values() if item.type == "aws_subnet")
    wanted = (zone for node in templates(wishes.spec).values() for zone in zones_for(wishes.holdings.region, node))
    return sorted({*made, *wanted})
