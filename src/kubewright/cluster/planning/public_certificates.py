"""Certificates for the names in `dns`, from an ACME authority. They are kept with the cluster's secrets."""

import asyncio
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime

from cryptography import x509

from kubewright.cluster.planning.scene import Scene
from kubewright.cluster.workspace import Workspace
from kubewright.engine.steps import Report, Step
from kubewright.providers.dns.zone import Zone
from kubewright.spec.dns_keys import Certificate, certified_names
from kubewright.spec.model import ClusterSpec
from kubewright.spec.writing import to_yaml
from kubewright.tools.acme import Authority, new_key

CHAIN, KEY, _ISSUER, _ACCOUNT = "certificate:", "certificate-key:", "certificate-issuer:", "acme-account-key"


@dataclass(frozen=True)
class Obtain:
    domain: str
    names: tuple[str, ...]
    settings: Certificate
    zone: Zone

    async def run(self, workspace: Workspace, report: Report) -> None:
        def keep(entries: dict[str, str]) -> None:
            workspace.store.save_secrets(workspace.store.secrets() | entries)

        if _ACCOUNT not in workspace.store.secrets():
            keep({_ACCOUNT: new_key()})
        authority = Authority(self.settings.directory, workspace.store.secrets()[_ACCOUNT])
        key = new_key()
        texts = await asyncio.to_thread(authority.order, self.names, key, self.settings.email)
        report("publishing the challenges")
        async with self.zone.published(texts):
            report("waiting for the authority")
            chain = await asyncio.to_thread(authority.finish)
            keep({CHAIN + self.domain: chain, KEY + self.domain: key, _ISSUER + self.domain: self.settings.directory})


def steps(scene: Scene) -> Iterator[Step[Workspace]]:
    for domain, holding in scene.seen.dns.named.items():
        zone = (scene.layout.spec.dns or {})[domain]
        names = certified_names(domain, zone)
        if zone.certificate and (
            reason := _why(scene.layout.secrets, domain, zone.certificate, names, scene.seen.time)
        ):
            action = Obtain(domain, tuple(names), zone.certificate, holding.zone)
            title = f"get a certificate for {', '.join(names)}"
            yield Step(id=f"certificate:{domain}", title=title, reason=reason, action=action, needs=("record",))


def rendered(spec: ClusterSpec) -> dict[str, str]:
    """What each authority would be asked for."""
    return {
        f"certificates/{domain}.yaml": to_yaml(
            zone.certificate.model_dump(exclude_none=True) | {"names": certified_names(domain, zone)}
        )
        for domain, zone in (spec.dns or {}).items()
        if zone.certificate
    }


def _why(secrets: Mapping[str, str], domain: str, settings: Certificate, names: list[str], now: datetime) -> str | None:
    if CHAIN + domain not in secrets:
        return "there is none"
    present = x509.load_pem_x509_certificate(secrets[CHAIN + domain].encode())
    if (
        sorted(
            present.extensions.get_extension_for_class(x509.SubjectAlternativeName).value.get_values_for_type(
                x509.DNSName
            )
        )
        != names
    ):
        return "its names change"
    if secrets[_ISSUER + domain] != settings.directory:
        return "its authority changes"
    start, end = present.not_valid_before_utc, present.not_valid_after_utc
    return f"it expires on {end:%Y-%m-%d}" if now > end - (end - start) / 3 else None
