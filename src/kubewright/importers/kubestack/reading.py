"""Kinds of setting that the three clouds share."""

import re
from collections.abc import Collection, Mapping

from kubewright.importers.naming import free_name
from kubewright.importers.ranges import network_of
from kubewright.importers.settings import Settings
from kubewright.importers.source import Document, Source
from kubewright.importers.values import unknown_in
from kubewright.spec.values import OLDEST_MINOR

_EFFECTS = {"NO_SCHEDULE": "NoSchedule", "PREFER_NO_SCHEDULE": "PreferNoSchedule", "NO_EXECUTE": "NoExecute"}


def name_of(text: str, taken: Collection[str] = ()) -> str:
    """The services want a letter first."""
    return free_name(f"x-{text}" if re.match("[^a-zA-Z]*[0-9]", text) else text, taken, "x")


def words(old: Settings, key: str) -> list[str] | None:
    """A list, or the flat releases' text with commas. Their empty text is an empty list."""
    found = old.texts(key, commas=True)
    return [] if old.peek(key) == "" else found and list(dict.fromkeys(filter(None, found)))


def pairs(old: Settings, key: str) -> dict[str, str]:
    """A map, or the flat releases' `a=1,b=2`."""
    if not isinstance(old.peek(key), str):
        return old.pairs(key)
    return {name: value for name, _, value in (x.partition("=") for x in words(old, key) or () if "=" in x)}


def choice(old: Settings, key: str, choices: Mapping[str, str], default: str | None = None) -> str | None:
    if (text := old.text(key)) is None:
        return default
    if text.lower() not in choices:
        old.unsupported(key, f"kubewright has only {', '.join(choices)}. The file has Kubestack's default instead.")
    return choices.get(text.lower(), default)


def same(*choices: str) -> dict[str, str]:
    return {x: x for x in choices}


def taints(old: Settings, key: str) -> list[str]:
    found = []
    for taint in old.sections(key):
        name = taint.text("key")
        value = taint.text("value")
        effect = taint.text("effect", "")
        if name and not unknown_in(taint.peek("value")) and (effect in _EFFECTS or effect in _EFFECTS.values()):
            found.append(f"{name}{f'={value}' * bool(value)}:{_EFFECTS.get(effect, effect)}")
        else:
            old.unsupported(
                key, "One lacks a known key, value or effect, and is left out. Add it to the pool's taints."
            )
    return found


def version(old: Settings, key: str, *, parts: int = 3) -> str | None:
    if (text := old.text(key)) is None:
        return None
    if not (found := re.match(r"v?(1\.(\d+)(\.\d+)?)", text)):
        old.unsupported(key, "It names no release, so the cluster gets kubewright's. Set kubernetes.version.")
        return None
    if int(found[2]) < OLDEST_MINOR:
        old.unsupported(
            key, f"The file has 1.{OLDEST_MINOR}, the oldest that kubewright runs. Try your workloads on it."
        )
        return f"1.{OLDEST_MINOR}"
    return ".".join(found[1].split(".")[:parts])


def allowed(source: Source, old: Settings, key: str) -> list[str] | None:
    """What cannot be read of a list that guards the API shuts people out, and never lets all in."""
    given = old.peek(key)
    ranges = words(old, key)
    if given is None:
        return None
    valid = [str(network) for text in ranges or () if (network := network_of(text))]
    if ranges is None or unknown_in(given) or len(valid) < len(ranges):
        old.unsupported(key, "It holds something that is no IPv4 range. Correct it and import again.")
        source.note(f"Not all of {old.place}.{key} can be read. The API is closed to the rest: complete api.allow.")
    return valid


def domain(old: Settings, *, ingress: bool = True) -> Document | None:
    if not old.flag("disable_default_ingress", False):
        return {"base": base, "ingress": ingress} if (base := old.text("base_domain")) else None
    old.unsupported(
        "base_domain", "With no zone, nodes lack the labels cluster_domain and cluster_fqdn. Add them if you use them."
    )
    return None


def only(old: Settings, key: str, value: str, why: str) -> None:
    """For a setting of which kubewright has one value."""
    if (text := old.text(key)) and text.lower() == value:
        old.idle(why, key)
    elif text:
        old.unsupported(key, f"Only {value} is possible. {why}")
