"""Reads a file, and checks every cluster and environment in it. Each command comes through here."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from kubewright.errors import InputError
from kubewright.spec import environments
from kubewright.spec.claims import Claim, claims_of
from kubewright.spec.model import ClusterSpec
from kubewright.spec.problems import Fault, FileError, KeyPath, Problem, dotted, quoted, suggest
from kubewright.spec.tree import MAX_BYTES, Tree, read_documents
from kubewright.spec.validation import validate
from kubewright.spec.values import Name

DEFAULT_FILE = "kubewright.yaml"
MAX_CLUSTERS = 100


@dataclass(frozen=True)
class Variant:
    """A document's base, or one of its environments."""

    spec: ClusterSpec
    base_name: str
    environment: str | None


@dataclass(frozen=True)
class ClusterFile:
    path: Path
    variants: tuple[Variant, ...]

    @property
    def folder(self) -> Path:
        return self.path.absolute().parent

    def select(self, environment: str | None = None, cluster: str | None = None) -> list[ClusterSpec]:
        chosen = list(self.variants)
        if cluster is not None:
            chosen = [variant for variant in chosen if cluster in (variant.base_name, variant.spec.name)]
            if not chosen:
                names = [variant.spec.name for variant in self.variants]
                raise InputError(f"{self.path} has no cluster {quoted(cluster)}.", fix=suggest(cluster, names))
            if environment is None:
                return [variant.spec for variant in chosen if variant.spec.name == cluster]
        specs = [variant.spec for variant in chosen if variant.environment == environment]
        if not specs:
            known = sorted({variant.environment for variant in chosen if variant.environment})
            fix = suggest(environment or "", known) if known else "Add it under environments, or leave out -e."
            raise InputError(f"{cluster or self.path} has no environment {quoted(environment)}.", fix=fix)
        return specs


@dataclass(frozen=True)
class _Source:
    tree: Tree
    environment: str | None = None

    def locate(self, fault: Fault) -> Problem:
        # A fault that the environment inherits is reported at the base's line, but under the environment's name.
        path: KeyPath = ("environments", self.environment, *fault.path) if self.environment else fault.path
        return Problem(self.tree.line_of(fault.path), dotted(path), fault.message, fault.fix)


def load(path: str | Path = DEFAULT_FILE) -> ClusterFile:
    path = Path(path)
    documents, problems = read_documents(_read(path))
    if not documents and not problems:
        problems.append(Problem(1, "", "The file is empty.", "Delete it and run kubewright init for a starter."))
    sources = [_sources(document, problems) for document in documents]
    if sum(map(len, sources)) > MAX_CLUSTERS:
        message = f"There are more than {MAX_CLUSTERS} clusters and environments."
        raise FileError(str(path), [Problem(1, "", message, "Split the file.")])
    variants: list[Variant] = []
    claimed: dict[Hashable, tuple[Claim, int]] = {}
    for document_sources in sources:
        base_name, base_faults = "", set[Fault]()
        for source in document_sources:
            renamed = {"name": f"{base_name}-{source.environment}"} if source.environment else {}
            spec, faults = validate(source.tree.data() | renamed)
            problems += (source.locate(fault) for fault in faults if fault not in base_faults)
            if source.environment is None:
                base_name, base_faults = spec.name, set(faults)
            if not any(fault.path == ("name",) for fault in faults):
                problems += map(source.locate, _conflicts(spec, source, claimed))
            variants.append(Variant(spec, base_name, source.environment))
    if problems:
        raise FileError(str(path), problems)
    return ClusterFile(path, tuple(variants))


def _read(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise InputError(f"There is no file {path}.", fix="Name one with -f, or run kubewright init.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", fix="Name a readable file with -f.") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is larger than 1 MB.", fix="Check that it is the right file, or split it.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise FileError(str(path), [Problem(line, "", "This is not UTF-8 text.", "Save the file as UTF-8.")]) from None


def _sources(document: Tree, problems: list[Problem]) -> list[_Source]:
    """The base, then each environment merged over it."""
    if not isinstance(document.value, dict):
        problems.append(Problem(document.line, "", "A document must be a map.", "Begin it with version: 1."))
        return []
    problems += environments.misplaced_resets(document)
    entries = dict(document.value)
    section = entries.pop("environments", Tree(None, document.line))
    sources = [_Source(Tree(entries, document.line))]
    if not isinstance(section.value, dict | None):
        problems.append(Problem(section.line, "environments", "This must be a map.", "Write NAME: {what differs}."))
        return sources
    for name, overlay in (section.value or {}).items():
        key = f"environments.{name}"
        if not is_name(name):
            problems.append(Problem(overlay.line, key, "This is not a valid name.", "Use a-z, 0-9 and '-'."))
        elif not isinstance(overlay.value, dict | None):
            problems.append(Problem(overlay.line, key, "This must be a map.", "Write the keys that differ."))
        else:
            changes = dict(overlay.value or {})
            for fixed in {"name", "version", "environments"} & changes.keys():
                line = changes.pop(fixed).line
                problems.append(Problem(line, f"{key}.{fixed}", "An environment cannot set this.", "Remove it."))
            sources.append(_Source(environments.merge(sources[0].tree, Tree(changes, overlay.line)), name))
    return sources


def is_name(text: str) -> bool:
    try:
        TypeAdapter(Name).validate_python(text)
    except ValidationError:
        return False
    return True


def _conflicts(spec: ClusterSpec, source: _Source, claimed: dict[Hashable, tuple[Claim, int]]) -> Iterator[Fault]:
    for claim in claims_of(spec):
        first, line = claimed.setdefault(claim.thing, (claim, source.tree.line_of(claim.path)))
        if first is not claim:
            shared = "Environments share nothing: give this one its own, or remove it with !reset."
            fix = shared if source.environment else "Give each its own."
            yield Fault(claim.path, f"{claim.shown} is already taken by {first.owner}, on line {line}.", fix)
