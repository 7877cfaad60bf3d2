"""What all parts of the file are made of."""

from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidatorFunctionWrapHandler, WrapValidator, model_validator

from kubewright.spec import values
from kubewright.spec.values import invalid


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    # Keys of the format that this release does not act on. They are refused by name, not as misspellings.
    unsupported: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _null_is_unset(cls, data: Any) -> Any:
        if isinstance(data, dict):
            return {key: value for key, value in data.items() if value is not None or key not in cls.model_fields}
        return {} if data is None else data


class Secret(Section):
    """Where to find a secret. It is read only when needed."""

    env: values.VariableName | None = Field(None, description="The name of an environment variable.")
    file: values.SecretPath | None = Field(None, description="A path. A relative one starts at the file's folder.")

    @model_validator(mode="before")
    @classmethod
    def _is_reference(cls, data: Any) -> Any:
        if isinstance(data, str | list):
            raise invalid("A secret does not belong in the file.", "Write {env: NAME} or {file: PATH}.")
        return data

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.env) == bool(self.file):
            raise invalid("A secret has exactly one source.", "Write {env: NAME} or {file: PATH}.")
        return self


def _off_if_false(value: Any) -> Any:
    return False if value in ("false", "False", "FALSE") else value


def or_false(kind: type[Section]) -> Any:
    """For what can be left out. One type only, so that its errors are not reported once for each of a union's."""

    def validate(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        return False if _off_if_false(value) is False else handler(value)

    return WrapValidator(validate, json_schema_input_type=kind | Literal[False] | None)
