"""Which of EKS's images a type of machine needs. Its name tells, so that `validate` can."""

import re

from kubewright.spec.cloud_values import machine_types
from kubewright.spec.model import Pool

SYSTEMS = ("al2023", "bottlerocket")
AMI_TYPES = (
    *(f"AL2023_{cpu}_{kind}" for cpu in ("x86_64", "ARM_64") for kind in ("STANDARD", "NVIDIA")),
    "AL2023_x86_64_NEURON",
    *(f"BOTTLEROCKET_{cpu}{kind}" for cpu in ("x86_64", "ARM_64") for kind in ("", "_NVIDIA", "_FIPS")),
)


def processor_of(machine: str) -> str:
    """A `g` after the generation stands for Graviton."""
    return "ARM_64" if re.match(r"a1\.|[a-z]+\d+g|p\w+-gb", machine) else "x86_64"


def ami_type(image: str | None, machine: str) -> str:
    if image and image not in SYSTEMS:
        return image
    has_nvidia = re.match(r"(p|gr?)\d(?!ad)", machine)
    processor = processor_of(machine)
    if image == "bottlerocket":
        return f"BOTTLEROCKET_{processor}{'_NVIDIA' * bool(has_nvidia)}"
    return f"AL2023_{processor}_{'NVIDIA' if has_nvidia else 'NEURON' if re.match('inf|trn', machine) else 'STANDARD'}"


def ami_types_of(pool: Pool) -> set[str]:
    return {ami_type(pool.image, machine) for machine in machine_types(pool.machine)}
