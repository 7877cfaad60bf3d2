"""`make bench`: kubewright against baselines, alternating in one run."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

ROUNDS = 9
KUBEWRIGHT = Path(sys.executable).with_name("kubewright")
EXAMPLE = Path(__file__).parents[1] / "src/kubewright/spec/starters/static.yaml"
BASELINE = [sys.executable, "-c", "import typer, rich.console, ruamel.yaml; from pydantic import BaseModel"]
CASES = {"--help": [KUBEWRIGHT, "--help"], "validate": [KUBEWRIGHT, "validate", "-f", EXAMPLE]}


def seconds(command):
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


for name, command in CASES.items():
    ratios = [seconds(command) / seconds(BASELINE) for _ in range(ROUNDS)]
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
    print(f"{name:10} {statistics.median(ratios):.2f} times the import of its libraries alone ({spread})")
