"""The names and marks by which the machines' resources are found again."""

from collections.abc import Mapping
from typing import Any

from kubewright.digests import digest
from kubewright.providers.tofu_machines.cloud import Kind

NETWORK, SUBNET, FIREWALL = "google_compute_network", "google_compute_subnetwork", "google_compute_firewall"
DISK, INSTANCE, ATTACHMENT = "google_compute_disk", "google_compute_instance", "google_compute_attached_disk"
KINDS = {
    DISK: Kind("volumes"),
    NETWORK: Kind("the network", is_last=True),
    SUBNET: Kind("the network", is_last=True),
    FIREWALL: Kind("firewall rules"),
    INSTANCE: Kind("the machine"),
    # Detached first, a volume would lose what the machine has not written yet.
    ATTACHMENT: Kind("attachments", ends_with_machine=True),
}
REGION_MARK = "kubewright-region"  # Networks and firewalls span all regions.


def unique(title: str, *identity: object) -> str:
    """A title alone would not do: two clusters' may be alike, and more so once they are shortened."""
    return f"{title[:56].rstrip('-')}-{digest(repr(identity))[:6]}"


def described(marks: Mapping[str, str]) -> str:
    """For what takes no labels."""
    return " ".join(f"{key}={value}" for key, value in marks.items())


def marks_in(item: Mapping[str, Any]) -> dict[str, str]:
    return dict(word.partition("=")[::2] for word in item.get("description", "").split())


def last(link: str) -> str:
    return link.rpartition("/")[2]


def device_of(key: str) -> str:
    """Its prefix keeps it from `persistent-disk-0`, which is the boot disk."""
    return f"volume-{key}"
