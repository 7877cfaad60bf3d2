"""Writes the part of the AWS provider's schema that kubewright needs without OpenTofu. Run it when a pin moves."""

import asyncio
import json
import os
import subprocess
from pathlib import Path

from kubewright.providers.aws.finding import TYPES
from kubewright.spec.aws_checks import OWN_ARGUMENTS
from kubewright.tofu import programs, state
from kubewright.tofu.commands import folder_with
from kubewright.tofu.config import Config

FILE = Path(__file__).parents[1] / "src/kubewright/spec/aws_schema.json"


def arguments(block):
    settable = {
        name: x["type"] for name, x in block.get("attributes", {}).items() if x.get("optional") or x.get("required")
    }
    return settable | {name: arguments(x["block"]) for name, x in block.get("block_types", {}).items()}


def extract():
    with folder_with(Config.of("aws", {}, ()), state.parsed(None), {}) as folder:
        variables = os.environ | {"TF_CLI_CONFIG_FILE": str(folder.path / "tofurc")}
        command = [programs.tofu("aws"), "providers", "schema", "-json"]
        shown = subprocess.run(command, cwd=folder.path, env=variables, capture_output=True, check=True).stdout
    (provider,) = json.loads(shown)["provider_schemas"].values()
    schemas = provider["resource_schemas"]
    return {
        "versions": {name: schemas[name]["version"] for name in TYPES},
        "arguments": {name: arguments(schemas[name]["block"]) for name in OWN_ARGUMENTS},
    }


if __name__ == "__main__":
    asyncio.run(programs.fetch("aws"))
    tables = (
        f'"{key}": {{\n' + ",\n".join(f' "{name}": {json.dumps(x)}' for name, x in table.items()) + "\n}"
        for key, table in extract().items()
    )
    FILE.write_text("{" + ", ".join(tables) + "}\n")
