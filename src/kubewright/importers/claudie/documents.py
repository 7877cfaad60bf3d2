"""Finds the manifests among the input's documents, and learns the secrets beside them."""

import base64
import contextlib
from collections.abc import Iterator
from typing import Any

from kubewright.importers.claudie.table import TABLE, TEMPLATES
from kubewright.importers.settings import Settings
from kubewright.importers.source import Document, Source

# These are never copied either. But a pool or an image may well have the same text, and must not go for that.
_IDENTIFIERS = ("gcpproject", "projectid", "domainid", "servicename", "endpoint", "username")


def recognises(source: Source) -> bool:
    return any(map(_is_manifest, _objects(source.documents)))


def manifests_in(source: Source) -> list[Settings]:
    objects = list(_objects(source.documents))
    manifests = list(filter(_is_manifest, objects))
    others = []
    for item in (item for item in objects if not _is_manifest(item)):
        if (kind := item.get("kind")) == "Secret":
            source.secrets |= set(_secrets_of(item))
        elif kind == "TemplateGitReference":
            source.settings(TABLE, {}, kind, f"{kind} {_name(item)}").as_a_whole(TEMPLATES)
        elif kind and kind != "Namespace":
            others.append(f"{kind} {_name(item)}")
    if others:
        source.note(f"These documents are not converted: {', '.join(others)}.")
    return [
        source.settings(TABLE, _map(x, "spec") if "kind" in x else x, place=_name(x) if manifests[1:] else "")
        for x in manifests
    ]


def _objects(documents: Any) -> Iterator[Document]:
    """kubectl prints several as a list."""
    for item in documents if isinstance(documents, list) else ():
        if isinstance(item, dict):
            yield from _objects(item.get("items")) if str(item.get("kind")).endswith("List") else [item]


def _is_manifest(item: Document) -> bool:
    if "kind" in item:
        return bool(item["kind"] == "InputManifest")
    return "nodePools" in item and "kubernetes" in item and "apiVersion" not in item


def _map(item: Document, key: str) -> Document:
    return value if isinstance(value := item.get(key), dict) else {}


def _name(item: Document) -> str:
    return str(_map(item, "metadata").get("name") or item.get("name") or "unnamed")


def _secrets_of(secret: Document) -> Iterator[str]:
    for part in ("stringData", "data"):
        for key, text in _map(secret, part).items():
            if isinstance(text, str) and key.lower() not in _IDENTIFIERS:
                yield text
                with contextlib.suppress(ValueError):
                    yield (
                        base64.b64decode(text).decode() if part == "data" else base64.b64encode(text.encode()).decode()
                    )
