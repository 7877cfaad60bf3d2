"""What all parts of the file are made of."""

from typing import Any, ClassVar, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)

from kubewright.spec import values
from kubewright.spec.values import invalid


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    # Keys of the format that this release does not act on. They are refused by name, not as misspellings.
    unsupported: ClassVar[tuple[str, ...]] = ()
    short_for: ClassVar[str] = ""  # The key that a lone value in its place stands for.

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


def or_false(kind: type[Section]) -> BeforeValidator:
    """For what `false` leaves out. As a plain union, each error would be reported once for each of its types."""

    def validate(value: Any, info: ValidationInfo) -> Any:
        if value is None or values.is_false(value):
            return None if value is None else False
        return kind.model_validate({} if value in (True, "true", "True", "TRUE") else value, context=info.context)

    return BeforeValidator(validate, json_schema_input_type=kind | bool | None)
