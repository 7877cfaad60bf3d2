"""Says in the user's words what a bucket's client raised."""

import re

from kubewright.errors import InputError, KubewrightError
from kubewright.masking import Masker, printable
from kubewright.store.clients import HOW_TO_LOG_IN

_NO_BUCKET = ("NoSuchBucket", "ContainerNotFound")
_WRONG_REGION = ("PermanentRedirect", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException")
_BAD_KEYS = ("ExpiredToken", "InvalidToken", "InvalidAuthenticationInfo", "InvalidSecurity")
_LOGGING_IN = re.compile(
    r"(?i)169\.254\.|metadata\.google|credential|token request|oauth2|service account|azure cli|://sts\."
)


def _code(error: Exception) -> str:
    match = re.search(r"<Code>(\w+)</Code>", str(error))
    return match[1] if match else ""


def is_absent(error: Exception) -> bool:
    """Only on the service's own word: a missing bucket and a wrong endpoint answer 404 too."""
    return isinstance(error, FileNotFoundError) and _code(error) in ("NoSuchKey", "BlobNotFound")


def explained(error: Exception, url: str, masker: Masker) -> KubewrightError:
    text = str(error).partition("\n\nDebug source:")[0]
    code = _code(error)
    status = match[1] if (match := re.search(r"status code: (\d{3})", text)) else ""
    # The rest of a service's answer may quote the request, with its signature and token.
    said = re.search(r"<Message>([^<\n]*)", text)
    cause = f"The service answered {status} {code}: {said[1]}" if said else re.split(r"[<\n]", text)[0]
    cause = printable(masker.mask(re.sub(r"\?\S+", "", cause)))[:400]
    log_in = HOW_TO_LOG_IN[url[:2]]
    if code in _NO_BUCKET:
        return InputError(f"The bucket of {url} does not exist.", cause=cause, fix="Create it, or correct url.")
    if code in _WRONG_REGION or "redirect" in text.lower():
        return InputError(f"{url} is in another region.", cause=cause, fix="Set region to the bucket's.")
    if not code and _LOGGING_IN.search(text.replace(url.split("/")[2], "")):
        return InputError(f"There are no credentials for {url}.", cause=cause, fix=log_in)
    if status in ("401", "403") or code in _BAD_KEYS:
        fix = f"Use credentials that may list, read, write and delete there. {log_in}"
        return KubewrightError(f"Access to {url} is denied.", cause=cause, fix=fix)
    if "HTTP error" not in text:
        return KubewrightError(f"Cannot use {url}.", cause=cause, fix="Check url and endpoint, and try again.")
    return KubewrightError(f"Cannot reach {url}.", cause=cause, fix="Check the network and endpoint, and try again.")
