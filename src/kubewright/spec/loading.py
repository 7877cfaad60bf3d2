"""Reads a file, and checks every cluster and environment in it. Each command comes through here."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from pathlib import Path

from kubewright.errors import InputError
from kubewright.spec import DEFAULT_FILE, environments
from kubewright.spec.claims import Claim, claims_of
from kubewright.spec.model import ClusterSpec
from kubewright.spec.problems import Fault, FileError, KeyPath, Problem, dotted, quoted, suggest
from kubewright.spec.tree import MAX_BYTES, Tree, read_documents
from kubewright.spec.validation import validate
from kubewright.spec.values import is_name

MAX_CLUSTERS = 100

_Claimed = dict[Hashable, tuple[Claim, int]]  # Each thing's first claim, and its line.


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
        answers = [self._selected_by(variant) for variant in chosen]
        specs = [x.spec for x, name in zip(chosen, answers, strict=True) if environment in (x.environment, name)]
        if not specs:
            known = sorted({name for name in answers if name})
            fix = suggest(environment or "", known) if known else "Add it under environments, or leave out -e."
            raise InputError(f"{cluster or self.path} has no environment {quoted(environment)}.", fix=fix)
        return specs

    def _selected_by(self, variant: Variant) -> str | None:
        """Kubestack's base is an environment too, unless the document has another of that name."""
        if variant.environment or not (style := variant.spec.kubestack):
            return variant.environment
        is_taken = any((x.base_name, x.environment) == (variant.base_name, style.workspace) for x in self.variants)
        return None if is_taken else style.workspace


@dataclass(frozen=True)
class _Source:
    tree: Tree  # With the base merged in.
    written: Tree  # Only what stands in this part of the file.
    environment: str | None = None

    def locate(self, fault: Fault) -> Problem:
        """An environment's fault is shown inside it, where the fix goes, even when the value is inherited."""
        path: KeyPath = ("environments", self.environment, *fault.path) if self.environment else fault.path
        return Problem(self.written.line_of(fault.path), dotted(path), fault.message, fault.fix)

    def repeats(self, fault: Fault) -> bool:
        """Whether the mistake is typed here too, so that mending the base would not mend it."""
        found = self.written.find(fault.path)
        return found is not None and (fault.in_key or isinstance(found.value, str | list))


def load(path: str | Path = DEFAULT_FILE) -> ClusterFile:
    return loaded(_read(Path(path)), Path(path))


def loaded(text: str, path: Path) -> ClusterFile:
    """As if it had been written there."""
    trees, problems = read_documents(text)
    documents = [document for tree in trees for document in _clusters_in(tree)]
    if not documents and not problems:
        problems.append(Problem(1, "", "The file is empty.", "Delete it and run kubewright init for a starter."))
    if sum(1 + _environment_count(document) for document in documents) > MAX_CLUSTERS:
        message = f"There are more than {MAX_CLUSTERS} clusters and environments."
        raise FileError(str(path), [Problem(1, "", message, "Split the file.")])
    claimed: _Claimed = {}
    variants = [variant for document in documents for variant in _variants(document, claimed, problems)]
    if problems:
        raise FileError(str(path), problems)
    return ClusterFile(path, tuple(variants))


def _clusters_in(tree: Tree) -> list[Tree]:
    """A document is one cluster, or a list of them as `config -o json` prints it."""
    if isinstance(tree.value, list) and all(isinstance(item.value, dict) for item in tree.value):
        return tree.value
    return [tree]


def _environment_count(document: Tree) -> int:
    section = document.find(("environments",))
    return len(section.value) if section and isinstance(section.value, dict) else 0


def _variants(document: Tree, claimed: _Claimed, problems: list[Problem]) -> Iterator[Variant]:
    base_name = ""
    base_faults = set[Fault]()
    for source in _sources(document, problems):
        data = source.tree.data()
        if source.environment and is_name(base_name):
            data["name"] = f"{base_name}-{source.environment}"
        spec, faults = validate(data)
        spec = _with_workspace(spec, base_name or spec.name, source)
        problems += (source.locate(fault) for fault in faults if fault not in base_faults or source.repeats(fault))
        if source.environment is None:
            base_name = spec.name
            base_faults = set(faults)
        problems += map(source.locate, _conflicts(spec, source, claimed))
        yield Variant(spec, base_name, source.environment)


def _with_workspace(spec: ClusterSpec, base_name: str, source: _Source) -> ClusterSpec:
    """Kubestack's name has the environment apart from the prefix."""
    if not (style := spec.kubestack):
        return spec
    workspace = style.workspace if source.written.find(("kubestack", "workspace")) else None
    filled = {"prefix": style.prefix or base_name, "workspace": workspace or source.environment or "apps"}
    return spec.model_copy(update={"kubestack": style.model_copy(update=filled)})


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
    base = Tree(entries, document.line)
    sources = [_Source(base, base)]
    if not isinstance(section.value, dict | None):
        problems.append(Problem(section.line, "environments", "This must be a map.", "Write NAME: {what differs}."))
        return sources
    for name, overlay in (section.value or {}).items():
        key = dotted(("environments", name))
        if not is_name(name):
            problems.append(Problem(overlay.line, key, "This is not a valid name.", "Use a-z, 0-9 and '-'."))
        elif not isinstance(overlay.value, dict | None):
            problems.append(Problem(overlay.line, key, "This must be a map.", "Write the keys that differ."))
        else:
            changes = dict(overlay.value or {})
            for fixed in {"name", "version", "environments"} & changes.keys():
                line = changes.pop(fixed).line
                problems.append(Problem(line, f"{key}.{fixed}", "An environment cannot set this.", "Remove it."))
            written = Tree(changes, overlay.line)
            sources.append(_Source(environments.merge(base, written), written, name))
            problems += map(sources[-1].locate, environments.idle_resets(base, written))
    return sources


def _conflicts(spec: ClusterSpec, source: _Source, claimed: _Claimed) -> Iterator[Fault]:
    inherited: set[KeyPath] = set()
    for claim in claims_of(spec):
        first, line = claimed.setdefault(claim.thing, (claim, source.tree.line_of(claim.path)))
        if first is claim:
            continue
        message = f"{claim.shown} is already taken by {first.owner}, on line {line}."
        if source.written.find(claim.path) or claim.path == ("name",):
            yield Fault(claim.path, message, "Give each its own.")
        elif (path := claim.path[:3] if claim.path[0] == "pools" else claim.path) not in inherited:
            inherited.add(path)  # One line for a pool, however many hosts it inherits.
            yield Fault(path, message, "Environments share nothing: give this one its own, or remove it with !reset.")
