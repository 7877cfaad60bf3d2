"""Asks AWS, with the credentials that OpenTofu gets too."""

import asyncio
import contextlib
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from kubewright.errors import InputError, KubewrightError
from kubewright.spec.cloud_keys import Provider
from kubewright.spec.secrets import SecretReader

if TYPE_CHECKING:
    import boto3

Json = dict[str, Any]
_LOGIN = "Export AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, name a profile, or log in again with aws sso login."
_PERMIT = "Give these credentials the permissions in docs/aws.md, docs/eks.md or docs/dns.md."


class AwsError(KubewrightError):
    code = ""

    @property
    def is_absence(self) -> bool:
        return (
            "NotFound" in self.code
            or self.code.startswith(("NoSuch", "InvalidAMIID"))
            or self.code.endswith(".Malformed")
        )

    @property
    def is_denial(self) -> bool:
        return self.code.startswith(("AccessDenied", "UnauthorizedOperation"))


def provider_settings(settings: Provider) -> Json:
    """OpenTofu's."""
    return {"region": settings.region, "max_retries": 10}


def filters(**wanted: str | list[str]) -> list[Json]:
    """EC2's. An underscore in a name stands for a hyphen."""
    return [{"Name": key.replace("_", "-"), "Values": [x] if isinstance(x, str) else x} for key, x in wanted.items()]


def tags_of(item: Json) -> dict[str, str]:
    return {tag["Key"]: tag.get("Value", "") for tag in item.get("Tags") or item.get("TagSet") or ()}


def ipv6_of(instance: Json) -> str | None:
    links = (link for link in instance["NetworkInterfaces"] if link["Attachment"]["DeviceIndex"] == 0)
    return next((item["Ipv6Address"] for link in links for item in link.get("Ipv6Addresses", ())), None)


@contextlib.contextmanager
def _explained(call: str) -> Iterator[None]:
    from botocore import exceptions, parsers

    try:
        yield
    except exceptions.ClientError as failure:
        said = failure.response.get("Error", {})
        error = AwsError(f"AWS refused {call}: {said.get('Code')}.", cause=said.get("Message", ""))
        error.code = said.get("Code") or ""
        is_login = any(word in error.code for word in ("Token", "Signature", "AuthFailure"))
        error.fix = _PERMIT if error.is_denial else _LOGIN * is_login
        raise error from None
    except (
        exceptions.ConnectionError,
        exceptions.HTTPClientError,
        exceptions.WaiterError,
        parsers.ResponseParserError,
    ) as failure:
        raise KubewrightError(
            f"AWS does not answer {call}.", cause=str(failure), fix="Check region and the network."
        ) from None
    except exceptions.BotoCoreError as failure:
        raise InputError("There are no credentials for AWS.", cause=str(failure), fix=_LOGIN) from None


class Account:
    def __init__(self, settings: Provider, reader: SecretReader) -> None:
        self._settings = settings
        self._reader = reader
        self._clients = dict[str, Any]()

    @cached_property
    def _session(self) -> "boto3.Session":
        import boto3  # Slow to load, and other providers do without it.

        settings = self._settings
        keys = (self._reader.read(secret) if secret else None for secret in (settings.access_key, settings.secret_key))
        return boto3.Session(next(keys), next(keys), region_name=settings.region, profile_name=settings.profile)

    def _client(self, service: str) -> Any:
        """Not in a thread: a session is not safe there."""
        from botocore.config import Config

        if service not in self._clients:
            limits = Config(connect_timeout=10, read_timeout=60, retries={"mode": "standard", "max_attempts": 6})
            client: Any = self._session.client
            self._clients[service] = client(service, endpoint_url=self._settings.endpoint, config=limits)
        return self._clients[service]

    async def call(self, service: str, operation: str, **arguments: Any) -> Json:
        with _explained(f"{service} {operation}"):
            return dict(await asyncio.to_thread(getattr(self._client(service), operation), **arguments))

    async def all(self, service: str, operation: str, key: str, **arguments: Any) -> list[Json]:
        """From every page. Empty if what the arguments name does not exist."""
        try:
            with _explained(f"{service} {operation}"):
                if not (client := self._client(service)).can_paginate(operation):
                    return list((await self.call(service, operation, **arguments))[key])
                pages = client.get_paginator(operation).paginate(**arguments)
                return await asyncio.to_thread(lambda: [item for page in pages for item in page.get(key, ())])
        except AwsError as error:
            if error.is_absence:
                return []
            raise

    async def wait(self, service: str, condition: str, **arguments: Any) -> None:
        with _explained(f"{service} with {condition}"):
            waiter = self._client(service).get_waiter(condition)
            await asyncio.to_thread(waiter.wait, WaiterConfig={"Delay": 3, "MaxAttempts": 100}, **arguments)

    async def one(self, service: str, operation: str, key: str, **arguments: Any) -> Json | None:
        try:
            return dict((await self.call(service, operation, **arguments))[key])
        except AwsError as error:
            if error.is_absence:
                return None
            raise

    async def proof_of_identity(self, header: str, value: str) -> str:
        """A signed address at which STS tells who these credentials are, to whoever sends that header."""

        def add_header(request: Any, **_: object) -> None:
            request.headers[header] = value

        with _explained("the login"):
            client = self._client("sts")
            event = "before-sign.sts.GetCallerIdentity"
            client.meta.events.register(event, add_header)
            try:
                return str(await asyncio.to_thread(client.generate_presigned_url, "get_caller_identity", {}, 60, "GET"))
            finally:
                client.meta.events.unregister(event, add_header)

    async def variables(self) -> dict[str, str]:
        """For OpenTofu, which so cannot end up in another account than the one that was looked at."""
        with _explained("the login"):
            credentials = self._session.get_credentials()
            assert credentials, "the account was looked at first"
            keys = await asyncio.to_thread(credentials.get_frozen_credentials)
        self._reader.masker.learn(keys.secret_key or "", keys.token or "")
        return {
            "AWS_ACCESS_KEY_ID": keys.access_key or "",
            "AWS_SECRET_ACCESS_KEY": keys.secret_key or "",
            "AWS_SESSION_TOKEN": keys.token or "",
            "AWS_PROFILE": "",
            "AWS_DEFAULT_PROFILE": "",
            "AWS_EC2_METADATA_DISABLED": "true",
        } | ({"AWS_ENDPOINT_URL": self._settings.endpoint} if self._settings.endpoint else {})
