"""One YAML file becomes production Kubernetes. The names in `__all__` are the public API; see docs/python.md."""

import importlib
import logging
from typing import TYPE_CHECKING, Any

from kubewright.errors import InputError, KubewrightError, RefusedError

if TYPE_CHECKING:
    from kubewright.cluster.acting.backups import Verification
    from kubewright.cluster.api import Cluster, open_cluster, open_clusters
    from kubewright.cluster.bundling import MadeBundle
    from kubewright.cluster.fleet import Fleet
    from kubewright.cluster.plan import Outcome, Plan, RunFailedError
    from kubewright.cluster.rehearsal import Rehearsal, open_rehearsals
    from kubewright.cluster.saved_plans import save_plans
    from kubewright.cluster.status import Status
    from kubewright.cluster.stored_backups import StoredBackup
    from kubewright.engine.runner import Event
    from kubewright.spec.differences import Comparison, compare

__all__ = [
    "Cluster",
    "Comparison",
    "Event",
    "Fleet",
    "InputError",
    "KubewrightError",
    "MadeBundle",
    "Outcome",
    "Plan",
    "RefusedError",
    "Rehearsal",
    "RunFailedError",
    "Status",
    "StoredBackup",
    "Verification",
    "compare",
    "open_cluster",
    "open_clusters",
    "open_rehearsals",
    "save_plans",
]

logging.getLogger(__name__).addHandler(logging.NullHandler())


_MODULES = {
    **dict.fromkeys(("Cluster", "open_cluster", "open_clusters"), "cluster.api"),
    **dict.fromkeys(("Outcome", "Plan", "RunFailedError"), "cluster.plan"),
    **dict.fromkeys(("Rehearsal", "open_rehearsals"), "cluster.rehearsal"),
    **dict.fromkeys(("Comparison", "compare"), "spec.differences"),
    "Fleet": "cluster.fleet",
    "MadeBundle": "cluster.bundling",
    "Status": "cluster.status",
    "StoredBackup": "cluster.stored_backups",
    "Verification": "cluster.acting.backups",
    "save_plans": "cluster.saved_plans",
    "Event": "engine.runner",
}


def __getattr__(name: str) -> Any:
    # On demand, so that `validate` and `--help` load no SSH library.
    if name not in _MODULES:
        raise AttributeError(f"module 'kubewright' has no attribute {name!r}")
    return getattr(importlib.import_module(f"kubewright.{_MODULES[name]}"), name)
