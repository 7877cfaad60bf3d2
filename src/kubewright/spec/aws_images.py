"""The systems that a pool on AWS can name. A new machine gets the newest image of its publisher's."""

from dataclasses import dataclass

DEFAULT_IMAGE = "debian-13"
_DEBIAN, _CANONICAL, _SUSE, _RED_HAT = "136693071363", "099720109477", "013907871322", "309956199498"
_ROCKY, _MARKETPLACE = "792107900819", "679593333241"


@dataclass(frozen=True)
class Family:
    owners: tuple[str, ...]
    patterns: tuple[str, ...]


def _suse(stem: str) -> Family:
    # With no `*` after the date, the images for ECS stay out.
    return Family((_SUSE,), (f"suse-{stem}-byos-v????????-hvm-ssd-*",))


IMAGES = {
    "debian-12": Family((_DEBIAN,), ("debian-12-a??64-*",)),
    "debian-13": Family((_DEBIAN,), ("debian-13-a??64-*",)),
    "ubuntu-22": Family((_CANONICAL,), ("ubuntu/images/hvm-ssd*/ubuntu-jammy-22.04-*-server-????????*",)),
    "ubuntu-24": Family((_CANONICAL,), ("ubuntu/images/hvm-ssd*/ubuntu-noble-24.04-*-server-????????*",)),
    "rhel-9": Family((_RED_HAT,), ("RHEL-9.*_HVM-*-Hourly2-GP3",)),
    "rocky-9": Family((_ROCKY,), ("Rocky-9-EC2-Base-9.*",)),
    "cis-rhel-8": Family((_MARKETPLACE,), ("CIS Red Hat Enterprise Linux 8 Benchmark - STIG - v* -ca1fe94d-9237-*",)),
    "cis-rhel-9": Family(
        (_MARKETPLACE,), ("CIS Red Hat Enterprise Linux 9 Benchmark - STIG - v* -prod-ys6x446rhppue",)
    ),
    "sles-15": _suse("sles-15-sp?"),
    "sles-16": _suse("sles-16-?"),
    "sle-micro-55": _suse("sle-micro-5-5"),
    "sle-micro-60": _suse("sle-micro-6-0"),
    "sle-micro-61": _suse("sle-micro-6-1"),
}
