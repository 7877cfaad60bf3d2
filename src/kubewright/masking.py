"""Keeps secrets and control characters out of text that other programs hand us."""

import base64
import re

MASK = "<hidden>"

_KEY_BEGIN, _KEY_END = "-----BEGIN [A-Z ]*PRIVATE KEY-----", "-----END [A-Z ]*PRIVATE KEY-----"
_PRIVATE_KEY = re.compile(rf"{_KEY_BEGIN}.*?({_KEY_END}|\Z)", re.DOTALL)
_ENCODED_PEM = re.compile("LS0tLS1CRUdJTi[A-Za-z0-9+/=]*")  # "-----BEGIN " in base64, as in a kubeconfig.
_KEY_LINE = re.compile("[A-Za-z0-9+/=]{16,}")
_SHORTEST_FRAGMENT = 8  # A shorter one would match harmless text.
_URL_PASSWORD = re.compile(r"(?<=://)([^/\s:@]*):[^/\s]*@")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Masker:
    """Learns each secret as it is read, and hides it from then on, plain or in base64."""

    def __init__(self) -> None:
        self._secrets: set[str] = set()

    def learn(self, *secrets: str) -> None:
        for secret in filter(None, secrets):
            self._secrets |= {secret, *_in_base64(secret), *filter(_KEY_LINE.fullmatch, secret.splitlines())}

    def mask(self, text: str) -> str:
        text = _ENCODED_PEM.sub(MASK, _PRIVATE_KEY.sub(MASK, text))
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, MASK)
        return hide_passwords(text)


class LineMasker:
    """Masks output that arrives a line at a time, where a private key spans several."""

    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._open_key = ""

    def mask(self, line: str) -> str:
        text = self._open_key + line
        keys = list(_PRIVATE_KEY.finditer(text))
        self._open_key = "-----BEGIN PRIVATE KEY-----" if keys and not keys[-1][1] else ""
        return self._masker.mask(text)


def _in_base64(secret: str) -> set[str]:
    """On its own, and at each of the three offsets that it can have within longer encoded text."""
    data = secret.encode(errors="surrogateescape")
    aligned = (data[start:] for start in range(3))
    fragments = (base64.b64encode(part[: len(part) // 3 * 3]).decode() for part in aligned)
    return {base64.b64encode(data).decode(), *(text for text in fragments if len(text) >= _SHORTEST_FRAGMENT)}


def hide_passwords(text: str) -> str:
    return _URL_PASSWORD.sub(rf"\1:{MASK}@", text)


def printable(text: str) -> str:
    """Spell out what a terminal would obey, so that a label or a host's output cannot redraw the screen."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
