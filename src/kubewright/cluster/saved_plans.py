"""A plan in a file. It holds no script and no secret: `apply` plans again, and goes on only if that is the same."""

import json
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from kubewright import files
from kubewright.addons.survey import Survey
from kubewright.cluster.plan import Plan
from kubewright.digests import digest_of
from kubewright.errors import InputError, RefusedError
from kubewright.spec.model import ClusterSpec
from kubewright.store.records import ClusterRecord
from kubewright.wording import in_a_row

_DIFFERENCES = {
    "kubewright": "It was made by another release of kubewright.",
    "file": "The cluster's settings in the file have changed.",
    "store": "Another run has changed the cluster.",
    "addons": "A chart, a manifest or an overlay has changed.",
    "bundle": "The bundle is another.",
    "hosts": "The nodes' addresses, host keys or Kubernetes version would be different.",
}
_LARGEST = 100 << 20


class SavedPlan(BaseModel):
    basis: dict[str, str]
    allow: list[str]
    steps: dict[str, dict[str, Any]]


class _Document(BaseModel):
    kubewright_plan: Literal[1]
    clusters: dict[str, SavedPlan]


def basis_of(spec: ClusterSpec, record: ClusterRecord | None, addons: Survey | None = None) -> dict[str, str]:
    """What the steps' scripts follow from."""
    standings = addons.standings if addons else {}
    return {
        "kubewright": metadata.version("kubewright"),
        "file": digest_of(spec.model_dump(mode="json", exclude_unset=True)),
        "store": digest_of(record and record.model_dump(mode="json")),
        "addons": digest_of({name: x.built.public_digest for name, x in standings.items() if x.built}),
    }


def _saved(plan: Plan) -> SavedPlan:
    # Without the reasons, which may quote a passing complaint of Kubernetes.
    steps = {
        x.id: {
            "title": x.title,
            "destroys": x.destroys,
            "cost": x.cost and str(x.cost),
            "waits": sorted(x.needs + x.after),
        }
        for x in plan.steps
    }
    hosts = digest_of([plan.node_addresses, plan.new_host_keys, plan.kubernetes])
    return SavedPlan(basis=plan.basis | {"hosts": hosts}, allow=sorted(plan.allowed), steps=steps)


def save_plans(plans: Sequence[Plan], path: str | Path) -> None:
    path = Path(path)
    if path.is_file() and path.stat().st_size and b'"kubewright_plan"' not in _start_of(path):
        raise RefusedError(f"{path} exists, and is no saved plan. It is unchanged.", fix="Choose another --out.")
    document = _Document(kubewright_plan=1, clusters={plan.cluster: _saved(plan) for plan in plans})
    files.write(path, document.model_dump_json(indent=2) + "\n", 0o644)


def _start_of(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(100)


def read(path: Path, cluster: str) -> SavedPlan:
    try:
        with path.open("rb") as stream:
            document = _Document.model_validate(json.loads(stream.read(_LARGEST)))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", fix="Name what plan --out wrote.") from None
    except (ValueError, RecursionError):
        fix = "Name what plan --out wrote. The cluster's own file goes after -f."
        raise InputError(f"{path} is not a plan that this release saved.", fix=fix) from None
    if cluster not in document.clusters:
        what = f"{path} has no plan for {cluster}, only for {', '.join(document.clusters)}."
        raise InputError(what, fix="Give the same -e and --cluster as for plan.")
    return document.clusters[cluster]


def require_same(saved: SavedPlan, plan: Plan, path: Path) -> None:
    if missing := sorted(set(saved.allow) - plan.allowed):
        raise RefusedError(f"{path} was made with --allow {','.join(missing)}.", fix="Give that again.")
    now = _saved(plan)
    causes = [text for key, text in _DIFFERENCES.items() if saved.basis.get(key) != now.basis.get(key)]
    for heading, names in (
        ("Steps that it lacks", now.steps.keys() - saved.steps.keys()),
        ("Steps no longer needed", saved.steps.keys() - now.steps.keys()),
        ("Steps that differ", {name for name, step in now.steps.items() if saved.steps.get(name, step) != step}),
    ):
        if names:
            causes.append(f"{heading}: {in_a_row(sorted(names))}.")
    if causes:
        what = f"{path} no longer fits {plan.cluster}. Nothing was changed."
        raise RefusedError(what, cause="\n".join(causes), fix="Make a new plan.")
