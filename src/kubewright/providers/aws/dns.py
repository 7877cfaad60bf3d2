"""Route 53 for a cluster that is wholly at AWS. `providers.dns` keeps all other records."""

from collections.abc import Iterator

from kubewright.providers.aws import names
from kubewright.providers.aws.account import Json
from kubewright.providers.aws.wishes import Wishes, machine_part
from kubewright.spec.aws_checks import has_public_ipv4
from kubewright.spec.dns_keys import Record, keys_by_name
from kubewright.spec.nodes import Node
from kubewright.tofu.config import Block, Expression, Part


def records(wishes: Wishes) -> Iterator[Block]:
    """A pool's name has a record for each node, which comes and goes with it."""
    for domain, zone in (wishes.spec.dns or {}).items():
        for name, key in keys_by_name(domain, zone).items():
            own = Part(f"record:{name}", f"the record {name}", ("dns", domain, "records", key))
            for node, kind, answer in _answers(wishes, zone.records[key]):
                arguments = {
                    "zone_id": wishes.holdings.region.hosted_zones[domain],
                    "name": name,
                    "type": kind,
                    "set_identifier": names.record_mark(
                        wishes.settings.region, wishes.record.name, wishes.record.id, node.name if node else None
                    ),
                    "weighted_routing_policy": {"weight": 1},
                }
                block = names.block_name(name, kind, node and node.name)
                yield Block("aws_route53_record", block, arguments | answer, machine_part(node) if node else own)


def _answers(wishes: Wishes, record: Record) -> Iterator[tuple[Node | None, str, Json]]:
    if record.balancer:
        if brought := wishes.holdings.region.balancers.get(record.balancer):
            name = brought["DNSName"]
            zone = brought["CanonicalHostedZoneId"]
            has_ipv6 = brought.get("IpAddressType") == "dualstack"
        else:
            name, zone = (
                Expression(f"aws_lb.{names.block_name(record.balancer)}.{key}") for key in ("dns_name", "zone_id")
            )
            has_ipv6 = wishes.stack != "ipv4"
        alias = {"name": name, "zone_id": zone, "evaluate_target_health": False}
        yield from ((None, kind, {"alias": alias}) for kind in ("A", "AAAA")[: 1 + has_ipv6])
    for node in wishes.nodes.values():
        if node.pool != record.pool or (record.node and node.path[-1] != record.node):
            continue
        instance = f"aws_instance.{names.block_name(node.name)}"
        slot = wishes.record.nodes[node.name].site.get("slot")
        is_public = has_public_ipv4(wishes.spec, wishes.settings, node.server)
        ipv4 = f"aws_eip.{slot}.public_ip" if slot else f"{instance}.{'public' if is_public else 'private'}_ip"
        addresses = {"A": ipv4} if wishes.stack != "ipv6" else {}
        addresses |= {"AAAA": f"{instance}.ipv6_addresses[0]"} if wishes.stack != "ipv4" else {}
        yield from ((node, kind, {"ttl": record.ttl, "records": [Expression(x)]}) for kind, x in addresses.items())
