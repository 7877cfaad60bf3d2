"""A chart's values and other free-form data: their types, and how layers of them merge."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator

from kubewright.spec import values
from kubewright.spec.tree import Unquoted

Values = dict[str, Any]

_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def typed(value: Any) -> Any:
    """As Helm reads YAML, except that a number which would lose a digit, like the tag 1.10, stays text."""
    if isinstance(value, dict):
        return {str(key): typed(child) for key, child in value.items()}
    if isinstance(value, list):
        return [typed(item) for item in value]
    if not isinstance(value, Unquoted):
        return value
    if value.lower() in _FLAGS and value in (value.lower(), value.upper(), value.title()):
        return _FLAGS[value.lower()]
    if re.fullmatch(r"-?(0|[1-9][0-9]{0,14})", value):
        return int(value)
    if re.fullmatch(r"0[0-7]{3}", value):  # A file's mode.
        return int(value, 8)
    if re.fullmatch(r"-?[0-9]{1,15}\.[0-9]{1,15}", value) and str(float(value)) == value:
        return float(value)
    return str(value)


def merge(*layers: Values) -> Values:
    """Maps merge and all else is replaced. A null stays, so that Helm drops the chart's own default too."""
    merged: Values = {}
    for layer in layers:
        for key, value in layer.items():
            both_maps = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = merge(merged[key], value) if both_maps else value
    return merged


def nested(path: str, value: Any) -> Values:
    """`a.b` is `b` inside `a`. A backslash keeps a dot in a key."""
    for key in reversed(re.split(r"(?<!\\)\.", path)):
        value = {key.replace("\\.", "."): value}
    return dict(value)


def _version(text: str) -> str:
    fix = "Give one release, like 1.2.3. A range would change the cluster while the file stays the same."
    return values.matching(r"v?\d+\.\d+\.\d+(-[-\w.]+)?(\+[-\w.]+)?", "an exact version", fix)(text)


def _repository(text: str) -> str:
    if "@" in text:
        raise values.invalid("This address holds a login.", "Leave it out. A workload takes username and password.")
    values.plain_url(re.sub("^oci://", "https://", text))
    return text.rstrip("/")


_path = values.matching(r"[^.\s]+(\.[^.\s]+)*", "the path of a value", "Join its keys with dots, like auth.password.")

Repository = Annotated[str, AfterValidator(_repository), values.titled("URL", "string")]
FreeValues = Annotated[Values, AfterValidator(typed)]
ValuePath = Annotated[str, AfterValidator(_path)]
ChartVersion = Annotated[str, AfterValidator(_version), values.titled("version", "string")]
