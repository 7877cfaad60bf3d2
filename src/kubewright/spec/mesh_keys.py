"""The file's keys for the WireGuard mesh between the nodes."""

from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator, TypeAdapter, ValidationError

from kubewright.spec import cloud_values, values
from kubewright.spec.base import Section
from kubewright.spec.problems import quoted

# WireGuard's own headers, inside UDP and IPv6. IPv4 needs 20 bytes less, but a peer may come by either.
OVERHEAD = 80
LEAST_MTU = 1280  # Below it, Linux takes IPv6 off an interface.
USUAL_RANGES = {4: "10.222.0.0/16", 6: "fd6b:7762:6d65::/64"}


class Mesh(Section):
    """All traffic between the nodes goes [through WireGuard](clouds.md). Only its `mtu` can change later."""

    range: values.StackRanges | None = Field(None, description=f"The nodes' addresses. {USUAL_RANGES[4]} unless set.")
    port: values.Port = Field(51820, description="UDP, on each node.")
    mtu: Annotated[int, cloud_values.number("an MTU", LEAST_MTU, 8920), values.titled("number", "integer")] | None = (
        Field(None, description=f"The smallest link's, less {OVERHEAD}, unless set.")
    )


def split_endpoint(text: str) -> tuple[str, str]:
    """The address, and the port if there is one."""
    host, _, port = (text, "", "") if values.is_ip(text) or ":" not in text else text.rpartition(":")
    return host.removeprefix("[").removesuffix("]"), port


def _endpoint(value: Any) -> str | bool:
    if values.is_false(value):
        return False
    host, port = split_endpoint(str(value))
    try:
        host = TypeAdapter(values.ApiAddress).validate_python(host if isinstance(value, str) else None)
        return values.with_port(host, TypeAdapter(values.Port).validate_python(port)) if port else host
    except ValidationError:
        fix = "Write one like 203.0.113.7 or home.example.com:51821, or false."
        raise values.invalid(f"{quoted(value)} is not an address.", fix) from None


Endpoint = Annotated[
    str | Literal[False], PlainValidator(_endpoint), values.titled("address or false", "string", "boolean")
]
