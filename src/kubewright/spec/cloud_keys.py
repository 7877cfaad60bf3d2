"""The file's keys for where machines come from."""

from typing import Literal

from pydantic import Field

from kubewright.spec import values
from kubewright.spec.base import Section

ProviderType = Literal["local", "static"]


class ProviderNetwork(Section):
    """The network that `local` makes for its machines."""

    unsupported = ("existing", "extra")
    range: values.StackRanges | None = Field(None, description="Without it: a free /24 in 10.89.0.0/16.")


class Provider(Section):
    """Where machines come from."""

    unsupported = ("token", "region", "project", "resource_group", "endpoint", "extra")
    type: ProviderType = Field(description="`local` makes containers under Podman; `static` takes your machines.")
    network: ProviderNetwork | None = Field(None, description="`local` only.")
