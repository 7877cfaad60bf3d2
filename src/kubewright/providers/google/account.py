"""Asks Google, with the credentials that OpenTofu gets too."""

import asyncio
import functools
import json
import os
from datetime import UTC, datetime, timedelta
from typing import Any

import httpx

from kubewright.errors import InputError, KubewrightError
from kubewright.spec.cloud_keys import Provider
from kubewright.spec.secrets import SecretReader

Json = dict[str, Any]

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform", "https://www.googleapis.com/auth/userinfo.email"]
_TOKEN, _KEY = "GOOGLE_OAUTH_ACCESS_TOKEN", "GOOGLE_CREDENTIALS"
_LOGIN = "Run gcloud auth application-default login, export GOOGLE_APPLICATION_CREDENTIALS, or set credentials."
# The provider's names for each API's address.
_ENDPOINTS = {
    "container": ("container",),
    "compute": ("compute",),
    "dns": ("dns",),
    "iam": ("iam", "iam_beta"),
    "cloudresourcemanager": ("resource_manager",),
}
_ATTEMPTS, _MOST_PAGES = 4, 200


class GoogleError(KubewrightError):
    status = 0


class Account:
    def __init__(self, settings: Provider, reader: SecretReader) -> None:
        self._settings = settings
        self._reader = reader
        self._renewing = asyncio.Lock()

    def provider_settings(self) -> Json:
        settings = self._settings
        own = {"project": settings.project, "region": settings.region, "add_terraform_attribution_label": False}
        names = ((name, api) for api, names in _ENDPOINTS.items() for name in names if settings.endpoint)
        return own | {f"{name}_custom_endpoint": self._base(api) for name, api in names}

    async def variables(self) -> dict[str, str]:
        """Without those that only OpenTofu would read, so that it cannot act as someone else."""
        others = ("GOOGLE_CLOUD_KEYFILE_JSON", "GCLOUD_KEYFILE_JSON", "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT")
        return dict.fromkeys(others, "") | {_TOKEN: self._given_token, _KEY: "" if self._given_token else self._key}

    async def token(self) -> tuple[str, datetime]:
        """And when to ask again."""
        if self._given_token:
            self._reader.masker.learn(self._given_token)
            return self._given_token, datetime.now(UTC) + timedelta(minutes=5)
        async with self._renewing:
            token, expiry = await asyncio.to_thread(self._renewed)
        self._reader.masker.learn(token)
        return token, expiry

    @property
    def _given_token(self) -> str:
        return "" if self._settings.credentials else os.environ.get(_TOKEN, "").strip()

    @functools.cached_property
    def _key(self) -> str:
        secret = self._settings.credentials
        return self._reader.read(secret) if secret else os.environ.get(_KEY, "")

    @functools.cached_property
    def _credentials(self) -> Any:
        import google.auth  # Slow to load, and other providers do without it.
        from google.oauth2 import service_account

        if not self._key:
            return google.auth.default(_SCOPES)[0]
        try:
            made: Any = service_account.Credentials.from_service_account_info
            return made(json.loads(self._key), scopes=_SCOPES)
        except (ValueError, AttributeError, TypeError):  # No detail: it could quote the key.
            source = self._reader.source(self._settings.credentials) if self._settings.credentials else _KEY
            raise InputError(f"{source} is not a service account's key.", fix="Give the key's JSON, whole.") from None

    def _renewed(self) -> tuple[str, datetime]:
        from google.auth import exceptions
        from google.auth.transport.requests import Request

        try:
            if not self._credentials.valid:
                self._credentials.refresh(Request())
        except exceptions.TransportError as error:
            raise KubewrightError(
                "Google's login does not answer.", cause=str(error), fix="Check the network."
            ) from None
        except exceptions.GoogleAuthError as error:
            raise InputError("There are no credentials for Google.", cause=str(error.args[0]), fix=_LOGIN) from None
        return self._credentials.token, self._credentials.expiry.replace(tzinfo=UTC) - timedelta(minutes=3)

    def _base(self, api: str) -> str:
        if self._settings.endpoint:
            return f"{self._settings.endpoint}/{api}/v1/"
        return f"https://{api}.googleapis.com/{f'{api}/' * (api in ('compute', 'dns'))}v1/"

    async def get(self, api: str, path: str, **query: str) -> Json | None:
        """`path` starts below the project, or with `projects/`. None if there is no such thing."""
        return await self.request("GET", api, path, query)

    async def all(self, api: str, path: str, key: str = "items") -> list[Json]:
        """From every page, and every zone of an aggregated list."""
        items: list[Json] = []
        query: dict[str, str] = {}
        for _ in range(_MOST_PAGES):
            page = await self.get(api, path, **query) or {}
            if isinstance(listed := page.get(key, []), dict):
                listed = [item for zone in listed.values() for item in zone.get(path.rpartition("/")[2], ())]
            items += listed
            if not (query := {"pageToken": page["nextPageToken"]} if page.get("nextPageToken") else {}):
                return items
        raise KubewrightError(f"Google's list of {path} has more than {_MOST_PAGES} pages.")

    async def request(
        self, method: str, api: str, path: str, query: dict[str, str], sent: Json | None = None
    ) -> Json | None:
        url = self._base(api) + (path if path.startswith("projects/") else f"projects/{self._settings.project}/{path}")
        headers = {"Authorization": f"Bearer {(await self.token())[0]}"}
        async with httpx.AsyncClient(timeout=httpx.Timeout(60, connect=10), verify=_trust()) as client:
            for attempt in range(_ATTEMPTS):  # Each of these requests can be sent twice.
                await asyncio.sleep(attempt**2 / 4)
                try:
                    answer = await client.request(method, url, params=query, headers=headers, json=sent)
                    body = (
                        answer.json() if answer.is_success or "json" in answer.headers.get("content-type", "") else {}
                    )
                except (httpx.HTTPError, ValueError) as error:
                    cause = str(error) or type(error).__name__
                    failure = GoogleError(f"Google's {api} API does not answer.", cause=cause, fix="Check the network.")
                    continue
                if answer.is_success or answer.status_code == httpx.codes.NOT_FOUND:
                    return dict(body) if answer.is_success else None
                failure = self._refusal(api, path, answer.status_code, body.get("error", {}).get("message", ""))
                if answer.status_code < 500 and answer.status_code != httpx.codes.TOO_MANY_REQUESTS:
                    break
        raise failure

    def _refusal(self, api: str, path: str, status: int, message: str) -> GoogleError:
        roles = "Check the project, and give these credentials the roles in docs/gke.md, docs/google.md or docs/dns.md."
        fix = {401: _LOGIN, 403: roles}.get(status)
        if status == 403 and "disabled" in message:
            fix = f"Run gcloud services enable {api}.googleapis.com --project {self._settings.project}"
        error = GoogleError(f"Google refused {path} ({status}).", cause=message, fix=fix or "Run the command again.")
        error.status = status
        return error


_trust = functools.cache(httpx.create_ssl_context)  # Reading the authorities takes longer than a request.
