"""A dynamic pool's machines: their type, place, image, disks and GPUs."""

import re

from kubewright.importers.claudie.manifest import Blueprint
from kubewright.importers.source import Document, Source
from kubewright.spec.google_machines import IMAGE_PATH

DATA_PATH = "/opt/claudie/data"
_USUAL_STORAGE, _BOOT_DISK, _BOOT_DISK_OF_BALANCER = 50, 100, 50
_UBUNTU = {"aws": "ubuntu-24"} | dict.fromkeys(("hetzner", "google", "azure"), "ubuntu-24.04")
_TOO_OLD = re.compile(r"ubuntu.*?(\b(18|20)[._]?04(?!\d)|bionic|focal)", re.IGNORECASE)
_COMES_WITH_TYPE = "The machine's type decides this, in Claudie too."


def machines(pool: Blueprint, role: str, source: Source, *, autoscales: bool) -> Document:
    settings = pool.settings
    place = pool.settings.section("providerSpec")
    if pool.cloud == "hetzner":
        place.idle("Hetzner places a server by its location, which is the region.", "zone")
    return {
        "machine": settings.text("serverType"),
        "location": pool.region if pool.cloud == "hetzner" else place.text("zone"),
        "image": _image(pool),
        **_disks(pool, role, source, autoscales=autoscales),
        "spot": is_spot(pool) or None,
        "gpu": _gpu(pool),
    }


def is_spot(pool: Blueprint) -> bool:
    if pool.is_static or not pool.settings.flag("spot"):
        return False
    if pool.cloud == "hetzner":
        pool.settings.unsupported("spot", "Hetzner has no spot machines, so these are ordinary ones.")
    return pool.cloud != "hetzner"


def _image(pool: Blueprint) -> str:
    usual = _UBUNTU[pool.cloud or ""]
    image = pool.settings.text("image", usual)
    if image != usual and _TOO_OLD.search(image):
        pool.settings.unsupported("image", f"kubewright needs Ubuntu 22.04 or newer, so the pool has {usual}.")
        return usual
    if pool.cloud != "google" or image == usual:
        return image
    if not (path := _path_at_google(image)):
        fix = f"The pool has {usual}. Write projects/PROJECT/global/images/NAME in its place."
        pool.settings.unsupported("image", f"It does not say which project has {image}. {fix}")
    return path or usual


def _path_at_google(image: str) -> str | None:
    """Terraform takes many short forms, and finds Ubuntu's project by itself."""
    if whole := re.search(f"{IMAGE_PATH}$", image):
        return whole[0]
    if not (parts := re.fullmatch(r"(?:(?!family/)([-a-z0-9.:]+)/)?(family/)?([a-z][-a-z0-9]*)", image)):
        return None
    project = parts[1] or "ubuntu-os-cloud" * parts[3].startswith("ubuntu-")
    name = parts[3]
    is_family = bool(parts[2]) or (project == "ubuntu-os-cloud" and not re.search(r"-v\d{8}", name))
    return f"projects/{project}/global/images/{'family/' * is_family}{name}" if project else None


def _disks(pool: Blueprint, role: str, source: Source, *, autoscales: bool) -> Document:
    settings = pool.settings
    boot = settings.number("diskSize") or (_BOOT_DISK_OF_BALANCER if role == "balancer" else _BOOT_DISK)
    # The releases that had diskSize made no second disk.
    usual = 0 if settings.has("diskSize") else _USUAL_STORAGE
    storage = max(settings.number("storageDiskSize", usual), 0) if role == "worker" else 0
    if storage and (autoscales or pool.cloud == "aws"):
        where, fix = ("autoscaled nodes", "choose a larger machine") if autoscales else ("AWS", "raise disk")
        source.note(
            f"On {where}, Longhorn's data shares the boot disk with the system, in place of a disk of its own."
            f" For more room, {fix}."
        )
        if autoscales:
            settings.unsupported("storageDiskSize", "The autoscaler makes no volumes. Choose a machine with that room.")
        boot = max(boot, storage)
        storage = 0
    if pool.cloud == "hetzner":
        settings.idle(_COMES_WITH_TYPE, "diskSize")
    volumes = {"data": {"size": storage, "mount": DATA_PATH, "filesystem": "xfs"}} if storage else None
    return {"disk": None if pool.cloud == "hetzner" else boot, "volumes": volumes}


def _gpu(pool: Blueprint) -> Document | None:
    wishes = pool.settings.section("machineSpec")
    wishes.idle(_COMES_WITH_TYPE, "cpuCount", "memory")
    if pool.cloud != "google" or not pool.settings.text("serverType", "").startswith(("n1-", "custom-")):
        wishes.idle(_COMES_WITH_TYPE, "nvidiaGpu", "nvidiaGpuCount", "nvidiaGpuType")
        return None
    if count := wishes.number("nvidiaGpuCount"):
        wishes.idle("nvidiaGpuCount goes before it, in Claudie too.", "nvidiaGpu")
    count = count or wishes.number("nvidiaGpu")
    kind = wishes.text("nvidiaGpuType")
    if count and not kind:
        pool.settings.unsupported("machineSpec", "Google needs the GPUs' type. Add gpu: {type: TYPE} to the pool.")
    return {"type": kind, "count": count} if count and kind else None
