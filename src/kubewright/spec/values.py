"""The small types of the file: names, ports, addresses, ranges, labels, taints and versions."""

import functools
import ipaddress
import re
from collections.abc import Callable
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, PlainValidator, ValidationInfo, WithJsonSchema
from pydantic_core import PydanticCustomError

from kubewright.errors import InputError
from kubewright.spec import schedules
from kubewright.spec.problems import quoted, suggest

API_PORT = 6443
OLDEST_MINOR = 32
TAINT_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
# As a context of validation, this lets wrong names and addresses through, so that all else can be checked.
LENIENT = "lenient"

_DNS_LABEL = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
DNS_NAME = rf"{_DNS_LABEL}(\.{_DNS_LABEL})*"
_LABEL_WORD = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_WORD_RULE = "up to 63 letters, digits, '-', '_' and '.', starting and ending with a letter or digit"


def invalid(message: str, fix: str) -> PydanticCustomError:
    return PydanticCustomError("kubewright", "{message}", {"message": message, "fix": fix})


def matching(pattern: str, what: str, fix: str) -> Callable[[str], str]:
    def check(text: str) -> str:
        if len(text) > 253 or not re.fullmatch(pattern, text, re.ASCII):
            raise invalid(f"{quoted(text)} is not {what}.", fix)
        return text

    return check


def _unless_lenient(*checks: Callable[[str], str]) -> AfterValidator:
    def check(text: str, info: ValidationInfo) -> str:
        try:
            return functools.reduce(lambda value, step: step(value), checks, text)
        except PydanticCustomError:
            if info.context == LENIENT:
                return text
            raise

    return AfterValidator(check)


def _fits_host_name(text: str) -> str:
    if len(text) > 63:
        raise invalid(f"{quoted(text)} has {len(text)} characters, and a host name at most 63.", "Shorten it.")
    return text


def whole_number(what: str, least: int, most: int) -> Callable[[Any], int]:
    def check(value: Any) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", str(value).strip()) or not least <= int(value) <= most:
            raise invalid(f"{quoted(value)} is not {what}.", f"Use a whole number from {least} to {most}.")
        return int(value)

    return check


def is_ip(text: str) -> bool:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return "%" not in text


def address_in(address: str, text: str) -> bool:
    return ipaddress.ip_address(address) in ipaddress.ip_network(text)


def with_port(address: str, port: int) -> str:
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


def _ip(text: str) -> str:
    if not is_ip(text):
        raise invalid(f"{quoted(text)} is not an IP address.", "Write one like 192.0.2.10 or 2001:db8::10.")
    return str(ipaddress.ip_address(text))


def _address(text: str) -> str:
    if is_ip(text) or re.fullmatch(r"[0-9.]+", text):
        return _ip(text)
    # Capitals and underscores stay, because the name may be an alias in ~/.ssh/config.
    fix = "Write only the IP address or the name. The user and the port have keys of their own."
    return matching(r"\w[-\w.]*", "an IP address or a host name", fix)(text)


def _api_address(text: str) -> str:
    if is_ip(text) or re.fullmatch(r"[0-9.]+", text):
        return _ip(text)
    fix = "Write only the name, like k8s.example.com, with no https:// and no port."
    return matching(DNS_NAME, "an IP address or a DNS name", fix)(text.lower().removesuffix("."))


def address_range(text: str) -> str:
    address, _, bits = text.partition("/")
    if is_ip(text):
        raise invalid(f"{quoted(text)} is not an address range.", f"For it alone, write {ipaddress.ip_network(text)}.")
    if not is_ip(address) or not re.fullmatch(r"[0-9]{1,3}", bits) or int(bits) > (128 if ":" in address else 32):
        raise invalid(f"{quoted(text)} is not an address range.", "Write one like 10.42.0.0/16.")
    network = ipaddress.ip_network(text, strict=False)
    if network.network_address != ipaddress.ip_address(address):
        raise invalid(f"{quoted(text)} does not begin at the start of its range.", f"Write {network}.")
    return str(network)


def _one_per_family(items: tuple[str, ...]) -> tuple[str, ...]:
    if not items or len({":" in item for item in items}) != len(items):
        raise invalid("This takes one entry, or two for dual stack.", "Give at most one for IPv4 and one for IPv6.")
    return items


def is_false(value: Any) -> bool:
    """The file's scalars arrive as text."""
    return value is False or value in ("false", "False", "FALSE")


