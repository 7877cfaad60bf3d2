"""The add-ons that kubewright knows. An entry is one class in one of these modules, and is listed nowhere else."""

from kubewright.spec.catalogue import (
    autoscaling,
    cilium,
    cloud,
    delivery,
    ingress,
    maintenance,
    network,
    platform,
    policy,
    storage,
)
from kubewright.spec.catalogue.entry import Addon

ENTRIES: dict[str, type[Addon]] = {
    entry.name: entry
    for module in (network, cilium, cloud, autoscaling, ingress, storage, platform, maintenance, delivery, policy)
    for entry in vars(module).values()
    if isinstance(entry, type) and issubclass(entry, Addon) and "name" in vars(entry)
}
