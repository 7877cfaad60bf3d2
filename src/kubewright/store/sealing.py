"""Encryption with a passphrase. Equal inputs give equal output, so a sealed file on a host does not read as drift."""

import base64
import functools
import json
import unicodedata
from typing import Literal

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt
from pydantic import BaseModel, Field

from kubewright.errors import InputError, KubewrightError, RefusedError

# Above that of plain documents, so that a release without encryption refuses a sealed one and does not misread it.
FORMAT = 2
COST = 17  # scrypt's N is 2 to this power: 128 MB of memory.


class WrongPassphraseError(InputError):
    """The passphrase is wrong or missing. Data that was altered looks the same."""


class _Envelope(BaseModel):
    format: int
    cipher: Literal["scrypt-aes-siv"] = "scrypt-aes-siv"
    salt: str
    cost: int = Field(ge=1, le=20)  # A damaged number must not use up the memory.
    sealed: str


def seal(data: bytes, passphrase: str, salt: str, purpose: str) -> bytes:
    """`purpose` is not stored: `unseal` must be given the same."""
    sealed = _cipher(passphrase, salt, COST).encrypt(data, [purpose.encode()])
    envelope = _Envelope(format=FORMAT, salt=salt, cost=COST, sealed=base64.b64encode(sealed).decode())
    return json.dumps(envelope.model_dump()).encode() + b"\n"


def unseal(sealed: bytes, passphrase: str, purpose: str) -> bytes:
    try:
        fields = json.loads(sealed)
        if fields["format"] > FORMAT:
            raise RefusedError("A newer kubewright encrypted this.", fix="Upgrade kubewright.")
        envelope = _Envelope.model_validate(fields)
        cipher = _cipher(passphrase, envelope.salt, envelope.cost)
        return cipher.decrypt(base64.b64decode(envelope.sealed), [purpose.encode()])
    except InvalidTag:
        cause = "It was encrypted with another passphrase, or altered or renamed since."
        fix = "Give the passphrase that it was written with."
        raise WrongPassphraseError("The passphrase does not fit.", cause=cause, fix=fix) from None
    except (ValueError, KeyError, TypeError):
        raise KubewrightError("The encrypted data is damaged.", fix="Use another copy of it.") from None


def salt_of(data: bytes) -> str | None:
    """None for data that is not sealed."""
    try:
        fields = json.loads(data)
        return str(fields["salt"]) if "sealed" in fields else None
    except (ValueError, KeyError, TypeError):
        return None


@functools.lru_cache(maxsize=64)
def _cipher(passphrase: str, salt: str, cost: int) -> AESSIV:
    # Systems differ in how they spell an accented letter.
    secret = unicodedata.normalize("NFC", passphrase).encode(errors="surrogateescape")
    return AESSIV(Scrypt(salt.encode(), length=64, n=2**cost, r=8, p=1).derive(secret))