def as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _label_key(text: str) -> str:
    prefix, slash, name = text.rpartition("/")
    good_prefix = not slash or (len(prefix) <= 253 and re.fullmatch(DNS_NAME, prefix))
    if not good_prefix or not re.fullmatch(_LABEL_WORD, name):
        raise invalid(f"{quoted(text)} is not a valid key.", f"Use {_WORD_RULE}, after an optional example.com/.")
    if text.startswith("kubewright-"):
        raise invalid("Keys that start with kubewright- mark what kubewright owns.", "Choose another key.")
    return text


_label_value = matching(f"({_LABEL_WORD})?", "a valid label value", f"Use {_WORD_RULE}.")


def split_taint(text: str) -> tuple[str, str, str]:
    """The key, value and effect of `key=value:Effect` or `key:Effect`."""
    pair, _, effect = text.rpartition(":")
    key, _, value = pair.partition("=")
    return key, value, effect


def _taint(text: Any) -> str:
    if not isinstance(text, str) or ":" not in text:
        raise invalid("This is not a taint.", 'Write "key=value:NoSchedule" or "key:NoSchedule", with no spaces.')
    key, value, effect = split_taint(text)
    if effect not in TAINT_EFFECTS:
        raise invalid(f"{quoted(effect)} is not a taint effect.", suggest(effect, TAINT_EFFECTS))
    return f"{_label_key(key)}{'=' * bool(value)}{_label_value(value)}:{effect}"


def _distinct_taints(taints: tuple[str, ...]) -> tuple[str, ...]:
    if len({split_taint(taint)[::2] for taint in taints}) != len(taints):
        raise invalid("Two taints have the same key and effect.", "Keep one of them.")
    return taints


def version_numbers(version: str) -> tuple[int, ...]:
    """A suffix like +k3s2 counts as a fourth. A channel's name has none."""
    return tuple(int(part) for part in re.split(r"\.|\+\w*[a-z]", version) if part.isdecimal())


def _kubernetes_version(text: str) -> str:
    pattern = r"1\.[1-9]\d?(\.(0|[1-9]\d?)(\+(k3s|rke2r)[1-9]\d?)?)?"
    check = matching(pattern, "a Kubernetes version", "Write 1.34 or 1.34.3.")
    version = check(text.removeprefix("v"))
    if version_numbers(version)[1] < OLDEST_MINOR:
        raise invalid(f"Kubernetes {version} is too old.", f"Use 1.{OLDEST_MINOR} or newer.")
    return version


def _exact_version(text: str) -> str:
    return matching(r"\d+\.\d+\.\d+", "an exact version", "Give three numbers, like 1.7.28.")(text.removeprefix("v"))


def _containerd_version(version: str) -> str:
    if not (1, 6) <= version_numbers(version) < (3,):
        raise invalid(f"containerd {version} is not supported.", "Use 1.6, 1.7 or 2.")
    return version


def plain_url(text: str) -> str:
    if "@" in text:
        raise invalid("This URL holds a login, which would reach every host.", "Use a mirror that needs none.")
    # The URL is not shown, because its query may hold a token.
    wrong = invalid("This is not a plain HTTP address.", "Write one like https://mirror.example.com:8443/path.")
    if not re.fullmatch(r"https?://(\[[0-9a-fA-F:]+\]|[-\w.]+)(:[1-9]\d{0,4})?(/[-\w./~%+]*)?", text, re.ASCII):
        raise wrong
    try:
        urlsplit(text).port  # noqa: B018 - raises ValueError for a port or an IPv6 address out of range
    except ValueError:
        raise wrong from None
    return text.rstrip("/")


def _bucket_url(text: str) -> str:
    if not re.fullmatch(r"(s3|gs|az)://[a-z0-9][-a-z0-9._]+[a-z0-9](/\w[-\w.]*)*/?", text, re.ASCII):
        fix = "Write s3://, gs:// or az://, the bucket, and any path of letters, digits, '-', '_' and '.'."
        raise invalid("This is not a bucket's address.", fix)  # Not shown, because it may hold a login.
    return text.rstrip("/")


def _schedule(text: str) -> str:
    schedule = " ".join(text.split())
    try:
        schedules.on_calendar(schedule)
    except InputError as error:
        raise invalid(error.what, error.fix) from None
    return schedule


def _registry(text: str) -> str:
    fix = "Write only its host name and any port, like registry.example.com:5000."
    _, _, port = matching(rf"{DNS_NAME}(:\d{{1,5}})?", "a registry", fix)(text).partition(":")
    whole_number("a port", 1, 65535)(port or 443)
    return text


