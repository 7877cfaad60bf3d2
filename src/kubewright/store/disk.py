from pathlib import Path

from kubewright.store.store import LOGS_KEPT, Store

__all__ = ["LOGS_KEPT", "Store", "stored_clusters"]


def stored_clusters(beside: Path) -> list[str]:
    return Store(beside, "").documents.clusters()
