"""A Terraform folder: its variables, and the arguments of its modules and providers."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tree_sitter import Node

from kubewright.errors import InputError
from kubewright.importers.terraform import syntax
from kubewright.importers.terraform.evaluator import Evaluator
from kubewright.importers.terraform.program import Expression, Program
from kubewright.importers.terraform.rewriting import Scope
from kubewright.importers.terraform.syntax import Block
from kubewright.importers.values import Unknown, leaves, unknown_in
from kubewright.spec.problems import quoted, suggest

MAX_CALLS = 500
_OWN_ARGUMENTS = ("source", "version", "providers", "count", "for_each", "depends_on", "alias")
_SECRET_NAME = re.compile("(token|password|passphrase|secret|(secret|private|access|api)_key)$", re.IGNORECASE)

Wanted = Callable[[Block], bool]


@dataclass(frozen=True)
class Call:
    """One instance of a module, or a provider."""

    name: str
    block: Block
    key: str | int | None  # Of `for_each` or `count`.
    arguments: dict[str, Any]
    references: dict[str, frozenset[str]]  # What is unknown in each argument, like `module.first.join_url`.

    @property
    def place(self) -> str:
        return self.name if self.key is None else f"{self.name}[{self.key}]"

    @property
    def providers(self) -> dict[str, str]:
        """The alias that it is given of each."""
        return dict(re.findall(r"([\w-]+)\s*[=:]\s*[\w-]+\.([\w-]+)", self.block.literal("providers")))


@dataclass(frozen=True)
class Given:
    """What a run of Terraform would get on its command line."""

    files: tuple[Path, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    workspace: str | None = None


class Terraform:
    def __init__(self, folder: Path, given: Given, evaluator: Evaluator, secrets: set[str]) -> None:
        self.folder = folder
        self.blocks = syntax.blocks_in(folder)
        self._given = given
        self._program = Program(evaluator, folder, given.workspace, secrets)
        self._declared = _variables(self.blocks)
        self.assigned = self._assignments()
        self._scopes, self._calls = 0, 0
        self._root: Scope | None = None

    def in_workspace(self, name: str) -> "Terraform":
        return Terraform(
            self.folder, replace(self._given, workspace=name), self._program.evaluator, self._program.secrets
        )

    def variables(self) -> dict[str, Any]:
        """Each that has a value, be it only its default."""
        scope = self._root_scope()
        defaults = (key for key, x in self._declared.items() if "default" in x.attributes)
        asked = {x: Expression(syntax.expression(f"var.{x}", x), scope) for x in (*defaults, *self.assigned)}
        return {name: result.value for name, result in self._program.results(asked).items()}

    def defaults_in(self, folder: str) -> dict[str, Any]:
        """Those of the variables of a module in this folder."""
        declared = _variables(syntax.blocks_in(self.folder / folder))
        scope = Scope("", folder, frozenset())
        asked = {
            key: Expression(x.attributes["default"], scope) for key, x in declared.items() if "default" in x.attributes
        }
        return {name: result.value for name, result in self._program.results(asked).items()}

    def modules(self, wanted: Wanted) -> Iterator[Block]:
        """Also those that the folder's own modules call. It evaluates nothing."""
        return self._modules(self.blocks, self.folder, wanted, (self.folder.resolve(),))

    def calls(self, wanted: Wanted) -> list[Call]:
        return list(self._calls_in(self.blocks, self._root_scope(), wanted, ""))

    def providers(self, name: str) -> dict[str, dict[str, Any]]:
        """The arguments of each, by its alias. One without is under the empty name."""
        blocks = (x for x in self.blocks if (x.kind, x.labels) == ("provider", (name,)))
        return {x.literal("alias"): self._with_inner_blocks(x) for x in blocks}

    def others(self, wanted: Wanted) -> list[str]:
        """The resources and modules beside those."""
        modules = (x for x in self.blocks if x.kind == "module" and not self._leads_to(x, self.folder, wanted))
        return [*(".".join(x.labels) for x in self.blocks if x.kind == "resource"), *(_name(x) for x in modules)]

    def _with_inner_blocks(self, block: Block) -> dict[str, Any]:
        """A block like `default_tags` becomes a map."""
        arguments = self._call("", block, None, self._arguments(block, self._root_scope())).arguments
        return arguments | {inner.kind: self._with_inner_blocks(inner) for inner in block.blocks}

    def _assignments(self) -> dict[str, Node]:
        """In Terraform's order: the later wins."""
        automatic = sorted(x for x in self.folder.iterdir() if x.name.endswith((".auto.tfvars", ".auto.tfvars.json")))
        usual = [x for x in (self.folder / "terraform.tfvars", self.folder / "terraform.tfvars.json") if x.exists()]
        found = {x: self._typed_in(x, os.environ[f"TF_VAR_{x}"]) for x in self._declared if f"TF_VAR_{x}" in os.environ}
        for path in (*usual, *automatic, *self._given.files):
            found |= syntax.assignments(path)
        for name, text in self._given.variables.items():
            if not re.fullmatch(r"[^\W\d][\w-]*", name) or (self.blocks and name not in self._declared):
                fix = suggest(name, self._declared) if self._declared else "Leave it out."
                raise InputError(f"{self.folder} has no variable {quoted(name)}.", fix=fix)
            found[name] = self._typed_in(name, text)
        return found

    def _typed_in(self, name: str, text: str) -> Node:
        kind = self._declared[name].literal("type") if name in self._declared else ""
        return syntax.expression(
            syntax.literal(text) if kind in ("", "string", "number", "bool") else text, f"var.{name}"
        )

    def _root_scope(self) -> Scope:
        if self._root is None:
            nowhere = Scope("", ".", frozenset())
            self._root = self._enter(
                self.blocks, ".", {x: Expression(node, nowhere) for x, node in self.assigned.items()}
            )
        return self._root

    def _enter(self, blocks: list[Block], folder: str, given: Mapping[str, Expression]) -> Scope:
        declared = _variables(blocks)
        program = self._program
        own = {f"local.{name}": node for x in blocks if x.kind == "locals" for name, node in x.attributes.items()}
        self._scopes += 1
        scope = Scope(f"m{self._scopes}", folder, frozenset((*own, *(f"var.{x}" for x in (*declared, *given)))))
        defaults = {
            key: Expression(x.attributes["default"], scope) for key, x in declared.items() if "default" in x.attributes
        }
        values = defaults | dict(given)
        for name in declared.keys() - values.keys():
            program.define_unknown(scope.definition(f"var.{name}"), f"var.{name}")
        for name, expression in (
            {f"var.{x}": y for x, y in values.items()} | {x: Expression(y, scope) for x, y in own.items()}
        ).items():
            program.define(scope.definition(name), expression)
        for name, result in program.results(values).items():
            block = declared.get(name, Block("variable", (name,), ""))
            if block.literal("sensitive") == "true" or _SECRET_NAME.search(name):
                program.secrets |= {leaf for leaf in leaves(result.value) if isinstance(leaf, str)}
            if "type" in block.attributes and result.value is not None and not unknown_in(result.value):
                program.define_typed(scope.definition(f"var.{name}"), result.value, block.literal("type"))
        return scope

    def _modules(self, blocks: list[Block], folder: Path, wanted: Wanted, above: tuple[Path, ...]) -> Iterator[Block]:
        for block in (block for block in blocks if block.kind == "module" and len(block.labels) == 1):
            if wanted(block):
                yield block
            elif (inner := _own_folder(block, folder)) and inner.resolve() in above:
                raise InputError(f"{block.place}: {_name(block)} calls itself.", fix="Correct its source.")
            elif inner:
                yield from self._modules(syntax.blocks_in(inner), inner, wanted, (*above, inner.resolve()))

    def _leads_to(self, block: Block, folder: Path, wanted: Wanted) -> bool:
        return any(self._modules([block], folder, wanted, ()))

    def _calls_in(self, blocks: list[Block], scope: Scope, wanted: Wanted, parent: str) -> Iterator[Call]:
        for block in (block for block in blocks if self._leads_to(block, self.folder / scope.folder, wanted)):
            for key, arguments in self._instances(block, scope):
                name = parent + _name(block)
                self._calls = self._calls + 1
                if self._calls > MAX_CALLS:
                    raise InputError(f"{self.folder} calls modules more than {MAX_CALLS} times.", fix="Import a part.")
                if wanted(block):
                    yield self._call(name, block, key, arguments)
                else:
                    folder = os.path.normpath(Path(scope.folder, block.literal("source")))
                    inner = syntax.blocks_in(self.folder / folder)
                    name = name if key is None else f"{name}[{key}]"
                    yield from self._calls_in(inner, self._enter(inner, folder, arguments), wanted, f"{name}.")

    def _arguments(self, block: Block, scope: Scope, **instance: Any) -> dict[str, Expression]:
        return {
            key: Expression(x, scope, **instance) for key, x in block.attributes.items() if key not in _OWN_ARGUMENTS
        }

    def _instances(self, block: Block, scope: Scope) -> Iterator[tuple[str | int | None, dict[str, Expression]]]:
        if not (kind := next((name for name in ("count", "for_each") if name in block.attributes), None)):
            yield None, self._arguments(block, scope)
            return
        expression = Expression(block.attributes[kind], scope)
        value = self._program.results({kind: expression})[kind].value
        if kind == "count" and re.fullmatch("[0-9]{1,9}", str(value)):
            for index in range(int(value)):
                yield index, self._arguments(block, scope, instance=("count", f"{{index = {index}}}"))
        elif kind == "for_each" and isinstance(value, dict | list) and all(isinstance(key, str) for key in value):
            for key in value:
                name = syntax.literal(key)
                each = f"{self._program.text(expression)}[{name}]" if isinstance(value, dict) else name
                yield (
                    key,
                    self._arguments(
                        block, scope, instance=("each", f"{{key = {name}, value = {each}}}"), within=expression
                    ),
                )
        else:
            why = (unknown_in(value) or Unknown()).why
            what = f"{block.place}: How many there are of {_name(block)} depends on its {kind}."
            raise InputError(what, cause=why, fix="Or write the value in its place.")

    def _call(self, name: str, block: Block, key: str | int | None, arguments: Mapping[str, Expression]) -> Call:
        results = self._program.results(arguments)
        values = {argument: result.value for argument, result in results.items()}
        return Call(name, block, key, values, {argument: result.references for argument, result in results.items()})


def _variables(blocks: list[Block]) -> dict[str, Block]:
    return {block.labels[0]: block for block in blocks if block.kind == "variable" and block.labels}


def _name(block: Block) -> str:
    return ".".join(("module", *block.labels))


def _own_folder(block: Block, folder: Path) -> Path | None:
    source = block.literal("source")
    return folder / source if source.startswith(("./", "../")) and (folder / source).is_dir() else None
