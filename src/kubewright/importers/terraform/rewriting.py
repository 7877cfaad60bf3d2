"""Rewrites an expression so that it refers only to what can be known offline, and to one value that cannot."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tree_sitter import Node

from kubewright.importers.terraform.syntax import literal, source_of

UNKNOWN = "var.unknown"
ROOT_LINK = "root"  # The evaluator reads only below its own folder, where this leads to `/`.

# Those that the evaluator has and that always answer alike. It would let `try` take a missing one for a failure.
_PURE = """
abs alltrue anytrue base64decode base64encode base64gzip base64sha256 base64sha512 basename can ceil chomp chunklist
cidrhost cidrnetmask cidrsubnet cidrsubnets coalesce coalescelist compact concat contains csvdecode dirname distinct
element endswith flatten floor format formatdate formatlist indent index join jsondecode jsonencode keys length log
lookup lower matchkeys max md5 merge min one parseint pow range regex regexall replace reverse setintersection
setproduct setsubtract setunion sha1 sha256 sha512 signum slice sort split startswith strcontains strrev substr sum
textdecodebase64 textencodebase64 timeadd timecmp title tobool tolist tomap tonumber toset tostring transpose trim
trimprefix trimspace trimsuffix try upper urlencode uuidv5 values yamldecode yamlencode zipmap
""".split()  # noqa: SIM905
_ON_FILES = ("file", "filebase64", "fileexists", "filemd5", "fileset", "filesha256")
_TRAIL = ("get_attr", "index", "splat")


@dataclass
class Code:
    """An expression for the evaluator, and what went into it."""

    text: str = ""
    uses: set[str] = field(default_factory=set)  # Names of other definitions.
    causes: set[str] = field(default_factory=set)  # What it needs and cannot have.
    files: set[str] = field(default_factory=set)  # Expressions for the paths that it reads,
    templates: set[str] = field(default_factory=set)  # for those that it fills in,
    sensitive: set[str] = field(default_factory=set)  # and for what it marks as secret.


@dataclass(frozen=True)
class Scope:
    """One module's names."""

    prefix: str
    folder: str  # From the root module's.
    names: frozenset[str]  # Like `var.x` and `local.y`.

    def definition(self, reference: str) -> str:
        return f"{self.prefix}_{reference.replace('.', '_', 1)}"


@dataclass
class Rewriter:
    scope: Scope
    root: Path
    home: Path
    workspace: str | None
    templates: Mapping[str, tuple[Node, bool]]  # By its path's expression: as a heredoc, and if that adds a newline.
    code: Code = field(default_factory=Code)

    def rewritten(self, node: Node, bound: frozenset[str]) -> Code:
        self.code.text = f"({self._text(node, bound)}\n)"
        return self.code

    def _text(self, node: Node, bound: frozenset[str]) -> str:
        if node.type == "function_call":
            return self._call(node, bound)
        if node.type == "expression" and _is_bare_key(node):
            return source_of(node)
        bound |= set(_bound_by(node))
        source = node.text or b""
        pieces = []
        done = node.start_byte
        for child in node.children:
            if child.start_byte >= done:
                pieces.append(source[done - node.start_byte : child.start_byte - node.start_byte].decode())
                is_free = child.type == "variable_expr" and source_of(child) not in bound
                text, done = self._reference(child) if is_free else (self._text(child, bound), child.end_byte)
                pieces.append(text)
        return "".join(pieces) + source[done - node.start_byte :].decode()

    def _reference(self, node: Node) -> tuple[str, int]:
        """What takes its place, and where that ends."""
        trail = [node]
        while (following := trail[-1].next_named_sibling) and following.type in _TRAIL:
            trail.append(following)
        names = [source_of(x).lstrip(". ") for x in trail if x.type in ("variable_expr", "get_attr")]
        name = ".".join(names[:2])
        end = trail[:2][-1].end_byte
        given = {"path.module": self.scope.folder, "path.root": ".", "path.cwd": "."}
        given |= {"terraform.workspace": self.workspace, "tofu.workspace": self.workspace} if self.workspace else {}
        if name in self.scope.names:
            self.code.uses.add(self.scope.definition(name))
            return f"local.{self.scope.definition(name)}[0]", end
        if name in given:
            return literal(given[name]), end
        return self._unknown("--workspace" if name.endswith(".workspace") else ".".join(names)), trail[-1].end_byte

    def _unknown(self, cause: str) -> str:
        self.code.causes.add(cause)
        return UNKNOWN

    def _call(self, node: Node, bound: frozenset[str]) -> str:
        name = source_of(node).partition("(")[0].strip()
        lists = _of_type(node, "function_arguments")
        if name in _PURE:
            return f"{name}({''.join(self._text(x, bound) for x in lists)}\n)"
        arguments = [f"({self._text(x, bound)}\n)" for listed in lists for x in _of_type(listed, "expression")]
        match name, arguments:
            case "sensitive", [value]:
                self.code.sensitive.add(value)
                return value
            case "nonsensitive" | "pathexpand" | "abspath", [value]:  # A path stays as portable as it was written.
                return value
            case "templatefile", [path, variables]:
                return self._template(path, variables)
            case _, [path, *rest] if name in _ON_FILES:
                self.code.files |= {path} if name != "fileexists" and name != "fileset" else set()
                return f"try({name}({', '.join([self._linked(path), *rest])}), {UNKNOWN})"
        return self._unknown(f"{name}()")

    def _linked(self, path: str) -> str:
        home, root = (literal(str(x).rstrip("/")) for x in (self.home, self.root))
        in_home = f'format("%s/%s", {home}, trimprefix({path}, "~/"))'
        whole = f'startswith({path}, "/") ? {path} : format("%s/%s", {root}, {path})'
        return f'format("{ROOT_LINK}%s", startswith({path}, "~/") ? {in_home} : ({whole}))'

    def _template(self, path: str, variables: str) -> str:
        """The evaluator lacks this function. A `for` over one element gives the template its names."""
        self.code.templates.add(path)
        if path not in self.templates:
            return self._unknown("the file of templatefile()")
        template, has_extra_newline = self.templates[path]
        names = sorted(set(_free_names(template, frozenset())))
        text = f"({self._text(template, frozenset(names))}\n)"
        for name in names:
            text = f"[for {name} in [given_.{name}] : {text}][0]"
        text = f"[for given_ in [{variables}] : {text}][0]"
        return f'trimsuffix({text}, "\\n")' if has_extra_newline else text


def _of_type(node: Node, *types: str) -> list[Node]:
    return [child for child in node.children if child.type in types]


def _is_bare_key(node: Node) -> bool:
    is_key = node.parent is not None and node.parent.child_by_field_name("key") == node
    return is_key and [child.type for child in node.children] == ["variable_expr"]


def _bound_by(node: Node) -> Iterator[str]:
    for start in _of_type(node, "for_intro", "template_for_start"):
        yield from map(source_of, _of_type(start, "identifier"))


def _free_names(node: Node, bound: frozenset[str]) -> Iterator[str]:
    if node.type == "variable_expr":
        yield from {source_of(node)} - bound
    elif not _is_bare_key(node):
        for child in node.children:
            yield from _free_names(child, bound | set(_bound_by(node)))
