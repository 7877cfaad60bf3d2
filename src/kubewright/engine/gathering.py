"""Waits for several pieces of work, so that one's failure leaves none of the others half done."""

import asyncio
from collections.abc import Awaitable, Mapping
from typing import TypeVar

from kubewright.errors import KubewrightError

Key = TypeVar("Key")
Answer = TypeVar("Answer")


async def each_of(work: Mapping[Key, Awaitable[Answer]]) -> tuple[dict[Key, Answer], dict[Key, KubewrightError]]:
    """Side by side. Returns the answers and the failures, in the order of the keys."""
    answers: dict[Key, Answer] = {}
    failures: dict[Key, KubewrightError] = {}
    for key, result in zip(work, await asyncio.gather(*work.values(), return_exceptions=True), strict=True):
        if isinstance(result, KubewrightError):
            failures[key] = result
        elif isinstance(result, BaseException):
            raise result
        else:
            answers[key] = result
    return answers, failures


async def all_of(work: Mapping[Key, Awaitable[Answer]]) -> dict[Key, Answer]:
    """Raises the first failure, once all have ended."""
    answers, failures = await each_of(work)
    if failures:
        raise next(iter(failures.values()))
    return answers
