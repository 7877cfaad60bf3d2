"""obstore's client for each cloud, made from the file's settings. Loading obstore is left until one is needed."""

import os
import shutil
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, quote

from kubewright.errors import InputError
from kubewright.spec.model import Bucket
from kubewright.spec.secrets import SecretReader
from kubewright.store import aws

if TYPE_CHECKING:
    from obstore.store import AzureStore, GCSStore, S3Store

    Client = S3Store | GCSStore | AzureStore

GOOGLE = "https://storage.googleapis.com"
RETRIES = 6  # Google takes about one write a second to one name, and answers 429 to more.
# A snapshot takes as long as it takes. All else must fail well within a lease's life.
SECONDS, SECONDS_FOR_FILES = 15, 3600

HOW_TO_LOG_IN = {
    "s3": aws.FIX,
    "gs": "Run gcloud auth application-default login, or point GOOGLE_APPLICATION_CREDENTIALS at a service account's "
    "key. Federated and impersonated credentials do not work: export their token as GOOGLE_BEARER_TOKEN.",
    "az": "Set sas_token, run az login, or export AZURE_STORAGE_ACCOUNT_KEY or a service principal's AZURE_ variables.",
}
_GOOGLE_LOGINS = ("GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_SERVICE_ACCOUNT", "SERVICE_ACCOUNT", "GOOGLE_BEARER_TOKEN")
_AZURE_LOGINS = (
    "AZURE_CLIENT_ID",
    "AZURE_CREDENTIAL_TYPE",
    *(f"AZURE_STORAGE_{name}" for name in ("ACCOUNT_KEY", "ACCESS_KEY", "SAS_KEY", "SAS_TOKEN", "TOKEN")),
)
_SECRET_VARIABLES = (
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "GOOGLE_BEARER_TOKEN",
    "AZURE_CLIENT_SECRET",
    *_AZURE_LOGINS[2:],
)


def connect(settings: Bucket, reader: SecretReader, *, for_files: bool = False) -> "Client":
    """For the whole bucket, whatever path the URL has."""
    from obstore.store import AzureStore, GCSStore, S3Store

    scheme, _, bucket, *_ = (settings.url or "").split("/")
    reader.masker.learn(*(os.environ.get(name, "") for name in _SECRET_VARIABLES))
    if scheme == "az:":
        return AzureStore(bucket, **_azure(settings, reader), **_limits(settings.endpoint, for_files))
    if scheme == "gs:" and not settings.access_key:
        _require_google_login(settings.url or "")
        return GCSStore(bucket, **_given(base_url=settings.endpoint), **_limits(settings.endpoint, for_files))
    if scheme == "gs:":  # HMAC keys sign as S3's do.
        endpoint = settings.endpoint or GOOGLE
        region = "auto"
    else:
        endpoint = settings.endpoint or os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL", "")
        region = settings.region or aws.region() or "us-east-1"
    if settings.access_key and settings.secret_key:
        keys: aws.Provider | None = aws.fixed(reader.read(settings.access_key), reader.read(settings.secret_key))
    else:
        keys = aws.credentials(settings.url or "", reader.masker)
    # Both spellings, because the second would win from the environment.
    options = _given(endpoint=endpoint, aws_endpoint_url_s3=endpoint, region=region, credential_provider=keys)
    return S3Store(bucket, disable_bulk_delete=True, **options, **_limits(endpoint, for_files))


def _require_google_login(url: str) -> None:
    """With none, obstore asks the machine's metadata service, even where that is switched off."""
    has_login = any(name.startswith(_GOOGLE_LOGINS) and value for name, value in os.environ.items())
    has_login = has_login or (Path.home() / ".config/gcloud/application_default_credentials.json").exists()
    if os.environ.get("NO_GCE_CHECK", "").lower() == "true" and not has_login:
        fix = "Run gcloud auth application-default login, or export GOOGLE_APPLICATION_CREDENTIALS."
        raise InputError(f"There are no credentials for {url}.", fix=fix)


def _azure(settings: Bucket, reader: SecretReader) -> dict[str, Any]:
    account = (
        settings.account or os.environ.get("AZURE_STORAGE_ACCOUNT_NAME") or os.environ.get("AZURE_STORAGE_ACCOUNT")
    )
    if not account:
        raise InputError(f"{settings.url} names no storage account.", fix="Add account beside url.")
    options = _given(account_name=account, endpoint=settings.endpoint)
    if settings.sas_token:
        pairs = parse_qsl(reader.read(settings.sas_token).removeprefix("?").replace("+", "%2B"))
        if not (signature := dict(pairs).get("sig")):
            fix = "Give the whole token, like sv=...&sig=..."
            raise InputError(f"{reader.source(settings.sas_token)} is not a SAS token.", fix=fix)
        reader.masker.learn(signature, quote(signature, safe=""))
        return options | {"credential_provider": lambda: {"sas_token": pairs, "expires_at": None}}
    if not any(map(os.environ.get, _AZURE_LOGINS)) and shutil.which("az"):
        return options | {"use_azure_cli": True}
    return options


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value}


def _limits(endpoint: str | None, for_files: bool) -> dict[str, Any]:
    backoff = {"init_backoff": timedelta(seconds=0.2), "max_backoff": timedelta(seconds=2), "base": 2}
    patience = timedelta(seconds=240 if for_files else SECONDS)
    return {
        "client_options": {
            "allow_http": (endpoint or "").startswith("http://"),
            "timeout": timedelta(seconds=SECONDS_FOR_FILES if for_files else SECONDS),
            "read_timeout": patience,
        },
        "retry_config": {"max_retries": RETRIES, "retry_timeout": patience, "backoff": backoff},
    }
