"""Reads the secrets that the file refers to."""

import os
from dataclasses import dataclass
from pathlib import Path

from kubewright import files
from kubewright.errors import InputError
from kubewright.masking import Masker
from kubewright.spec.base import Secret


@dataclass(frozen=True)
class SecretReader:
    folder: Path
    masker: Masker

    def source(self, secret: Secret) -> str:
        return f"${secret.env}" if secret.env else str(files.resolve(secret.file or "", self.folder))

    def read(self, secret: Secret) -> str:
        try:
            text = os.environ[secret.env] if secret.env else Path(self.source(secret)).read_text("utf-8-sig")
        except KeyError:
            fix = f"Export {secret.env}. Under sudo, pass it on with --preserve-env={secret.env}."
            raise InputError(f"The environment variable {secret.env} is not set.", fix=fix) from None
        except (OSError, ValueError) as error:
            reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
            raise InputError(f"Cannot read {self.source(secret)}: {reason}.", fix="Correct the path.") from None
        if not (text := text.rstrip("\r\n")):
            raise InputError(f"{self.source(secret)} is empty.", fix="Put the secret in it.")
        self.masker.learn(text)
        return text
