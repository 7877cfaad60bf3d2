"""The few requests to the Kubernetes API that any kind of object needs."""

import asyncio
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import httpx

from kubewright.addons.objects import Kind, Object, Ref, dig, for_applying
from kubewright.errors import KubewrightError

_DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
_METADATA = "application/json;g=meta.k8s.io;v=v1;as=PartialObjectMetadata{},application/json"
_ATTEMPTS = 4


class ApiError(KubewrightError):
    def __init__(self, what: str, status: int, cause: str) -> None:
        super().__init__(what, cause=cause, fix="Mend that, then run apply again.")
        self.status = status  # 0 when there was no answer.


class Served(NamedTuple):
    plural: str
    is_namespaced: bool
    versions: list[str]  # The preferred one first.


@dataclass
class Kube:
    client: httpx.AsyncClient
    kubeconfig: Path  # The same way in, for other programs.
    server_name: str = "kubernetes"
    kinds: dict[Kind, Served] = field(default_factory=dict)
    _slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(16))

    async def discover(self) -> None:
        lists = [await self._request("GET", path, "list its kinds", accept=_DISCOVERY) for path in ("/api", "/apis")]
        kinds: dict[Kind, Served] = {}
        for group in (group for answer in lists for group in answer.json()["items"]):
            for version in group.get("versions", ()):
                for item in (x for x in version.get("resources", ()) if dig(x, "responseKind", "kind")):
                    kind = group["metadata"].get("name", ""), item["responseKind"]["kind"]
                    served = kinds.setdefault(kind, Served(item["resource"], item["scope"] == "Namespaced", []))
                    served.versions.append(version["version"])
        self.kinds = kinds

    async def version(self) -> str:
        return str((await self._request("GET", "/version", "give its version")).json()["gitVersion"])

    def api_versions(self) -> list[str]:
        """As charts ask for them."""
        pairs = [(f"{group}/{x}".lstrip("/"), kind) for (group, kind), its in self.kinds.items() for x in its.versions]
        return sorted({version for version, _ in pairs} | {f"{version}/{kind}" for version, kind in pairs})

    def serves(self, item: Object) -> bool:
        served = self.kinds.get(Ref.of(item).type)
        return served is not None and item["apiVersion"].rpartition("/")[2] in served.versions

    async def get(self, ref: Ref, *, like: Object | None = None, only_metadata: bool = False) -> Object | None:
        if ref.type not in self.kinds:
            return None
        path = self._path(ref, like if like and self.serves(like) else None)
        accept = _METADATA.format("") if only_metadata else "application/json"
        answer = await self._request("GET", path, f"give {ref}", accept=accept, may_lack=True)
        return None if answer.status_code == httpx.codes.NOT_FOUND else answer.json()

    async def list(self, kind: Kind, namespace: str = "", *, only_metadata: bool = False, **query: str) -> list[Object]:
        path = self._path(Ref(*kind, namespace, ""))
        accept = _METADATA.format("List") if only_metadata else None
        answer = await self._request("GET", path, f"list each {kind[1]}", accept=accept, query=query)
        return answer.json()["items"] or []

    async def apply(self, item: Object, manager: str, *, dry_run: bool = False) -> Object:
        """Server-side."""
        ref = Ref.of(item)
        item = for_applying(item)
        query = {"fieldManager": manager, "force": "true"} | ({"dryRun": "All"} if dry_run else {})
        answer = await self._request("PATCH", self._path(ref, item), f"take {ref}", query=query, body=item)
        return dict(answer.json())

    async def merge(self, ref: Ref, patch: Object) -> None:
        await self._request("PATCH", self._path(ref), f"take {ref}", body=patch)

    async def replace(self, item: Object) -> None:
        await self._request("PUT", self._path(ref := Ref.of(item), item), f"take {ref}", body=item)

    async def delete(self, ref: Ref) -> None:
        if ref.type in self.kinds:
            query = {"propagationPolicy": "Background"}
            await self._request("DELETE", self._path(ref), f"delete {ref}", query=query, may_lack=True)

    async def evict(self, pod: Ref) -> None:
        """It fails with the status 429 while a disruption budget forbids it."""
        body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod.name}}
        await self._request("POST", f"{self._path(pod)}/eviction", f"evict {pod}", body=body, may_lack=True)

    async def log(self, pod: Ref, container: str, lines: int, *, previous: bool = False) -> str:
        query = {"container": container, "tailLines": str(lines), "previous": str(previous).lower()}
        return (await self._request("GET", f"{self._path(pod)}/log", f"give the log of {pod}", query=query)).text

    def _path(self, ref: Ref, like: Object | None = None) -> str:
        served = self.kinds[ref.type]
        version = like["apiVersion"].rpartition("/")[2] if like else served.versions[0]
        parts = ["apis", ref.group, version] if ref.group else ["api", version]
        parts += ["namespaces", ref.namespace] if served.is_namespaced and ref.namespace else []
        return "".join(f"/{quote(part, safe='')}" for part in (*parts, served.plural, ref.name) if part)

    async def _request(
        self,
        method: str,
        path: str,
        purpose: str,
        *,
        accept: str | None = None,
        query: dict[str, str] | None = None,
        body: Any = None,
        may_lack: bool = False,
    ) -> httpx.Response:
        patch = "apply-patch+yaml" if "force" in (query or {}) else "merge-patch+json"
        form = f"application/{patch if method == 'PATCH' else 'json'}"
        request = self.client.build_request(
            method,
            path,
            params=query,
            content=body and json.dumps(body, ensure_ascii=False),
            headers={"Accept": accept or "application/json, */*", "Content-Type": form},
            extensions={"sni_hostname": self.server_name},
        )
        for attempt in range(_ATTEMPTS):  # Each of these requests can be sent twice.
            await asyncio.sleep(attempt * 0.3)
            try:
                async with self._slots:
                    answer = await self.client.send(request)
            except httpx.HTTPError as error:
                failure = ApiError("The API does not answer.", 0, str(error) or type(error).__name__)
                if isinstance(error, httpx.TimeoutException):
                    break
                continue
            if answer.is_success or (may_lack and answer.status_code == httpx.codes.NOT_FOUND):
                return answer
            message = dig(answer.json(), "message") if "json" in answer.headers.get("content-type", "") else None
            failure = ApiError(f"The API does not {purpose}.", answer.status_code, message or answer.text[:500])
            if answer.status_code not in (429, 503, 504):
                break
        raise failure
