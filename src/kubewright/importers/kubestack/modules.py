"""Finds the calls of Kubestack's modules, and gives each one's settings in an environment."""

import functools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from kubewright.errors import InputError
from kubewright.importers.kubestack.overlay_table import OVERLAY
from kubewright.importers.kubestack.table import TABLE
from kubewright.importers.settings import Settings
from kubewright.importers.source import Source
from kubewright.importers.terraform.folder import Call
from kubewright.importers.terraform.syntax import Block
from kubewright.importers.values import Unknown
from kubewright.spec.problems import listed

_PATH = re.compile(
    r"/((?:aws|azurerm|google|scaleway|kind)/cluster(?:/node-pool|/elb-dns|-local)?|kustomization/overlay)/?(\?|$)"
)
_OF_CATALOGUE = re.compile(r"kbst\.xyz/catalog/([-\w]+)/kustomization")
_FLAT_RELEASE = re.compile(r"ref=v0\.(1?\d)\.")
_PARENTS = frozenset(name.rpartition(".")[0] for name in TABLE.current)
_MAPS_OF_SETTINGS = "It has to be a map of settings. Correct it and import again."


def kind_of(block: Block) -> str:
    """Like `aws/cluster`. A copy or a fork is known by its path and its inputs."""
    source = block.literal("source")
    if _OF_CATALOGUE.search(source):
        return OVERLAY
    is_theirs = "terraform-kubestack" in source or block.attributes.keys() & {"configuration", "ingress_service_name"}
    return found[1] if is_theirs and (found := _PATH.search(source)) else ""


def is_wanted(block: Block) -> bool:
    return bool(kind_of(block))


@dataclass(frozen=True)
class Module:
    call: Call
    source: Source

    @property
    def kind(self) -> str:
        return kind_of(self.call.block)

    @property
    def place(self) -> str:
        return self.call.place

    @property
    def label(self) -> str:
        return self.call.block.labels[0]

    @property
    def catalogue_entry(self) -> str | None:
        return found[1] if (found := _OF_CATALOGUE.search(self.call.block.literal("source"))) else None

    @property
    def flat_release(self) -> int | None:
        """The minor of a release from before the typed settings."""
        return int(found[1]) if (found := _FLAT_RELEASE.search(self.call.block.literal("source"))) else None

    @functools.cached_property
    def base_key(self) -> str:
        key = self.call.arguments.get("configuration_base_key") or "apps"
        if not isinstance(key, str) or key not in self.configuration:
            has = f"It has {listed(list(self.configuration))}." if self.configuration else "It is empty."
            what = f"{self.call.block.place}: The configuration of {self.place} lacks its base key."
            cause = key.why if isinstance(key, Unknown) else has
            raise InputError(what, cause=cause, fix="Add it, or correct configuration_base_key.")
        return key

    @functools.cached_property
    def configuration(self) -> dict[str, dict[str, Any]]:
        given = self.call.arguments.get("configuration")
        if given is None and self.kind == OVERLAY:
            return {"apps": {}}
        parts = given.values() if isinstance(given, dict) else [given or ""]
        for wrong in (x for x in parts if not isinstance(given, dict) or not isinstance(x, dict | None)):
            what = f"{self.call.block.place}: The configuration of {self.place} cannot be read."
            if isinstance(wrong, Unknown):
                raise InputError(what, cause=wrong.why, fix="Supply that, or write the value in its place.")
            raise InputError(what, fix="Make it a map from each environment to its settings.")
        return {key: own or {} for key, own in dict(given or {}).items()}

    @functools.cached_property
    def inputs(self) -> Settings:
        """All but `configuration`."""
        values = {key: value for key, value in self.call.arguments.items() if key != "configuration"}
        inputs = self.source.settings(TABLE, values, self.kind, self.place)
        for key in ("configuration_base_key", "cluster"):
            inputs.take(key)
        return inputs

    def settings(self, environment: str) -> Settings:
        """A setting in a section has a dotted name here, so that its flat name of old can stand for it."""
        if environment not in self.configuration and "configuration" in self.call.arguments:
            self.source.note(f"{self.place} has no environment {environment}, so it has its base's settings there.")
        base = self.configuration[self.base_key]
        own = self.configuration.get(environment, {})
        is_flat = self.flat_release is not None or self.catalogue_entry
        values = base | {key: x for key, x in own.items() if x is not None} if is_flat else _merged(base, own, 1)
        name = f"{self.kind}.configuration"
        values = values if self.kind == OVERLAY else dict(_dotted(values, name))
        settings = self.source.settings(TABLE, values, name, self.place)
        for key, value in values.items() if self.kind != OVERLAY else ():
            if f"{name}.{key}" in _PARENTS and not key.endswith("taints"):
                settings.unsupported(key, value.why if isinstance(value, Unknown) else _MAPS_OF_SETTINGS)
        self.inputs.take("configuration_base_key")
        return settings


def _merged(base: Mapping[str, Any], own: Mapping[str, Any], depth: int) -> dict[str, Any]:
    """Null and the empty text inherit. Maps merge one level deep, and all else is replaced."""
    merged = dict(base)
    for key, value in own.items():
        if depth and isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = _merged(base[key], value, depth - 1)
        elif value not in (None, ""):
            merged[key] = value
    return merged


def _dotted(values: Mapping[str, Any], parent: str) -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, dict) and f"{parent}.{key}" in _PARENTS and key != "taints":
            yield from ((f"{key}.{inner}", x) for inner, x in _dotted(value, f"{parent}.{key}"))
        else:
            yield key, value
