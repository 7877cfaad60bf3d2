"""Helm's own record of a release: a Secret for each revision."""

import base64
import gzip
import json
from collections.abc import Callable
from dataclasses import dataclass, field

from kubewright.addons import objects
from kubewright.addons.kube import Kube
from kubewright.addons.objects import SECRET, Object, Ref
from kubewright.spec.chart_values import Values


@dataclass(frozen=True, kw_only=True)
class Release:
    namespace: str
    status: str
    was_deployed: bool = True
    version: str
    values: Values = field(repr=False)
    objects: list[Object] = field(repr=False)  # After a failure, also those of the revisions back to a good one.


async def _revisions(kube: Kube, name: str, namespace: str) -> list[Object]:
    """Newest first, as far back as the last that was deployed."""
    listed = await kube.list(SECRET, namespace, only_metadata=True, labelSelector=f"owner=helm,name={name}")
    revisions = []
    for item in sorted(listed, key=lambda item: -int(item["metadata"]["labels"]["version"])):
        if secret := await kube.get(Ref(*SECRET, namespace, item["metadata"]["name"])):
            revisions.append(secret)
        if item["metadata"]["labels"]["status"] in ("deployed", "uninstalled"):
            break
    return revisions


def _unpacked(secret: Object) -> Object:
    return dict(json.loads(gzip.decompress(base64.b64decode(base64.b64decode(secret["data"]["release"])))))


def _objects_of(record: Object) -> list[Object]:
    return [item for _, item in objects.by_template(record.get("manifest", ""), f"The release {record['name']}")]


def _was_deployed(oldest: Object) -> bool:
    return oldest["info"]["status"] in ("deployed", "superseded") or bool(oldest["version"] > 1)


async def forget_if_never_deployed(kube: Kube, name: str, namespace: str) -> None:
    """Helm then installs over the objects that are there. An upgrade would leave out the hooks of an install."""
    revisions = await _revisions(kube, name, namespace)
    if revisions and not _was_deployed(_unpacked(revisions[-1])):
        for secret in revisions:
            await kube.delete(Ref.of(secret))


async def read(kube: Kube, name: str, namespace: str) -> Release | None:
    records = [_unpacked(secret) for secret in await _revisions(kube, name, namespace)]
    if not records or records[0]["info"]["status"] == "uninstalled":
        return None
    return Release(
        namespace=namespace,
        status=records[0]["info"]["status"],
        was_deployed=_was_deployed(records[-1]),
        version=records[0]["chart"]["metadata"]["version"],
        values=records[0].get("config") or {},
        objects=[item for record in reversed(records) for item in _objects_of(record)],
    )


async def make_ready(kube: Kube, name: str, namespace: str, is_spared: Callable[[Ref], bool]) -> None:
    """Edits the record, so that Helm can go on after a killed run and no longer knows what it must not delete.

    Helm takes up a failed release where it stopped. Its own cure for a pending one, to uninstall, would lose data.
    """
    for secret in await _revisions(kube, name, namespace):
        record = _unpacked(secret)
        items = _objects_of(record)
        kept = [item for item in items if not is_spared(Ref.of(item))]
        is_stuck = record["info"]["status"].startswith(("pending", "uninstalling"))
        if is_stuck:
            record["info"]["status"] = secret["metadata"]["labels"]["status"] = "failed"
        if kept != items:
            record["manifest"] = "".join(f"---\n{json.dumps(item, ensure_ascii=False)}\n" for item in kept)
        if is_stuck or kept != items:
            packed = base64.b64encode(base64.b64encode(gzip.compress(json.dumps(record).encode())))
            await kube.replace(secret | {"data": {"release": packed.decode()}})
