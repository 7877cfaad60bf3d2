"""Takes turns between two things to time, and prints a row about them."""

import statistics
import sys
import time
from pathlib import Path

from tests.rig.commands import run

KUBEWRIGHT = Path(sys.executable).with_name("kubewright")
# A child's own account of its memory begins with its parent's, so the process reads its peak itself.
WITH_PEAK = """
import atexit, pathlib, kubewright.cli.main
atexit.register(lambda: pathlib.Path("status").write_text(pathlib.Path("/proc/self/status").read_text()))
kubewright.cli.main.main()
"""


def seconds(*command, **options):
    start = time.perf_counter()
    run(*command, **options)
    return time.perf_counter() - start


def in_turns(ours, baseline, rounds):
    """Pairs of results. Each goes first in every other round, so that neither always finds the caches warm."""
    pairs = []
    for number in range(rounds):
        results = {side: side() for side in (ours, baseline)[:: -1 if number % 2 else 1]}
        pairs.append((results[ours], results[baseline]))
    return pairs


def spread(values):
    return f"{statistics.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def row(work, result, target, is_met):
    print(f"{work}\n    {result}\n    target: {target}, {'met' if is_met else 'MISSED'}", flush=True)


def ratio_row(work, pairs, limit):
    (ours, theirs), ratios = zip(*pairs, strict=True), [ours / theirs for ours, theirs in pairs]
    result = f"ratio {spread(ratios)}: {spread(ours)} s against {spread(theirs)} s, {len(pairs)} rounds"
    row(work, result, f"at most {limit}", statistics.median(ratios) <= limit)


def peak_megabytes(folder):
    """Of the last command that ran there as WITH_PEAK."""
    (peak,) = (x.split()[1] for x in (folder / "status").read_text().splitlines() if x.startswith("VmHWM"))
    return int(peak) * 1024 / 1e6


def memory_row(folder):
    row("Its memory", f"{(megabytes := peak_megabytes(folder)):.0f} MB at most", "under 500 MB", megabytes < 500)
