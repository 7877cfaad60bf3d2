"""Reads the zones that the file names, and those in which the cluster has had records."""

import asyncio
import contextlib
import socket
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from kubewright.errors import InputError, KubewrightError
from kubewright.providers.dns.azure import AzureDns
from kubewright.providers.dns.base import RecordSet, Service
from kubewright.providers.dns.cloudflare import Cloudflare
from kubewright.providers.dns.google import CloudDns
from kubewright.providers.dns.hetzner import HetznerDns
from kubewright.providers.dns.route53 import Route53
from kubewright.providers.dns.zone import Zone
from kubewright.spec.cloud_keys import Provider
from kubewright.spec.dns_names import ACCESS, direct_records, provider_of_zone
from kubewright.spec.model import ClusterSpec
from kubewright.spec.secrets import SecretReader
from kubewright.spec.values import is_ip
from kubewright.store.records import ClusterRecord, ZoneRecord

_SERVICES: dict[str, Callable[[str, Provider, SecretReader], Service]] = {
    "aws": Route53,
    "azure": AzureDns,
    "cloudflare": Cloudflare,
    "google": CloudDns,
    "hetzner": HetznerDns,
}
_SKIP = "skip-dns"


@dataclass(frozen=True)
class Holding:
    zone: Zone
    entry: ZoneRecord
    records: list[RecordSet]


@dataclass
class Zones:
    named: dict[str, Holding] = field(default_factory=dict)  # The file's, by domain.
    former: list[Holding] = field(default_factory=list)
    unread: list[ZoneRecord] = field(default_factory=list)  # They are still the file's, and stay on record.
    hosts: dict[str, tuple[str, ...]] = field(default_factory=dict)  # The addresses of those reached by a name.
    warnings: list[str] = field(default_factory=list)

    @property
    def all(self) -> list[Holding]:
        return [*self.named.values(), *self.former]


async def survey(
    spec: ClusterSpec,
    record: ClusterRecord | None,
    reader: SecretReader,
    allow: Collection[str],
    hosts: Mapping[str, str],
) -> Zones:
    """`hosts` has what each node is reached at."""
    zones = Zones()
    stored = record.dns if record else ()
    for domain, zone in sorted((spec.dns or {}).items()):
        try:
            if zone.certificate or direct_records(spec, domain):
                zones.named[domain] = await _named(spec, domain, reader)
        except KubewrightError as error:
            zones.warnings.append(_skipped(domain, error, allow))
            zones.unread += (entry for entry in stored if entry.domain == domain)
    await _add_former(zones, stored, reader, allow)
    named = {node: host for node, host in hosts.items() if zones.all and not is_ip(host)}
    zones.hosts = dict(zip(named, await asyncio.gather(*map(_resolved, named.values())), strict=True))
    return zones


async def survey_for_removal(
    spec: ClusterSpec | None, record: ClusterRecord | None, reader: SecretReader, allow: Collection[str]
) -> Zones:
    """The file may have a newer way to a zone. But only one that is on record has to answer."""
    zones = Zones()
    stored = record.dns if record else ()
    for domain in sorted(spec.dns or ()) if spec else ():
        try:
            if spec and direct_records(spec, domain):
                zones.named[domain] = await _named(spec, domain, reader)
        except KubewrightError as error:
            if all(entry.domain != domain for entry in stored):
                zones.warnings.append(_skipped(domain, error, [_SKIP]))
    await _add_former(zones, stored, reader, allow)
    return zones


async def _add_former(
    zones: Zones, stored: Collection[ZoneRecord], reader: SecretReader, allow: Collection[str]
) -> None:
    for entry in stored:
        if entry in zones.unread or any(x.entry.identity == entry.identity for x in zones.all):
            continue
        try:
            settings = Provider.model_validate(entry.access)
            zones.former.append(await _read(entry.domain, settings, reader, entry.id))
        except KubewrightError as error:
            zones.warnings.append(_skipped(entry.domain, error, allow))


async def _named(spec: ClusterSpec, domain: str, reader: SecretReader) -> Holding:
    zone = (spec.dns or {})[domain]
    return await _read(domain, spec.providers[provider_of_zone(spec, zone) or ""], reader, zone.existing)


async def _read(domain: str, settings: Provider, reader: SecretReader, wanted: str | None) -> Holding:
    service = _SERVICES[settings.type](domain, settings, reader)
    ids = [x for x in await service.zones() if not wanted or f"/{wanted.strip('/')}/".lower() in f"/{x}/".lower()]
    if not ids:  # It may only be hidden from these credentials.
        what = f"{settings.type} shows no zone {domain}{f' with the id {wanted}' * bool(wanted)}."
        raise InputError(what, fix="Make it, or use credentials that see it.")
    if ids[1:]:
        what = f"{settings.type} has several zones {domain}: {', '.join(ids)}."
        raise InputError(what, fix=f"Name one as dns.{domain}.existing.")
    access = settings.model_dump(mode="json", include={"type", *ACCESS[settings.type]}, exclude_none=True)
    entry = ZoneRecord(domain=domain, id=ids[0], access=access)
    return Holding(Zone(domain, ids[0], service), entry, await service.records(ids[0]))


def _skipped(domain: str, error: KubewrightError, allow: Collection[str]) -> str:
    if _SKIP not in allow:
        error.fix = f"{error.fix} To go on and leave the records in {domain} as they are, add --allow {_SKIP}.".strip()
        raise error
    return f"The records in {domain} are left as they are: {error.what}"


async def _resolved(host: str) -> tuple[str, ...]:
    with contextlib.suppress(OSError, UnicodeError):
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
        return tuple(sorted({str(item[4][0]) for item in found}))
    return ()
