"""The add-ons that EKS runs itself."""

import json
import re
from collections.abc import Iterator, Sequence

from kubewright.errors import InputError, RefusedError
from kubewright.providers.eks.draft import CLUSTER_NAME, OWN_KEYS, Draft
from kubewright.spec.chart_values import Values, merge
from kubewright.spec.managed.eks_checks import DISK_DRIVER, IDENTITY_AGENT, NETWORK_ADDONS, addons_of
from kubewright.spec.managed.eks_keys import EksAddon
from kubewright.spec.problems import listed
from kubewright.tofu.config import Block, Part

# No node becomes ready without the first, and the others do not become healthy without a node.
_OF_NODES = Part("node-addons", "EKS's add-ons for each node", (*OWN_KEYS, "addons"))
ON_NODES = Part("cluster-addons", "EKS's other add-ons", (*OWN_KEYS, "addons"))
_BEFORE_POOLS = (*NETWORK_ADDONS, IDENTITY_AGENT)


def before_pools(draft: Draft) -> Iterator[Block]:
    wanted = addons_of(draft.spec).items()
    return (_addon(draft, name, addon, _OF_NODES, ()) for name, addon in wanted if name in _BEFORE_POOLS)


def after_pools(draft: Draft, after: Sequence[str]) -> Iterator[Block]:
    wanted = addons_of(draft.spec).items()
    return (_addon(draft, name, addon, ON_NODES, after) for name, addon in wanted if name not in _BEFORE_POOLS)


def _addon(draft: Draft, name: str, addon: EksAddon, part: Part, after: Sequence[str]) -> Block:
    if draft.plane and name in draft.offer.others:
        what = f"The cluster has an add-on {name} that kubewright did not make."
        raise RefusedError(what, fix="Run aws eks delete-addon --preserve for it, which leaves its pods running.")
    arguments = {
        "cluster_name": CLUSTER_NAME,
        "addon_name": name,
        "addon_version": _version(draft, name, addon),
        # Never left out: the provider would keep the last.
        "configuration_values": json.dumps(merge(_values(draft, name), addon.values), sort_keys=True),
        "resolve_conflicts_on_create": "OVERWRITE",
        "resolve_conflicts_on_update": "OVERWRITE",
    }
    return draft.tagged("aws_eks_addon", name, arguments, part, after=tuple(after))


def _values(draft: Draft, name: str) -> Values:
    """The cluster's id is all that ties a detached volume to it."""
    disks = {"defaultStorageClass": {"enabled": True}, "controller": {"extraVolumeTags": draft.tags}}
    return disks if name == DISK_DRIVER else {}


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)]


def _version(draft: Draft, name: str, addon: EksAddon) -> str | None:
    """None leaves it as it is, or to EKS. EKS never moves one by itself, not even with the cluster."""
    fitting = draft.offer.addon_versions.get(name)
    wishes = draft.wishes
    if fitting is None:
        return addon.version
    if not fitting or addon.version not in (None, *fitting):
        what = f"EKS has no add-on {name}{f' {addon.version}' * bool(fitting)} for Kubernetes {wishes.version}."
        raise InputError(
            what, fix=f"Use one of: {listed(fitting)}." if fitting else "Correct the name, or the version."
        )
    present = draft.found.get(f"aws_eks_addon.{name}")
    if addon.version or present is None:
        return addon.version
    is_older = _numbers(present.item["addonVersion"]) < _numbers(fitting[0])
    is_due = is_older and (wishes.upgrades_control_plane or wishes.upgrades_pools)
    return fitting[0] if is_due or present.item["addonVersion"] not in fitting else None


def warnings(draft: Draft) -> Iterator[str]:
    for item in draft.found.values():
        if item.type == "aws_eks_addon" and item.item["status"] != "ACTIVE":
            said = " ".join(issue["message"] for issue in item.item.get("health", {}).get("issues", ()))
            yield f"EKS says that the add-on {item.item['addonName']} is {item.item['status']}. {said}".strip()
