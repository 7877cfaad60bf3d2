"""`addons`: one key for each entry of the catalogue."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, create_model, model_validator

from kubewright.spec.base import Section, or_false
from kubewright.spec.catalogue import ENTRIES


class _Named(Section):
    @model_validator(mode="before")
    @classmethod
    def _null_is_unset(cls, data: Any) -> Any:
        """Here a name with nothing after it turns the add-on on."""
        if isinstance(data, dict):
            return {key: {} if value is None else value for key, value in data.items()}
        return {} if data is None else data


if TYPE_CHECKING:
    Addons = _Named
else:
    Addons = create_model(
        "Addons",
        __base__=_Named,
        __doc__="Add-ons of the [catalogue](catalogue.md). `{}` turns one on, and `false` off.",
        **{
            name: (Annotated[entry | Literal[False] | None, or_false(entry)], Field(None, description=entry.__doc__))
            for name, entry in ENTRIES.items()
        },
    )
