"""A chart's values as another tool holds them, split into `values` and `secret_values`."""

import re
from typing import Any

from kubewright.importers.secret_signs import looks_secret
from kubewright.importers.settings import Settings
from kubewright.importers.source import Document, Source
from kubewright.spec.chart_values import Values, typed
from kubewright.spec.problems import KeyPath, dotted
from kubewright.spec.tree import read_documents


def yaml_map(settings: Settings, key: str) -> Values:
    """A setting that holds a map, or YAML's text of one. What is wrong with it is reported without being quoted."""
    value = settings.value(key)
    if not isinstance(value, str):
        documents = [value or {}]
        where = ""
    else:
        trees, problems = read_documents(value)
        documents = [typed(tree.data()) for tree in trees] or [{}]
        where = f" See its line {problems[0].line}." if problems else ""
    if where or len(documents) > 1 or not isinstance(documents[0], dict):
        settings.unsupported(key, f"It has to be one map in YAML.{where} Correct it and import again.")
        return {}
    return documents[0]


def with_secrets_apart(source: Source, values: Values, owner: str) -> Document:
    """The keys `values` and `secret_values` of the add-on or workload `owner`, where they have content."""
    secrets: Document = {}

    def is_secret(name: str, value: Any) -> bool:
        if isinstance(value, dict):  # Like an entry of `env`.
            return is_secret(str(value.get("name", "")), value.get("value")) or any(
                map(is_secret, value, value.values())
            )
        if isinstance(value, list):
            return any(is_secret("", item) for item in value)
        return looks_secret(name, value) or (isinstance(value, str) and source.holds_secret(value))

    def plain(value: Any, path: KeyPath) -> Any:
        if isinstance(value, list):
            for index in (index for index, item in enumerate(value) if is_secret("", item)):
                source.note(
                    f"{dotted((*path, index))} is left out of the values of {owner}: it holds a secret, and"
                    " secret_values cannot reach into a list. Put it into a Secret, and have the chart refer to that."
                )
            return [item for item in value if not is_secret("", item)]
        if not isinstance(value, dict):
            return value
        kept = {}
        for key, child in value.items():
            name = str(path[-1]) if key == "value" and path else key
            if not isinstance(child, dict | list) and is_secret(name, child):
                keys = [str(part) for part in (*path, key)]
                variable = re.sub("(?<=[a-z])(?=[A-Z])", "_", "_".join((owner, *keys)))
                where = ".".join(part.replace(".", "\\.") for part in keys)
                secrets[where] = source.secret(child, variable, f"the value {'.'.join(keys)} of {owner}")
            elif (rest := plain(child, (*path, key))) != {} or not child:
                kept[key] = rest
        return kept

    return {key: x for key, x in {"values": plain(values, ()), "secret_values": secrets}.items() if x}
