"""Keeps secrets and control characters out of text that other programs hand us."""

import base64
import re

MASK = "<hidden>"

_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|\Z)", re.DOTALL)
_URL_PASSWORD = re.compile(r"(?<=://)([^/\s:@]*):[^/\s]*@")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Masker:
    """Learns each secret as it is read, and hides it from then on, plain or in base64."""

    def __init__(self) -> None:
        self._secrets: set[str] = set()

    def learn(self, *secrets: str) -> None:
        for secret in filter(None, secrets):
            self._secrets |= {secret, base64.b64encode(secret.encode()).decode()}

    def mask(self, text: str) -> str:
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, MASK)
        return hide_passwords(_PRIVATE_KEY.sub(MASK, text))


def hide_passwords(text: str) -> str:
    return _URL_PASSWORD.sub(rf"\1:{MASK}@", text)


def printable(text: str) -> str:
    """Spell out what a terminal would obey, so that a label or a host's output cannot redraw the screen."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
