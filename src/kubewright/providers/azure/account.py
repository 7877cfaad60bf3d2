"""Asks Azure's Resource Manager, with the credentials that OpenTofu gets too."""

import asyncio
import time
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import httpx

from kubewright.errors import InputError, KubewrightError
from kubewright.providers.azure import login
from kubewright.spec.cloud_keys import Provider
from kubewright.spec.secrets import SecretReader
from kubewright.tools import process

if TYPE_CHECKING:
    from azure.core.credentials import AccessToken

Json = dict[str, Any]
_ATTEMPTS, _LONGEST_PAUSE, _MOST_PAGES, _RENEWAL_SECONDS = 4, 30, 200, 300
_OPERATION_SECONDS = 900


class _Hosts(NamedTuple):
    manager: str
    authority: str
    audience: str


_PUBLIC = _Hosts("https://management.azure.com", "https://login.microsoftonline.com", "https://management.azure.com")
_OTHER_CLOUDS = {"usgovernment": "management.usgovcloudapi.net", "china": "management.chinacloudapi.cn"}


class AzureError(KubewrightError):
    status = 0


def properties(item: Json | None) -> Json:
    return (item or {}).get("properties") or {}


class Account:
    def __init__(self, settings: Provider, reader: SecretReader) -> None:
        self._settings, self._masker = settings, reader.masker
        self._subscription = settings.subscription or login.variable("SUBSCRIPTION_ID").lower()
        self._known_hosts: _Hosts | None = None
        self._tokens: dict[str, AccessToken] = {}
        self._one_login = asyncio.Lock()

    def provider_settings(self) -> Json:
        """Registering takes rights to the whole subscription, and the provider would do it for dozens of services."""
        return {
            "features": {},
            "resource_provider_registrations": "none",
            "subscription_id": self._settings.subscription,
            "metadata_host": self._settings.endpoint and self._settings.endpoint.removeprefix("https://"),
        }

    async def variables(self) -> dict[str, str]:
        """For OpenTofu, which so cannot end up in another subscription than the one that was looked at."""
        checks = {f"ARM_PROVIDER_ENHANCED_VALIDATION{end}": "" for end in ("_LOCATIONS", "_RESOURCE_PROVIDERS")}
        own = {"SUBSCRIPTION_ID": await self.subscription(), "PROVIDER_ENHANCED_VALIDATION": "false"}
        own |= {"SKIP_PROVIDER_REGISTRATION": ""}
        return self._login().variables | checks | {f"ARM_{name}": value for name, value in own.items()}

    async def subscription(self) -> str:
        if not self._subscription and self._login().is_cli:
            try:
                self._subscription = (await process.run("az", "account", "show", "--query=id", "-otsv")).strip()
            except KubewrightError as error:
                raise InputError("az knows no subscription.", cause=error.cause, fix="Run az login.") from None
        if not self._subscription:
            fix = "Set the provider's subscription, or export ARM_SUBSCRIPTION_ID."
            raise InputError("No subscription of Azure is named.", fix=fix)
        return self._subscription

    async def root(self) -> str:
        """How its resources' ids begin."""
        return f"/subscriptions/{await self.subscription()}"

    async def token(self, audience: str) -> "AccessToken":
        from azure.core.exceptions import AzureError as SdkError

        async with self._one_login:
            if audience not in self._tokens or self._tokens[audience].expires_on < time.time() + _RENEWAL_SECONDS:
                way = self._login()
                authority = (await self._hosts()).authority
                try:
                    async with way.credential(authority, await self.subscription()) as credential:
                        self._tokens[audience] = await credential.get_token(f"{audience}/.default")
                except (SdkError, httpx.HTTPError, OSError, ValueError) as error:
                    cause = error.message if isinstance(error, SdkError) else str(error)
                    raise InputError("Cannot log in to Azure.", cause=cause, fix=login.FIX) from None
                self._masker.learn(self._tokens[audience].token)
            return self._tokens[audience]

    async def call(self, method: str, path: str, version: str, **query: str) -> Json:
        return _body(await self._ask(method, await self._url(path, version, query)))

    async def change(
        self, method: str, path: str, version: str, body: Json | None = None, headers: dict[str, str] | None = None
    ) -> None:
        """Returns once Azure has done it. It may be asked for twice."""
        answer = await self._ask(method, await self._url(path, version, {}), body, headers)
        if not answer.is_success:
            raise _refusal(answer)
        link = answer.headers.get("Azure-AsyncOperation")
        deadline = time.monotonic() + _OPERATION_SECONDS
        while link and (operation := await self._follow(link)).get("status") != "Succeeded":
            if operation.get("status") in ("Failed", "Canceled") or time.monotonic() > deadline:
                cause = (operation.get("error") or {}).get("message") or f"It is {operation.get('status')}."
                raise KubewrightError(
                    f"Azure did not finish {method} {path}.", cause=cause, fix="Run the command again."
                )
            await asyncio.sleep(_pause_after(answer, 5))

    async def get(self, path: str, version: str, **query: str) -> Json | None:
        """None only if Azure says that there is none."""
        try:
            return await self.call("GET", path, version, **query)
        except AzureError as error:
            if error.status == 404:
                return None
            raise

    async def all(self, path: str, version: str, **query: str) -> list[Json]:
        """From every page. Empty if what holds them does not exist."""
        page = await self.get(path, version, **query) or {}
        items = list[Json]()
        for _ in range(_MOST_PAGES):
            items += page.get("value") or ()
            if not (link := page.get("nextLink")):
                return items
            page = await self._follow(link)
        raise KubewrightError(f"Azure's list of {path} has over {_MOST_PAGES} pages.", fix="Run the command again.")

    async def _url(self, path: str, version: str, query: dict[str, str]) -> httpx.URL:
        return httpx.URL((await self._hosts()).manager + path, params={"api-version": version} | query)

    async def _follow(self, link: str) -> Json:
        """The token goes to no other host, whatever the link says."""
        url = httpx.URL((await self._hosts()).manager, raw_path=httpx.URL(link).raw_path)
        return _body(await self._ask("GET", url))

    def _login(self) -> login.Login:
        """Afresh, because a federated token's file is rewritten as it expires."""
        self._masker.learn(*(way := login.chosen()).secrets)
        return way

    @cached_property
    def _trust(self) -> Any:
        try:
            return httpx.create_ssl_context()
        except OSError as error:
            raise InputError(
                f"Cannot read the certificate authorities: {error}.", fix="Correct SSL_CERT_FILE."
            ) from None

    async def _hosts(self) -> _Hosts:
        if self._known_hosts is None:
            cloud = login.variable("ENVIRONMENT").lower()
            if cloud not in ("", "public", "global", *_OTHER_CLOUDS):
                raise InputError(f"ARM_ENVIRONMENT is {cloud}.", fix="Write public, usgovernment or china.")
            host = self.provider_settings()["metadata_host"] or login.variable("METADATA_HOSTNAME")
            host = host or _OTHER_CLOUDS.get(cloud)
            self._known_hosts = await self._hosts_of(host) if host else _PUBLIC
        return self._known_hosts

    async def _hosts_of(self, host: str) -> _Hosts:
        url = httpx.URL(f"https://{host}/metadata/endpoints?api-version=2022-09-01")
        said = _body(await self._send("GET", url, {}))
        try:
            manager = said["resourceManager"].rstrip("/")
            return _Hosts(manager, said["authentication"]["loginEndpoint"].rstrip("/"), manager)
        except (KeyError, TypeError, AttributeError):
            raise InputError(f"{host} is no endpoint of Azure.", fix="Correct the provider's endpoint.") from None

    async def _ask(
        self, method: str, url: httpx.URL, body: Json | None = None, headers: dict[str, str] | None = None
    ) -> httpx.Response:
        token = await self.token((await self._hosts()).audience)
        return await self._send(method, url, {"Authorization": f"Bearer {token.token}"} | (headers or {}), body)

    async def _send(
        self, method: str, url: httpx.URL, headers: dict[str, str], body: Json | None = None
    ) -> httpx.Response:
        """It tries again, so it is only for requests that can be made twice."""
        async with httpx.AsyncClient(verify=self._trust, timeout=httpx.Timeout(60, connect=10)) as client:
            for attempt in range(1, _ATTEMPTS + 1):
                pause = attempt / 2
                try:
                    answer = await client.request(method, url, headers=headers, json=body)
                except httpx.HTTPError as error:
                    if attempt == _ATTEMPTS:
                        what = f"Azure does not answer at {url.host}."
                        cause = str(error) or type(error).__name__
                        raise KubewrightError(what, cause=cause, fix="Check the network, and endpoint.") from None
                else:
                    if attempt == _ATTEMPTS or not (answer.status_code == 429 or answer.is_server_error):
                        break
                    pause = _pause_after(answer, pause)
                await asyncio.sleep(pause)
        return answer


