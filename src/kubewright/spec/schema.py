"""The file's JSON Schema, for editors."""

from typing import Any

from kubewright.spec.model import ClusterSpec


def json_schema() -> dict[str, Any]:
    schema = ClusterSpec.model_json_schema()
    schema["properties"]["environments"] = {
        "type": "object",
        "additionalProperties": {"type": ["object", "null"]},
        "description": "By name: the keys that differ from the base. `-e NAME` selects one.",
    }
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "kubewright"}
