"""Encryption and signatures that a host with only the `openssl` program can make too.

`openssl enc` has no authenticated mode, and `openssl dgst -hmac` takes its key only on the command line. So the
ciphertext is signed.
"""

import hashlib
import hmac
import os
from dataclasses import dataclass, field
from typing import IO

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

CHUNK = 1 << 20
_MAGIC, _SALT_BYTES, _ROUNDS = b"Salted__", 8, 10_000  # Those of `openssl enc -pbkdf2`.
_P256_ORDER = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551
_ECDSA = ec.ECDSA(utils.Prehashed(hashes.SHA256()))


def _sha256(stream: IO[bytes]) -> bytes:
    checksum = hashlib.sha256()
    while data := stream.read(CHUNK):
        checksum.update(data)
    return checksum.digest()


@dataclass(frozen=True)
class Keys:
    seed: bytes = field(repr=False)

    @classmethod
    def of_cluster(cls, secret: str) -> "Keys":
        return cls(hmac.digest(secret.encode(), b"kubewright backup seed", "sha256"))

    @property
    def password(self) -> str:
        """For `openssl enc -pass file:`."""
        return hmac.digest(self.seed, b"encrypt", "sha256").hex()

    @property
    def signing_pem(self) -> str:
        encoding, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
        return self._signing_key.private_bytes(encoding, form, serialization.NoEncryption()).decode()

    @property
    def _signing_key(self) -> ec.EllipticCurvePrivateKey:
        number = int.from_bytes(hmac.digest(self.seed, b"sign", "sha512"))
        return ec.derive_private_key(number % (_P256_ORDER - 1) + 1, ec.SECP256R1())

    def sign(self, stream: IO[bytes]) -> bytes:
        return self._signing_key.sign(_sha256(stream), _ECDSA)

    def has_signed(self, stream: IO[bytes], signature: bytes) -> bool:
        try:
            self._signing_key.public_key().verify(signature, _sha256(stream), _ECDSA)
        except InvalidSignature:
            return False
        return True

    def cipher(self, salt: bytes) -> Cipher[modes.CTR]:
        material = hashlib.pbkdf2_hmac("sha256", self.password.encode(), salt, _ROUNDS, 48)
        return Cipher(algorithms.AES(material[:32]), modes.CTR(material[32:]))


class Encrypting:
    """Writes what `openssl enc -aes-256-ctr -pbkdf2` writes."""

    def __init__(self, target: IO[bytes], keys: Keys) -> None:
        salt = os.urandom(_SALT_BYTES)
        target.write(_MAGIC + salt)
        self._target = target
        self._cipher = keys.cipher(salt).encryptor()

    def write(self, data: bytes) -> int:
        return self._target.write(self._cipher.update(data))


class Decrypting:
    def __init__(self, source: IO[bytes], keys: Keys) -> None:
        salt = source.read(len(_MAGIC) + _SALT_BYTES).removeprefix(_MAGIC)
        self._source = source
        self._cipher = keys.cipher(salt).decryptor()

    def read(self, size: int) -> bytes:
        return self._cipher.update(self._source.read(size))
