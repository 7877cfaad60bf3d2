"""Moves the secrets of an overlay's literals and patches into parameters that are references."""

import re
from dataclasses import dataclass, field
from typing import Any

from kubewright.importers.kubestack.workspace import Workspace
from kubewright.importers.secret_signs import looks_secret
from kubewright.importers.source import Document
from kubewright.importers.values import Unknown
from kubewright.spec.chart_values import typed
from kubewright.spec.tree import read_documents
from kubewright.spec.writing import to_yaml

# A Secret often holds these too, and their values, like `grafana`, rightly stand elsewhere in the file.
_PLAIN_NAME = re.compile("(user|name|db|database|host|port|type|project|region|namespace)$", re.IGNORECASE)
_SHORTEST = 6


@dataclass
class Parameters:
    space: Workspace
    workload: str
    references: Document = field(default_factory=dict)

    def literal(self, item: Any, generator: str, *, is_secret: bool) -> str | None:
        if isinstance(item, Unknown):
            what = f"a literal of {generator} that cannot be known offline, as KEY=value"
            return self._placeholder(item, generator, "literal", what) if is_secret else None
        key, equals, value = str(item).partition("=")
        if not equals:
            return self._placeholder(key, generator, "literal", f"a literal of {generator}, as KEY=value")
        if not (value and (is_secret or self._is_secret(key, value))):
            return str(item)
        value = re.sub(r"""^(["'])(.*)\1$""", r"\2", value, flags=re.DOTALL)  # As kustomize reads it.
        return f"{key}={self._placeholder(value, generator, key, f'{key} of {generator}')}"

    def patch(self, text: str, target: Document) -> str | None:
        """As it was written, unless it holds a secret. None if it is no YAML, and so cannot be searched."""
        trees, problems = read_documents(text)
        if problems:
            return None
        documents = [typed(tree.data()) for tree in trees]
        hidden = [self._hidden(x, "", of_secret=target.get("kind") == "Secret") for x in documents]
        return text if hidden == documents else to_yaml(*hidden)

    def _hidden(self, value: Any, name: str, *, of_secret: bool, is_data: bool = False) -> Any:
        if isinstance(value, list):
            return [self._hidden(item, name, of_secret=of_secret, is_data=is_data) for item in value]
        if not isinstance(value, dict):
            is_secret = value not in (None, "") and (is_data or self._is_secret(name, value))
            return self._placeholder(str(value), "", name, f"{name} in a patch") if is_secret else value
        of_secret = of_secret or value.get("kind") == "Secret"
        path = str(value.get("path", ""))
        content = ("data", "stringData", *["value"] * path.startswith(("/data", "/stringData")))
        # A variable of a container, and a step of a JSON patch, have their name beside their value.
        named = str(value.get("name") or path.rpartition("/")[2] or name)
        return {
            key: self._hidden(
                child,
                named if key == "value" else key,
                of_secret=of_secret,
                is_data=is_data or (of_secret and key in content),
            )
            for key, child in value.items()
        }

    def _is_secret(self, name: str, value: Any) -> bool:
        return looks_secret(name, value) or (isinstance(value, str) and self.space.source.holds_secret(value))

    def _placeholder(self, value: Any, generator: str, key: str, what: str) -> str:
        stem = re.sub("[^A-Z0-9]+", "_", f"{generator or self.workload}_{key}".upper()).strip("_")
        stem = stem if stem[:1].isalpha() else f"X_{stem}"
        names = (stem, *(f"{stem}_{n}" for n in range(2, len(self.references) + 3)))
        name = next(x for x in names if x not in self.references)
        if not isinstance(value, str):  # Nothing tells two unknown values apart but where they stand.
            value = Unknown((self.space.cluster.place, self.workload, name, self.space.environment))
        hide = isinstance(value, str) and len(value) >= _SHORTEST and not _PLAIN_NAME.search(key)
        what = f"{what}, for {self.workload}"
        self.references[name] = self.space.secrets.reference(value, name, self.space.environment, what, hide=hide)
        return f"${{{name}}}"
