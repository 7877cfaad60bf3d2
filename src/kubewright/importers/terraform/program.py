"""The variables and locals of all modules that are in play, as one program for the evaluator."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tree_sitter import Node

from kubewright import files
from kubewright.errors import InputError
from kubewright.importers.reading import text_of
from kubewright.importers.terraform import syntax
from kubewright.importers.terraform.evaluator import Evaluator
from kubewright.importers.terraform.rewriting import UNKNOWN, Code, Rewriter, Scope
from kubewright.importers.values import FileText, Unknown, leaves, unknown_in

_TEMPLATE_ROUNDS = 4  # A template's path may come out of another template.


@dataclass(frozen=True)
class Expression:
    node: Node
    scope: Scope
    instance: tuple[str, str] | None = None  # `each` or `count`, and its value's expression.
    within: "Expression | None" = None  # The `for_each` that this value comes from.


@dataclass(frozen=True)
class Result:
    value: Any
    references: frozenset[str]  # The resources and modules' outputs that went into it, and all else that is unknown.


@dataclass
class Program:
    evaluator: Evaluator
    root: Path
    workspace: str | None
    secrets: set[str]  # It adds the texts that the input marks as secret.
    _definitions: dict[str, Expression | Code] = field(default_factory=dict)
    _typed: list[str] = field(default_factory=list)
    _templates: dict[str, tuple[Node, bool]] = field(default_factory=dict)

    def define(self, name: str, definition: Expression | Code) -> None:
        self._definitions[name] = definition

    def define_unknown(self, name: str, cause: str) -> None:
        self.define(name, Code(UNKNOWN, causes={cause}))

    def define_typed(self, name: str, value: Any, kind: str) -> None:
        """As a variable's default, it is converted to the type and gets its optional attributes."""
        self._typed.append(f'variable "{name}" {{\ntype = {kind}\ndefault = {syntax.literal(value)}\n}}\n')
        origin = self._reached(self._code(self._definitions[name]), self._codes())
        self.define(name, Code(f"var.{name}", files={path for code in origin for path in code.files}))

    def results(self, expressions: Mapping[str, Expression]) -> dict[str, Result]:
        for _ in range(_TEMPLATE_ROUNDS):
            defined = self._codes()
            asked = [self._code(x) for x in expressions.values()]
            reached = [self._reached(code, defined) for code in asked]
            needed = [code for own in reached for code in own]
            if not self._load_templates(defined, {path for code in needed for path in code.templates}):
                break
        values = self._values(defined, [code.text for code in asked])
        paths = self._texts(defined, {path for code in needed for path in code.files})
        for secret in self._values(defined, sorted({text for code in needed for text in code.sensitive})):
            self.secrets |= {leaf for leaf in leaves(secret) if isinstance(leaf, str)}
        contents = {path: self._content(path) for path in paths.values()}
        results = {}
        for name, value, codes in zip(expressions, values, reached, strict=True):
            read = {paths[x]: contents[paths[x]] for code in codes for x in code.files if x in paths}
            causes = frozenset(cause for code in codes for cause in code.causes)
            results[name] = Result(_traced(value, _unknown(causes, read), read), causes)
        return results

    def text(self, expression: Expression) -> str:
        return self._code(expression).text

    def _code(self, definition: Expression | Code) -> Code:
        if isinstance(definition, Code):
            return definition
        rewriter = Rewriter(definition.scope, self.root.resolve(), files.home(), self.workspace, self._templates)
        code = rewriter.rewritten(definition.node, frozenset(definition.instance[:1] if definition.instance else ()))
        if definition.instance:
            name, value = definition.instance

            def bound(text: str) -> str:
                return f"[for {name} in [{value}] : {text}][0]"

            code.text, code.files = bound(code.text), set(map(bound, code.files))
            if definition.within and f"{name}.value" in syntax.source_of(definition.node):
                outer = self._code(definition.within)
                code.uses, code.causes = code.uses | outer.uses, code.causes | outer.causes
        return code

    def _codes(self) -> dict[str, Code]:
        return {name: self._code(definition) for name, definition in self._definitions.items()}

    def _reached(self, code: Code, defined: Mapping[str, Code]) -> list[Code]:
        found = [code]
        seen = set[str]()
        for item in found:
            found += (defined[name] for name in sorted(item.uses - seen))
            seen |= item.uses
        return found

    def _values(self, defined: Mapping[str, Code], expressions: Sequence[str]) -> list[Any]:
        # Each in a list, because the evaluator takes a local that is null for one that is unknown.
        lines = "".join(f"{name} = [{code.text}]\n" for name, code in defined.items())
        return self.evaluator.values(f"{''.join(self._typed)}locals {{\n{lines}}}", expressions)

    def _texts(self, defined: Mapping[str, Code], expressions: Iterable[str]) -> dict[str, str]:
        asked = sorted(expressions)
        return {key: x for key, x in zip(asked, self._values(defined, asked), strict=True) if isinstance(x, str)}

    def _content(self, path: str) -> str | None:
        with contextlib.suppress(InputError):
            return text_of(files.resolve(path, self.root))
        return None

    def _load_templates(self, defined: Mapping[str, Code], wanted: set[str]) -> bool:
        before = len(self._templates)
        for key, path in self._texts(defined, wanted - self._templates.keys()).items():
            if (text := self._content(path)) is not None:
                newline = "" if text.endswith("\n") else "\n"
                node = syntax.expression(f"<<END_OF_TEMPLATE\n{text}{newline}END_OF_TEMPLATE", path)
                self._templates[key] = node, bool(newline)
        return len(self._templates) > before


def _unknown(causes: frozenset[str], read: Mapping[str, str | None]) -> Unknown:
    missing = sorted(path for path, content in read.items() if content is None)
    return Unknown((*sorted(causes), *missing), missing[0] if len(missing) == 1 and not causes else None)


def _traced(value: Any, unknown: Unknown, read: Mapping[str, str | None]) -> Any:
    if isinstance(value, dict):
        return {key: _traced(child, unknown, read) for key, child in value.items()}
    if isinstance(value, list):
        return [_traced(child, unknown, read) for child in value]
    if isinstance(value, str) and value.strip():
        plain = value.replace("\r\n", "\n").removeprefix("\ufeff")
        return next((FileText(plain, path) for path, x in read.items() if x and x.strip() == plain.strip()), value)
    return unknown if unknown_in(value) else value
