"""Writes the part of a provider's schema that kubewright needs without OpenTofu. Run it when a pin moves.

It takes the providers' names, and does all without any.
"""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

from kubewright.cluster.managed.services import service_type
from kubewright.providers.aws import finding
from kubewright.providers.azure.cloud import Azure
from kubewright.providers.google.compute import Compute
from kubewright.spec import aws_checks, azure_checks, google_checks
from kubewright.spec.managed import aks_checks, eks_checks, gke_checks
from kubewright.tofu import programs, state
from kubewright.tofu.commands import folder_with
from kubewright.tofu.config import Config

FOLDER = Path(__file__).parents[1] / "src/kubewright/spec"
# A provider's types, and those that take `extra`.
NEEDED = {
    "aws": ((*finding.TYPES, *service_type("eks").kinds), aws_checks.OWN_ARGUMENTS | eks_checks.OWN_ARGUMENTS),
    "google": ((*Compute.kinds, *service_type("gke").kinds), gke_checks.OWN_ARGUMENTS | google_checks.OWN_ARGUMENTS),
    "azurerm": ((*Azure.kinds, *service_type("aks").kinds), aks_checks.OWN_ARGUMENTS | azure_checks.OWN_ARGUMENTS),
}


def arguments(block):
    settable = {
        name: x["type"] for name, x in block.get("attributes", {}).items() if x.get("optional") or x.get("required")
    }
    return settable | {name: arguments(x["block"]) for name, x in block.get("block_types", {}).items()}


def extract(name):
    types, extendable = NEEDED[name]
    with folder_with(Config.of(name, {}, ()), state.parsed(None), {}) as folder:
        variables = os.environ | {"TF_CLI_CONFIG_FILE": str(folder.path / "tofurc")}
        command = [programs.tofu(name), "providers", "schema", "-json"]
        shown = subprocess.run(command, cwd=folder.path, env=variables, capture_output=True, check=True).stdout
    (provider,) = json.loads(shown)["provider_schemas"].values()
    schemas = provider["resource_schemas"]
    return {
        "versions": {kind: schemas[kind]["version"] for kind in types},
        "arguments": {kind: arguments(schemas[kind]["block"]) for kind in extendable},
    }


if __name__ == "__main__":
    for provider in sys.argv[1:] or NEEDED:
        asyncio.run(programs.fetch(provider))
        tables = (
            f'"{key}": {{\n' + ",\n".join(f' "{name}": {json.dumps(x)}' for name, x in table.items()) + "\n}"
            for key, table in extract(provider).items()
        )
        (FOLDER / f"{provider}_schema.json").write_text("{" + ", ".join(tables) + "}\n")
