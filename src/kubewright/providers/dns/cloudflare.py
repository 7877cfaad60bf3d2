"""Cloudflare, which keeps each value as a record of its own. The mark is its comment."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any

import httpx

from kubewright.errors import InputError, KubewrightError
from kubewright.providers.dns import base
from kubewright.providers.dns.base import Change, Json, Mark, RecordSet, SpreadsInAMinute, mark_in, plain, value_of
from kubewright.spec.base import Secret
from kubewright.spec.cloud_keys import Provider
from kubewright.spec.secrets import SecretReader

_ATTEMPTS, _MOST_PAGES, _LEAST_TTL = 4, 400, 60
_PERMIT = "Make a token that may read the zone and edit its DNS."
_TIMEOUT = httpx.Timeout(60, connect=10)
_trust = cache(httpx.create_ssl_context)  # Reading the authorities takes longer than a request.


class Cloudflare(SpreadsInAMinute):
    def __init__(self, domain: str, settings: Provider, reader: SecretReader) -> None:
        self._domain, self._settings, self._reader = domain, settings, reader

    async def zones(self) -> list[str]:
        return [zone["id"] for zone in await self._all("/zones", per_page=50, name=self._domain)]

    async def records(self, zone: str) -> list[RecordSet]:
        groups: dict[tuple[str, str, Mark | None], list[Json]] = defaultdict(list)
        for item in await self._all(f"/zones/{zone}/dns_records", per_page=1000):
            groups[plain(item["name"]), item["type"], mark_in(item.get("comment"))].append(item)
        return [
            RecordSet(name, kind, min(x["ttl"] for x in items), frozenset(map(_value, items)), mark, items)
            for (name, kind, mark), items in groups.items()
        ]

    async def change(self, zone: str, changes: Sequence[Change]) -> None:
        """Values that stay are not touched, because its servers get a batch's changes one by one."""
        batch: dict[str, list[Json]] = defaultdict(list)
        for old, new in changes:
            for item in old.raw if old else ():
                if new is None or _value(item) not in new.values:
                    batch["deletes"].append({"id": item["id"]})
                elif new.mark and item["ttl"] != new.ttl:  # A proxied one has none of its own.
                    batch["puts"].append({"id": item["id"]} | _written(new, _value(item)))
            for value in sorted(new.values.difference(old.values if old else ())) if new else ():
                assert new
                batch["posts"].append(_written(new, value))
        await self._ask("POST", f"/zones/{zone}/dns_records/batch", json=batch)

    async def _all(self, path: str, **query: str | int) -> list[Json]:
        items: list[Json] = []
        for page in range(1, _MOST_PAGES + 1):
            answer = await self._ask("GET", path, params=query | {"page": page})
            items += answer["result"]
            if page >= answer["result_info"]["total_pages"]:
                return items
        raise KubewrightError(f"Cloudflare's list of {path} has over {_MOST_PAGES} pages.", fix="Use a smaller zone.")

    async def _ask(self, method: str, path: str, **more: Any) -> Json:
        """A batch can be sent twice: it is one transaction, and no record can be made or deleted a second time."""
        url = (self._settings.endpoint or "https://api.cloudflare.com/client/v4") + path
        async with httpx.AsyncClient(timeout=_TIMEOUT, headers=self._login, verify=_trust()) as client:
            for attempt in range(_ATTEMPTS):
                if attempt:
                    await base.pause(attempt**2)
                try:
                    answer = await client.request(method, url, **more)
                    body = dict(answer.json())
                except (httpx.HTTPError, ValueError, TypeError) as error:
                    cause = str(error) or type(error).__name__
                    fix = "Check the network, and the provider's endpoint."
                    failure = KubewrightError("Cloudflare does not answer.", cause=cause, fix=fix)
                    continue
                if answer.is_success and body.get("success"):
                    return body
                cause = "\n".join(f"{x.get('code')}: {x.get('message')}" for x in body.get("errors") or ())
                fix = _PERMIT if answer.status_code in (401, 403) else "Run the command again."
                failure = KubewrightError(f"Cloudflare refused {method} {path}.", cause=cause, fix=fix)
                if not (answer.is_server_error or answer.status_code == httpx.codes.TOO_MANY_REQUESTS):
                    break
        raise failure

    @cached_property
    def _login(self) -> dict[str, str]:
        secret = self._settings.token or Secret(env="CLOUDFLARE_API_TOKEN")
        token = self._reader.read(secret).strip()
        if not (token.isascii() and token.isprintable()) or " " in token:
            raise InputError(f"{self._reader.source(secret)} does not hold a Cloudflare token.", fix=_PERMIT)
        return {"Authorization": f"Bearer {token}"}


def _value(item: Json) -> str:
    text = str(item.get("content", ""))
    return f'"{text}"' if item["type"] == "TXT" and not text.startswith('"') else value_of(item["type"], text)


def _written(item: RecordSet, value: str) -> Json:
    written = {"name": item.name, "type": item.type, "content": value, "ttl": max(item.ttl, _LEAST_TTL)}
    return written | ({"comment": item.mark.text, "proxied": False} if item.mark else {})
