"""Asks the HCL evaluator for values, and tells what is unknown from what is null."""

import contextlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kubewright.errors import InputError
from kubewright.importers.terraform.rewriting import ROOT_LINK
from kubewright.importers.terraform.syntax import literal
from kubewright.importers.values import Unknown


@dataclass(frozen=True)
class Evaluator:
    scratch: Path
    process: "subprocess.Popen[str]"

    def values(self, definitions: str, expressions: Sequence[str]) -> list[Any]:
        """Only a whole value has JSON. Of any other, the keys are asked, and then each one's value."""
        if not expressions:
            return []
        questions = [x for text in expressions for x in (text, f"[for key_, value_ in {text} : key_]")]
        answers = self._as_json(definitions, questions)
        wholes = answers[::2]
        keys: list[list[str | int]] = [json.loads(x) if x else [] for x in answers[1::2]]
        broken_up = ((text, own) for whole, text, own in zip(wholes, expressions, keys, strict=True) if not whole)
        parts = iter(self.values(definitions, [f"{text}[{literal(key)}]" for text, own in broken_up for key in own]))
        return [json.loads(x) if x else _assembled(own, parts) for x, own in zip(wholes, keys, strict=True)]

    def _as_json(self, definitions: str, expressions: Sequence[str]) -> list[str | None]:
        listed = "".join(f"jsonencode({text}),\n" for text in expressions)
        program = f'variable "unknown" {{}}\n{definitions}\noutput "answers" {{\nvalue = [\n{listed}]\n}}\n'
        (self.scratch / "main.tf").write_text(program, encoding="utf-8")
        assert self.process.stdin and self.process.stdout
        print(json.dumps(str(self.scratch)), file=self.process.stdin, flush=True)
        if not (answer := self.process.stdout.readline()):
            what = "An expression in these Terraform files is not valid, or takes more than 30 s to work out."
            raise InputError(what, fix="terraform validate names one that is not valid.")
        return [text if isinstance(text, str) else None for text in json.loads(answer)]


def _assembled(keys: list[str | int], parts: Iterator[Any]) -> Any:
    if not keys:
        return Unknown()
    return [next(parts) for _ in keys] if isinstance(keys[0], int) else {key: next(parts) for key in keys}


@contextlib.contextmanager
def running() -> Iterator[Evaluator]:
    command = [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))]
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryDirectory(prefix="kubewright-") as scratch,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True) as process,
    ):
        Path(scratch, ROOT_LINK).symlink_to("/")
        yield Evaluator(Path(scratch), process)
