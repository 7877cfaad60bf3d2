"""The part of AWS's credential chain that obstore lacks: the profiles in `~/.aws`."""

import configparser
import json
import os
import shutil
import subprocess
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING

from kubewright import files
from kubewright.errors import InputError
from kubewright.masking import Masker

if TYPE_CHECKING:
    from obstore.store import S3Credential

Provider = Callable[[], "S3Credential"]

FIX = "Set access_key and secret_key, export AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or name an AWS_PROFILE."
_KNOWN_TO_OBSTORE = (
    "AWS_ACCESS_KEY_ID",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
)
_NEEDS_THE_CLI = {"role_arn", "sso_session", "sso_start_url", "credential_process", "login_session"}


def fixed(key: str, secret: str, token: str | None = None) -> Provider:
    """As plain settings, obstore would pair the keys with a session token from the environment."""
    return lambda: {"access_key_id": key, "secret_access_key": secret, "token": token, "expires_at": None}


def region() -> str | None:
    return os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or _profile().get("region")


def credentials(url: str, masker: Masker) -> Provider | None:
    """None leaves it to obstore: the environment, then the machine's own role."""
    if any(map(os.environ.get, _KNOWN_TO_OBSTORE)):
        return None
    profile = _profile()
    if _NEEDS_THE_CLI & profile.keys():
        _exported(masker)  # Here its error reaches the user whole.
        return lambda: _exported(masker)
    if (key := profile.get("aws_access_key_id")) and (secret := profile.get("aws_secret_access_key")):
        masker.learn(secret, profile.get("aws_session_token", ""))
        return fixed(key, secret, profile.get("aws_session_token"))
    if not profile and (name := os.environ.get("AWS_PROFILE")):
        raise InputError(f"There are no credentials for {url}.", cause=f"There is no profile {name}.", fix=FIX)
    if os.environ.get("AWS_EC2_METADATA_DISABLED", "").lower() == "true":  # obstore would ask all the same.
        raise InputError(f"There are no credentials for {url}.", fix=FIX)
    return None


def _profile() -> dict[str, str]:
    name = os.environ.get("AWS_PROFILE") or "default"
    found = dict[str, str]()
    for variable, file, sections in (
        ("AWS_CONFIG_FILE", "config", [f"profile {name}", *["default"] * (name == "default")]),
        ("AWS_SHARED_CREDENTIALS_FILE", "credentials", [name]),
    ):
        path = os.environ.get(variable) or files.home() / ".aws" / file
        parser = configparser.RawConfigParser(strict=False)
        try:
            parser.read(path, encoding="utf-8")
        except (configparser.Error, ValueError):  # No detail: it would quote the keys.
            raise InputError(f"{path} is not a valid AWS settings file.", fix="Correct it.") from None
        for section in filter(parser.has_section, sections):
            found.update(parser[section])
    return found


def _exported(masker: Masker) -> "S3Credential":
    what = "The AWS profile gives no credentials."
    if not shutil.which("aws"):
        raise InputError(what, cause="It needs the aws command, which is not on PATH.", fix=f"Install it. Or: {FIX}")
    command = ["aws", "configure", "export-credentials", "--format", "process"]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=30, check=True)
        answer = json.loads(done.stdout)
        masker.learn(answer["SecretAccessKey"], answer.get("SessionToken"))
        return {
            "access_key_id": answer["AccessKeyId"],
            "secret_access_key": answer["SecretAccessKey"],
            "token": answer.get("SessionToken"),
            "expires_at": datetime.fromisoformat(answer["Expiration"]) if answer.get("Expiration") else None,
        }
    except (subprocess.SubprocessError, OSError, ValueError, KeyError, TypeError) as error:
        said = error.stderr.strip() if isinstance(error, subprocess.CalledProcessError) else ""
        fix = "Log in, as with aws sso login, until aws configure export-credentials works."
        raise InputError(what, cause=masker.mask(said), fix=fix) from None
