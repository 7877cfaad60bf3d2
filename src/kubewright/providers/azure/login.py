"""Chooses the way to log in to Azure, once, for both kubewright and OpenTofu."""

import base64
import os
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import httpx

from kubewright.errors import InputError

if TYPE_CHECKING:
    from azure.core.credentials_async import AsyncTokenCredential

FIX = "Run az login, or export ARM_TENANT_ID and ARM_CLIENT_ID with ARM_CLIENT_SECRET or ARM_OIDC_TOKEN."
# By the provider's name for it, after ARM_: where else a value may come from.
_OTHER_NAMES = {
    "SUBSCRIPTION_ID": ("AZURE_SUBSCRIPTION_ID",),
    "TENANT_ID": ("AZURE_TENANT_ID",),
    "CLIENT_ID": ("AZURE_CLIENT_ID",),
    "CLIENT_SECRET": ("AZURE_CLIENT_SECRET",),
    "CLIENT_CERTIFICATE_PATH": ("AZURE_CLIENT_CERTIFICATE_PATH",),
    "CLIENT_CERTIFICATE_PASSWORD": ("AZURE_CLIENT_CERTIFICATE_PASSWORD",),
    "OIDC_TOKEN_FILE_PATH": ("AZURE_FEDERATED_TOKEN_FILE",),
    "OIDC_REQUEST_URL": ("ACTIONS_ID_TOKEN_REQUEST_URL",),
    "OIDC_REQUEST_TOKEN": ("ACTIONS_ID_TOKEN_REQUEST_TOKEN",),
}
_SECRETS = ("CLIENT_SECRET", "CLIENT_CERTIFICATE", "CLIENT_CERTIFICATE_PASSWORD", "OIDC_TOKEN", "OIDC_REQUEST_TOKEN")
_CHOICES = (
    *_SECRETS,
    *("CLIENT_ID", "CLIENT_ID_FILE_PATH", "CLIENT_SECRET_FILE_PATH", "CLIENT_CERTIFICATE_PATH", "TENANT_ID"),
    *("OIDC_TOKEN_FILE_PATH", "OIDC_REQUEST_URL", "USE_OIDC", "USE_MSI", "USE_AKS_WORKLOAD_IDENTITY"),
)


def variable(name: str) -> str:
    return next(filter(None, map(os.environ.get, (f"ARM_{name}", *_OTHER_NAMES.get(name, ())))), "")


def _is(name: str, *values: str) -> bool:
    return variable(name).lower() in values


def _bytes_of(name: str) -> bytes:
    try:
        return Path(variable(name)).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {variable(name)}: {error.strerror}.", fix=f"Correct ARM_{name}.") from None


def _value(name: str) -> str:
    """Or what its file holds."""
    path = f"{name}_FILE_PATH"
    return variable(name) or (_bytes_of(path).decode(errors="replace").strip() if variable(path) else "")


@dataclass(frozen=True)
class Login:
    """It holds only the variables of its own way, so that OpenTofu can take no other."""

    values: Mapping[str, str] = field(repr=False)

    @property
    def is_cli(self) -> bool:
        return "USE_CLI" in self.values

    @property
    def secrets(self) -> list[str]:
        return [self.values[name] for name in _SECRETS if name in self.values]

    @property
    def variables(self) -> dict[str, str]:
        values = dict.fromkeys(_CHOICES, "") | {"USE_CLI": "false"} | dict(self.values)
        return {f"ARM_{name}": value for name, value in values.items()}

    def credential(self, authority: str, subscription: str) -> "AsyncTokenCredential":
        # Slow to load. The asynchronous ones also ask the authority for nothing but the token.
        from azure.core.pipeline.transport import AsyncioRequestsTransport
        from azure.identity import aio

        values = self.values
        roots = os.environ.get("SSL_CERT_FILE") or True
        tenant = values.get("TENANT_ID", "")
        client = values.get("CLIENT_ID", "")
        if self.is_cli:
            return aio.AzureCliCredential(subscription=subscription, process_timeout=60)
        transport = AsyncioRequestsTransport(connection_verify=roots, connection_timeout=10, read_timeout=60)
        options: dict[str, Any] = {"transport": transport, "retry_total": 2}
        if "USE_MSI" in values:
            return aio.ManagedIdentityCredential(client_id=client or None, **options)
        if certificate := values.get("CLIENT_CERTIFICATE"):
            options |= {"certificate_data": base64.b64decode(certificate), "authority": authority}
            password = values.get("CLIENT_CERTIFICATE_PASSWORD")
            return aio.CertificateCredential(tenant, client, password=password, **options)
        if secret := values.get("CLIENT_SECRET"):
            return aio.ClientSecretCredential(tenant, client, secret, authority=authority, **options)
        return aio.ClientAssertionCredential(tenant, client, self._assertion(), authority=authority, **options)

    def _assertion(self) -> Callable[[], str]:
        def from_github() -> str:
            url = httpx.URL(self.values["OIDC_REQUEST_URL"]).copy_set_param("audience", "api://AzureADTokenExchange")
            answer = httpx.get(url, headers={"Authorization": f"Bearer {self.values['OIDC_REQUEST_TOKEN']}"})
            return str(answer.raise_for_status().json()["value"])

        return (lambda: self.values["OIDC_TOKEN"]) if "OIDC_TOKEN" in self.values else from_github


def chosen() -> Login:
    """In the provider's order. A machine's own identity is asked for only with ARM_USE_MSI."""
    who = {"TENANT_ID": variable("TENANT_ID"), "CLIENT_ID": _value("CLIENT_ID")}
    if all(who.values()) and (proof := _proof()):
        values = who | proof
    elif _is("USE_MSI", "true", "1"):
        values = who | {"USE_MSI": "true"}
    elif not _is("USE_CLI", "false", "0") and shutil.which("az"):
        values = {"USE_CLI": "true"}
    else:
        raise InputError("There are no credentials for Azure.", fix=FIX)
    return Login({name: value for name, value in values.items() if value})


def _proof() -> dict[str, str]:
    certificate = variable("CLIENT_CERTIFICATE")
    if not certificate and variable("CLIENT_CERTIFICATE_PATH"):
        certificate = base64.b64encode(_bytes_of("CLIENT_CERTIFICATE_PATH")).decode()
    if certificate:
        return {
            "CLIENT_CERTIFICATE": certificate,
            "CLIENT_CERTIFICATE_PASSWORD": variable("CLIENT_CERTIFICATE_PASSWORD"),
        }
    if secret := _value("CLIENT_SECRET"):
        return {"CLIENT_SECRET": secret}
    if _is("USE_OIDC", "false", "0"):
        return {}
    if token := _value("OIDC_TOKEN"):
        return {"USE_OIDC": "true", "OIDC_TOKEN": token}
    request = {name: variable(name) for name in ("OIDC_REQUEST_URL", "OIDC_REQUEST_TOKEN")}
    return request | {"USE_OIDC": "true"} if all(request.values()) else {}
