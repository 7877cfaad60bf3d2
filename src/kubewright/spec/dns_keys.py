"""The file's keys for DNS records, and for a certificate of their names."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from kubewright.spec import cloud_values, values
from kubewright.spec.base import Section

LETS_ENCRYPT = "https://acme-v02.api.letsencrypt.org/directory"
_relative = values.matching(rf"@|\*|(\*\.)?{values.DNS_NAME}", "a name in the zone", 'Write k8s, "*.apps" or "@".')
RecordName = Annotated[str, AfterValidator(_relative)]


class Record(Section):
    """It leads to a balancer, or to the nodes of a pool."""

    balancer: values.Name | None = Field(None, description="One of `balancers`.")
    pool: values.Name | None = Field(None, description="It follows the pool's nodes as they come and go.")
    node: values.Name | None = Field(None, description="With `pool`: only this one of its `nodes`.")
    ttl: values.PositiveCount = Field(60, description="In seconds. A balancer's record always has 60.")


class Certificate(Section):
    """From an ACME authority, whose terms you accept by asking for it. `apply` renews it, and `output` gives it."""

    names: Annotated[tuple[RecordName, ...], BeforeValidator(values.as_list)] = Field(
        (), description="Written as the records' are. All of those, unless set."
    )
    email: Annotated[str, AfterValidator(values.matching(r"[-\w.+]+@[-\w.]+", "an address", "Correct it."))] | None = (
        Field(None, description="The account's contact.")
    )
    directory: values.Url = Field(LETS_ENCRYPT, description="The authority's.")


class Zone(Section):
    """A zone of yours at Route 53, by its domain. kubewright never makes or deletes one."""

    existing: cloud_values.Word | None = Field(None, description="Its id. Needed if several have this name.")
    records: dict[RecordName, Record] = Field({}, description='By their name in the zone: `k8s`, `"*.apps"` or `"@"`.')
    certificate: Certificate | None = Field(None, description="`{}` is enough.")


def full_name(name: str, zone: str) -> str:
    return zone if name == "@" else f"{name}.{zone}"


def certified_names(domain: str, zone: Zone) -> list[str]:
    names = (zone.certificate.names or zone.records) if zone.certificate else ()
    whole = {full_name(name, domain) for name in names}
    # Let's Encrypt refuses a name beside the wildcard that covers it.
    return sorted(name for name in whole if name.startswith("*") or f"*.{name.partition('.')[2]}" not in whole)