def _pause_after(answer: httpx.Response, usual: float) -> float:
    return min(int(asked), _LONGEST_PAUSE) if (asked := answer.headers.get("Retry-After", "")).isdecimal() else usual


def _parsed(answer: httpx.Response) -> Any:
    try:
        return answer.json()
    except ValueError:
        return None


def _body(answer: httpx.Response) -> Json:
    """The few lists that come bare are given the shape of the others."""
    if answer.is_success and isinstance(body := _parsed(answer), dict | list):
        return body if isinstance(body, dict) else {"value": body}
    raise _refusal(answer)


def _refusal(answer: httpx.Response) -> KubewrightError:
    body = _parsed(answer)
    said = (body.get("error") or body) if isinstance(body, dict) else {}
    said = said if isinstance(said, dict) else {"message": str(said)}
    code = said.get("code") or f"status {answer.status_code}"
    request = answer.request
    if code in ("SubscriptionNotFound", "InvalidSubscriptionId"):  # Its 404 says nothing about the resource.
        fix = "Correct the provider's subscription, or ARM_SUBSCRIPTION_ID."
        return InputError("Azure does not know this subscription.", cause=said.get("message", ""), fix=fix)
    fixes = {
        401: login.FIX,
        403: "Give these credentials the permissions in docs/aks.md, docs/azure.md or docs/dns.md.",
    }
    what = f"Azure refused {request.method} {request.url.path}: {code}."
    error = AzureError(what, cause=said.get("message", ""), fix=fixes.get(answer.status_code, "Run the command again."))
    error.status = answer.status_code
    return error