def _user_name(text: str) -> str:
    if ":" in text:
        raise invalid("A password does not belong in the file.", "Write only the user, and log in with a key.")
    return matching(r"\w[-\w.@]*", "a user name", "Use letters, digits, '-' and '_'.")(text)


def _variable_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", text):
        raise invalid("This is not the name of a variable.", "Write the name alone, with no $ and not its value.")
    return text


def _secret_path(text: str) -> str:
    if not text.isprintable() or "PRIVATE KEY" in text:
        raise invalid("This is not a path.", "Put the secret in a file of its own, and write that file's path.")
    return text


def is_name(text: str) -> bool:
    return re.fullmatch(_DNS_LABEL, text) is not None


def titled(title: str, *kinds: str, **rest: Any) -> WithJsonSchema:
    return WithJsonSchema({"title": title, "type": list(kinds) if len(kinds) > 1 else kinds[0], **rest})


_NAME_FIX = "Use lower-case letters, digits and '-', starting and ending with a letter or digit."
_SCALAR = titled("text", "string", "number", "boolean", "null")
_empty_if_null = BeforeValidator(lambda value: "" if value is None else value)

Name = Annotated[str, _unless_lenient(_fits_host_name, matching(_DNS_LABEL, "a valid name", _NAME_FIX))]
HostName = Annotated[str, _unless_lenient(_fits_host_name, matching(DNS_NAME, "a valid host name", _NAME_FIX))]
UserName = Annotated[str, AfterValidator(_user_name)]
VariableName = Annotated[str, AfterValidator(_variable_name)]
SecretPath = Annotated[str, AfterValidator(_secret_path)]
Port = Annotated[
    int,
    PlainValidator(whole_number("a port", 1, 65535)),
    titled("port", "integer", "string", minimum=1, maximum=65535),
]
Count = Annotated[
    int,
    PlainValidator(whole_number("a count", 0, 5000)),
    titled("number", "integer", "string", minimum=0, maximum=5000),
]
PositiveCount = Annotated[
    int,
    PlainValidator(whole_number("a number above zero", 1, 86400)),
    titled("number", "integer", "string", minimum=1, maximum=86400),
]
Seconds = Annotated[
    int,
    PlainValidator(whole_number("a number of seconds", 0, 86400)),
    titled("number", "integer", "string", minimum=0, maximum=86400),
]
Ip = Annotated[str, AfterValidator(_ip), titled("IP address", "string")]
Address = Annotated[str, _unless_lenient(_address), titled("address", "string")]
ApiAddress = Annotated[str, AfterValidator(_api_address), titled("address", "string")]
Url = Annotated[str, AfterValidator(plain_url), titled("URL", "string")]
BucketUrl = Annotated[str, AfterValidator(_bucket_url), titled("URL", "string")]
Schedule = Annotated[str, AfterValidator(_schedule), titled("cron expression", "string")]
KeptCount = Annotated[
    int,
    PlainValidator(whole_number("a number of backups", 1, 500)),
    titled("number", "integer", "string", minimum=1, maximum=500),
]
Ranges = Annotated[
    tuple[Annotated[str, AfterValidator(address_range)], ...],
    BeforeValidator(as_list),
    titled("range or list", "string", "array", items={"type": "string"}),
]
StackRanges = Annotated[Ranges, AfterValidator(_one_per_family)]
StackIps = Annotated[
    tuple[Ip, ...],
    BeforeValidator(as_list),
    AfterValidator(_one_per_family),
    titled("IP address or list", "string", "array", items={"type": "string"}),
]
Registry = Annotated[str, AfterValidator(_registry)]
LabelKey = Annotated[str, AfterValidator(_label_key)]
Labels = dict[LabelKey, Annotated[str, _empty_if_null, AfterValidator(_label_value), _SCALAR]]
Annotations = dict[LabelKey, Annotated[str, _empty_if_null, _SCALAR]]
Tags = dict[str, Annotated[str, _empty_if_null, _SCALAR]]
Taints = Annotated[
    tuple[Annotated[str, PlainValidator(_taint), titled("taint", "string")], ...], AfterValidator(_distinct_taints)
]
KubernetesVersion = Annotated[str, AfterValidator(_kubernetes_version), titled("version", "string", "number")]
ExactVersion = Annotated[str, AfterValidator(_exact_version), titled("version", "string")]
ContainerdVersion = Annotated[ExactVersion, AfterValidator(_containerd_version)]
