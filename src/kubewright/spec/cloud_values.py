"""The small types of a cloud's keys."""

import re
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    PlainSerializer,
    PlainValidator,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from kubewright.spec.problems import quoted
from kubewright.spec.values import (
    DNS_NAME,
    Name,
    address_range,
    as_list,
    invalid,
    is_false,
    is_name,
    matching,
    titled,
    whole_number,
)

BY_NAME = r"Name=\S(.*\S)?"  # In place of an id at AWS, what has this tag, and at Hetzner, this name.


def number(what: str, least: int, most: int) -> Any:
    return PlainValidator(whole_number(what, least, most), json_schema_input_type=int)


def _id(value: Any) -> int | str:
    of_aws = rf"(vpc|sg)-[0-9a-f]{{8,17}}|arn:aws[-:\w]+:loadbalancer/net/[-\w/]+|{BY_NAME}"
    if re.fullmatch(rf"{of_aws}|(projects|/subscriptions)/[-\w/.:()]+", text := str(value).strip(), re.ASCII):
        return text
    if not re.fullmatch(r"[1-9][0-9]{0,15}", text):
        raise invalid(
            f"{quoted(value)} is not an id.",
            "Write the id, the ARN or the path that the cloud shows, like projects/P/global/networks/N.",
        )
    return int(text)


def name_tag(given: object) -> str | None:
    return str(given).removeprefix("Name=") if str(given).startswith("Name=") else None


def _ports(value: Any) -> str:
    ends = [whole_number("a port", 1, 65535)(part) for part in str(value).split("-", 1)]
    if ends != sorted(ends):
        raise invalid(f"{quoted(value)} ends before it begins.", f"Write {ends[1]}-{ends[0]}.")
    return "-".join(map(str, dict.fromkeys(ends)))


def _group(value: Any) -> str | bool:
    if is_false(value):
        return False
    if not (isinstance(value, str) and is_name(value) and len(value) <= 30):
        raise invalid(f"{quoted(value)} is not a group's name.", "Use up to 30 lower-case letters, digits and '-'.")
    return value


def _not_empty(items: tuple[str, ...]) -> tuple[str, ...]:
    if not items:
        raise invalid("This list is empty.", "Give at least one entry, or remove the key.")
    return tuple(dict.fromkeys(items))


def _word(text: str) -> str:
    if not (text.strip() and text.isprintable() and len(text) <= 255):
        raise invalid(f"{quoted(text)} is not a name.", "Write one line of up to 255 characters.")
    return text.strip()


class Machines(str):
    """Several types of machine. As text it is the first."""

    types: tuple[str, ...]


def one_or_all(names: tuple[str, ...]) -> str | tuple[str, ...]:
    """Scripts and stores have text where there is one."""
    return names if names[1:] else names[0]


def machine_types(machine: str | None) -> tuple[str, ...]:
    return machine.types if isinstance(machine, Machines) else (machine,) if machine else ()


def _several(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    if not isinstance(value, list) or None in value:
        return validate(value)
    types = _not_empty(tuple(map(validate, value)))
    machines = Machines(types[0])
    machines.types = types
    return machines if types[1:] else types[0]


_NUMBER, _LIST = titled("number", "integer", "string"), titled("name or list", "string", "array")

Id = Annotated[int | str, PlainValidator(_id), titled("id", "integer", "string")]
Gigabytes = Annotated[int, number("a size in GB", 10, 10240), _NUMBER]
Interval = Annotated[int, number("a number of seconds", 3, 60), _NUMBER]
Timeout = Annotated[int, number("a number of seconds", 1, 60), _NUMBER]
Retries = Annotated[int, number("a number of retries", 1, 5), _NUMBER]
Ports = Annotated[str, PlainValidator(_ports), titled("port or range", "string", "integer")]
GroupName = Annotated[str | bool, PlainValidator(_group), titled("name or false", "string", "boolean")]
Range = Annotated[str, AfterValidator(address_range), titled("range", "string")]
Word = Annotated[str, AfterValidator(_word), titled("name or id", "string", "integer")]
Words = Annotated[tuple[Word, ...], BeforeValidator(as_list), _LIST]
Names = Annotated[tuple[Name, ...], BeforeValidator(as_list), AfterValidator(_not_empty), _LIST]
NameOrSeveral = Annotated[Names, PlainSerializer(one_or_all)]
DnsName = Annotated[str, AfterValidator(matching(DNS_NAME, "a DNS name", "Write one like mail.example.com."))]
Uuid = Annotated[
    str,
    AfterValidator(matching(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "an id", "Write the UUID, not a name.")),
    AfterValidator(str.lower),
]
MachineType = Annotated[
    str, AfterValidator(matching(r"[A-Za-z0-9][-\w.]*", "a type of machine", "Write one like cx23 or t3.large."))
]
OR_SEVERAL = WrapValidator(_several, json_schema_input_type=str | list[str] | None)
AS_WRITTEN = PlainSerializer(lambda machine: list(machine.types) if isinstance(machine, Machines) else machine)
MountPoint = Annotated[
    str, AfterValidator(matching(r"(/\w[-\w.]*){2,}|/(data|srv)", "a place to mount", "Write one like /var/longhorn."))
]
