"""Route 53. A record takes no tags, but a weighted one has an identifier, which carries the mark."""

import re
from collections.abc import Sequence

from kubewright.providers.aws import names, region
from kubewright.providers.aws.account import Account
from kubewright.providers.dns.base import Change, Json, Mark, RecordSet, value_of
from kubewright.spec.cloud_keys import Provider
from kubewright.spec.secrets import SecretReader


class Route53:
    def __init__(self, domain: str, settings: Provider, reader: SecretReader) -> None:
        # Route 53 is one service for all regions. One that is named only tells the partition, such as China's.
        settings = settings.model_copy(update={"region": settings.region or "us-east-1"})
        self._domain = domain
        self._settings = settings
        self._account = Account(settings, reader)
        self._changes: list[str] = []

    async def zones(self) -> list[str]:
        if self._settings.account:
            await region.of_caller(self._account, {self._settings.account})
        zones = await self._account.all("route53", "list_hosted_zones", "HostedZones")
        return [x["Id"].rpartition("/")[2] for x in zones if x["Name"].removesuffix(".") == self._domain]

    async def records(self, zone: str) -> list[RecordSet]:
        items = await self._account.all("route53", "list_resource_record_sets", "ResourceRecordSets", HostedZoneId=zone)
        return list(map(_read, items))

    async def change(self, zone: str, changes: Sequence[Change]) -> None:
        # Unlike UPSERT, this pair fails if the record is no longer as it was listed.
        batch = [{"Action": "DELETE", "ResourceRecordSet": old.raw} for old, _ in changes if old]
        batch += [{"Action": "CREATE", "ResourceRecordSet": _written(new)} for _, new in changes if new]
        answer = await self._account.call(
            "route53", "change_resource_record_sets", HostedZoneId=zone, ChangeBatch={"Changes": batch}
        )
        self._changes.append(answer["ChangeInfo"]["Id"])

    async def spread(self) -> None:
        for change in list(self._changes):
            await self._account.wait("route53", "resource_record_sets_changed", Id=change)
            self._changes = [other for other in self._changes if other != change]


def _read(item: Json) -> RecordSet:
    found = re.match(r"kubewright:([^:]+):([^:]+):(\w+):", item.get("SetIdentifier", ""))
    mark = Mark(found[2], found[3], is_tofus=found[1] != names.NO_REGION) if found else None
    values = frozenset(value_of(item["Type"], x["Value"]) for x in item.get("ResourceRecords", ()))
    return RecordSet(names.record_name(item), item["Type"], item.get("TTL", 0), values, mark, item)


def _written(item: RecordSet) -> Json:
    written = (item.raw or {"Name": item.name, "Type": item.type}) | {"TTL": item.ttl}
    if mark := item.mark:
        identifier = names.record_mark(names.NO_REGION, mark.cluster, mark.cluster_id, None)
        written |= {"SetIdentifier": identifier, "Weight": 1}
    return written | {"ResourceRecords": [{"Value": value} for value in sorted(item.values)]}
