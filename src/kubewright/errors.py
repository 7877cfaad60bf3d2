"""Every failure that a user can meet. The class decides the exit code."""

from collections.abc import Callable, Sequence
from typing import ClassVar, Self


class KubewrightError(Exception):
    """Something failed. Says what, the evidence for it, and what to do next."""

    exit_code: ClassVar[int] = 1

    def __init__(self, what: str, *, cause: str = "", fix: str = "") -> None:
        super().__init__(what)
        self.what = what
        self.cause = cause
        self.fix = fix

    def masked(self, mask: Callable[[str], str]) -> Self:
        self.what, self.cause, self.fix = map(mask, (self.what, self.cause, self.fix))
        self.args = (self.what,)
        return self

    def __str__(self) -> str:
        return "\n".join(part for part in (self.what, self.cause, self.fix) if part)


class InputError(KubewrightError):
    """The file, a flag or a secret is wrong. Nothing was touched."""

    exit_code = 2


class RefusedError(KubewrightError):
    """Going on would be unsafe, or someone else holds the lock."""

    exit_code = 3


def combined(what: str, errors: Sequence[KubewrightError]) -> KubewrightError:
    """One error for several, so that a user mends them all in one go. The gravest decides the exit code."""
    gravest = max(errors, key=lambda error: error.exit_code)
    kind = next(kind for kind in (RefusedError, InputError, KubewrightError) if isinstance(gravest, kind))
    return kind(what, cause="\n".join("- " + str(error).replace("\n", "\n  ") for error in errors))
