"""Digests go into names, labels and the store. A change here would have users' machines and pools replaced."""

import hashlib
import json


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def digest_of(data: object) -> str:
    """The order of keys does not count."""
    return digest(json.dumps(data, sort_keys=True, default=str))
