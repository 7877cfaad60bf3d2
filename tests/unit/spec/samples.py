"""Small files for the tests to change, and ways to look at what comes of them."""

from pathlib import Path

import pytest

from kubewright.spec.loading import load
from kubewright.spec.problems import FileError

ROOT = Path(__file__).parents[3]
EXAMPLES = sorted([*ROOT.glob("examples/*.yaml"), *ROOT.glob("src/kubewright/spec/starters/*.yaml")])

# Both have 7 lines, so what a test appends begins on line 8.
LOCAL = """\
version: 1
name: demo
providers:
  lab: {type: local}
pools:
  control: {role: control-plane, count: 3}
  work:
"""
STATIC = """\
version: 1
name: demo
providers:
  rack: {type: static}
pools:
  control: {role: control-plane, hosts: {c1: {address: 192.0.2.1}}}
  work: {hosts: {w1: {address: 192.0.2.2}}}
"""


def loaded(folder, text):
    path = folder / "kubewright.yaml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load(path)


def refusal(folder, text):
    with pytest.raises(FileError) as caught:
        loaded(folder, text)
    return caught.value


def places(error):
    return [(problem.line, problem.key) for problem in error.problems]
