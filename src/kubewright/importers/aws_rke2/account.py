"""The provider: what Terraform's own for AWS is told, and the key pair."""

import os
import re
from collections.abc import Sequence
from typing import Any

from kubewright.errors import InputError
from kubewright.importers.aws_rke2.grouping import Group
from kubewright.importers.aws_rke2.modules import Module, agreed, choice
from kubewright.importers.source import Document, Source
from kubewright.importers.values import known_part

_READ = ("region", "profile", "access_key", "secret_key", "allowed_account_ids", "default_tags")


def provider_of(group: Group, zones: Sequence[str], source: Source) -> Document:
    assert source.terraform
    alias = group.members[0].call.providers.get("aws", "")
    given = source.terraform.providers("aws").get(alias, {})
    known = known_part(given)
    tags = _map(_map(given.get("default_tags")).get("tags"))
    if any(module.call.providers.get("aws", "") != alias for module in group.members):
        source.note(f"All machines of a cluster are in the account and region of {group.members[0].call.place}.")
    labels = {key: str(x) for key, x in known_part(tags).items() if isinstance(x, str | int) and key != "Name"}
    lost = [key for key in given if key not in _READ or (key in ("profile", "default_tags") and key not in known)]
    lost += [f"the tag {key}" for key in tags if key not in labels]
    if "default_tags" in given and not tags and _map(given["default_tags"]).get("tags"):
        lost.append("default_tags")
    if lost:
        source.note(f"Of the provider aws, these are not carried over: {', '.join(lost)}.")
    source.secrets |= {known["token"]} if isinstance(known.get("token"), str) else set()
    keys = {
        key: source.secret(given[key], variable, f"the provider's {key}")
        for key, variable in (("access_key", "AWS_ACCESS_KEY_ID"), ("secret_key", "AWS_SECRET_ACCESS_KEY"))
        if given.get(key)
    }
    accounts = known.get("allowed_account_ids")
    owner = agreed(group.members, "owner", lambda module: module.settings.text("owner"))
    return {
        "type": "aws",
        "region": _region(known.get("region"), zones, source),
        "profile": None if keys else known.get("profile") or None,
        **keys,
        "account": accounts[0] if isinstance(accounts, list) and len(accounts) == 1 else None,
        "key_pair": agreed(group.members, "server_user", _key_pair),
        "labels": labels | {"Owner": owner},
    }


def _map(value: Any) -> Document:
    return value if isinstance(value, dict) else {}


def _region(given: Any, zones: Sequence[str], source: Source) -> str:
    if given and isinstance(given, str):
        return given
    if of_zones := next(filter(None, (re.fullmatch(r"([a-z-]+\d)[a-z]", zone) for zone in zones)), None):
        return of_zones[1]
    for variable in filter(os.environ.get, ("AWS_REGION", "AWS_DEFAULT_REGION")):
        source.note(f"The region is that of {variable}, as the folder names none.")
        return os.environ[variable]
    raise InputError(
        f"The region of {source.path} is not known.",
        cause="Neither the provider aws nor a machine's zone has a value that tells it.",
        fix="Set AWS_REGION, or give its variable with --var, and import again.",
    )


def _key_pair(module: Module) -> Document | bool | None:
    settings = module.settings if module.is_early else module.settings.section("server_user")
    if module.is_early:
        strategy = "create" if settings.peek("ssh_key_content") else "select"
    else:
        strategy = choice(settings, "aws_keypair_use_strategy", "create", "select", "skip")
    name = settings.text("ssh_key_name") if strategy == "select" else None
    if strategy != "select":
        settings.idle("Your key gets in through os.authorized_keys, with no key pair.", "ssh_key_name")
    return False if strategy == "skip" else {"existing": name} if name else None
