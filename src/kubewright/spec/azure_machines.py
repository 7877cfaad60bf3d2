"""What follows from the names of Azure's machines, images and ids."""

import re

from kubewright.spec.cloud_keys import Provider, Server

DEFAULT_IMAGE = "debian-13"
# Each system's publisher and offer, and its SKUs for amd64 and arm64. All are of the second generation.
IMAGES = {
    "debian-12": ("Debian:debian-12", "12-gen2", "12-arm64"),
    "debian-13": ("Debian:debian-13", "13-gen2", "13-arm64"),
    "ubuntu-22.04": ("Canonical:0001-com-ubuntu-server-jammy", "22_04-lts-gen2", "22_04-lts-arm64"),
    "ubuntu-24.04": ("Canonical:ubuntu-24_04-lts", "server", "server-arm64"),
}
DISKS = {"premium-ssd": "Premium_LRS", "standard-ssd": "StandardSSD_LRS", "standard-hdd": "Standard_LRS"}
URN = r"[-\w.]+:[-\w.]+:[-\w.]+:(latest|\d+\.\d+\.\d+)"
# The provider takes only this spelling of an id's fixed parts.
_IN_GROUP = r"/subscriptions/[-0-9a-f]{36}/resourceGroups/[-\w.()]+/providers/Microsoft\."
_VERSION = r"/images/[-\w.]+(/versions/[\w.]+)?"
IMAGE_ID = (
    rf"{_IN_GROUP}Compute(/images/[-\w.]+|/galleries/[\w.]+{_VERSION})|/(community|shared)Galleries/[-\w.]+{_VERSION}"
)
SUBNET_ID = rf"{_IN_GROUP}Network/virtualNetworks/[-\w.]+/subnets/[-\w.]+"
SECURITY_GROUP_ID = rf"{_IN_GROUP}Network/networkSecurityGroups/[-\w.]+"


def subnet_of(provider: Provider) -> str | None:
    """The id of the user's."""
    return str(provider.network.existing) if provider.network and provider.network.existing else None


def features_of(machine: str) -> str:
    """The letters after its number of cores: `p` is Arm, and `s` takes premium disks."""
    return match[1] if (match := re.match(r"standard_[a-z]+[-\d]+([a-z]*)", machine.lower())) else ""


def image_of(server: Server, architecture: str) -> str:
    """A URN or an id."""
    if (name := server.image or DEFAULT_IMAGE) not in IMAGES:
        return name
    offer, amd64, arm64 = IMAGES[name]
    return f"{offer}:{arm64 if architecture == 'arm64' else amd64}:latest"
