"""Label syntax, and the selector language."""

import functools
import re

from tests.rig.hetzner.errors import invalid

NAME = r"[a-zA-Z0-9](?:[\w.-]{0,61}[a-zA-Z0-9])?"
DNS_LABEL = r"[a-zA-Z0-9](?:[a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?"
HOSTNAME = rf"{DNS_LABEL}(?:\.{DNS_LABEL})*"
KEY, VALUE = rf"(?:{HOSTNAME}/)?{NAME}", rf"(?:{NAME})?"


def checked(labels):
    if not isinstance(labels, dict):
        raise invalid("labels", "must be an object")
    for key, value in labels.items():
        prefix = key.rpartition("/")[0]
        if not re.fullmatch(KEY, key, re.ASCII) or len(prefix) > 253 or prefix == "hetzner.cloud":
            raise invalid("labels", f"key {key!r} is not valid")
        if not isinstance(value, str) or not re.fullmatch(VALUE, value, re.ASCII):
            raise invalid("labels", f"value {value!r} is not valid")
    return dict(labels)


@functools.cache
def selector(text):
    """Gives a function that says whether some labels match."""
    terms = [_term(term.strip()) for term in re.split(r",(?![^(]*\))", text)]
    return lambda labels: all(term(labels) for term in terms)


def _term(text):
    if found := re.fullmatch(rf"(!?)\s*({KEY})", text, re.ASCII):
        return lambda labels: (found[2] in labels) != bool(found[1])
    if found := re.fullmatch(rf"({KEY})\s*(==?|!=)\s*({VALUE})", text, re.ASCII):
        return lambda labels: (labels.get(found[1]) == found[3]) != (found[2] == "!=")
    if found := re.fullmatch(rf"({KEY})\s+(in|notin)\s*\(([\w\s.,-]*)\)", text, re.ASCII):
        values = {value.strip() for value in found[3].split(",")}
        return lambda labels: (labels.get(found[1]) in values) == (found[2] == "in")
    raise invalid("label_selector", f"cannot parse {text!r}")
