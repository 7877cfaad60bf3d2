"""Route 53: records that lead to a balancer or to nodes, and those that answer an authority's challenge."""

import contextlib
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from kubewright.providers.aws import names
from kubewright.providers.aws.account import Account, Json
from kubewright.providers.aws.wishes import Wishes, machine_part
from kubewright.spec.aws_checks import has_public_ipv4
from kubewright.spec.dns_keys import Record, full_name
from kubewright.spec.nodes import Node
from kubewright.tofu.config import Block, Expression, Part


def records(wishes: Wishes) -> Iterator[Block]:
    """A pool's name has a record for each node, which comes and goes with it."""
    for domain, zone in (wishes.spec.dns or {}).items():
        for key, record in zone.records.items():
            name = full_name(key, domain)
            own = Part(f"record:{name}", f"the record {name}", ("dns", domain, "records", key))
            for node, kind, answer in _answers(wishes, record):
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
            name, zone, has_ipv6 = (
                brought["DNSName"],
                brought["CanonicalHostedZoneId"],
                brought.get("IpAddressType") == "dualstack",
            )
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
        instance, slot = f"aws_instance.{names.block_name(node.name)}", wishes.record.nodes[node.name].site.get("slot")
        is_public = has_public_ipv4(wishes.spec, wishes.settings, node.server)
        ipv4 = f"aws_eip.{slot}.public_ip" if slot else f"{instance}.{'public' if is_public else 'private'}_ip"
        addresses = {"A": ipv4} if wishes.stack != "ipv6" else {}
        addresses |= {"AAAA": f"{instance}.ipv6_addresses[0]"} if wishes.stack != "ipv4" else {}
        yield from ((node, kind, {"ttl": record.ttl, "records": [Expression(x)]}) for kind, x in addresses.items())


@dataclass(frozen=True)
class Challenges:
    account: Account = field(repr=False)
    zone: str

    @contextlib.asynccontextmanager
    async def published(self, texts: Mapping[str, Sequence[str]]) -> AsyncIterator[None]:
        if not texts:
            yield
            return
        # Someone else's challenge may be under way at the same name.
        records = await self.account.all(
            "route53", "list_resource_record_sets", "ResourceRecordSets", HostedZoneId=self.zone
        )
        theirs = {names.record_name(x): x for x in records if x["Type"] == "TXT" and names.record_name(x) in texts}
        ours = {}
        for name, values in texts.items():
            answers = [*theirs.get(name, {}).get("ResourceRecords", ()), *({"Value": f'"{x}"'} for x in values)]
            ours[name] = {
                "Name": name,
                "Type": "TXT",
                "TTL": 10,
                "ResourceRecords": list({x["Value"]: x for x in answers}.values()),
            }
        change = await self._change([("UPSERT", item) for item in ours.values()])
        try:
            await self.account.wait("route53", "resource_record_sets_changed", Id=change["ChangeInfo"]["Id"])
            yield
        finally:
            await self._change(
                [("UPSERT", theirs[name]) if name in theirs else ("DELETE", x) for name, x in ours.items()]
            )

    async def _change(self, changes: Sequence[tuple[str, Json]]) -> Json:
        batch = {"Changes": [{"Action": action, "ResourceRecordSet": item} for action, item in changes]}
        return await self.account.call(
            "route53", "change_resource_record_sets", HostedZoneId=self.zone, ChangeBatch=batch
        )
