"""The file's keys for a machine's own disk and its first boot."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from kubewright.spec import aws_keys, cloud_values, values
from kubewright.spec.base import Section


def _first_boot(text: str) -> str:
    if not text.startswith(("#cloud-config", "#!")):
        raise values.invalid("cloud-init would not know what this is.", "Begin it with #cloud-config or #!/bin/sh.")
    if text.startswith("#cloud-config"):
        try:
            settings = YAML(typ="safe").load(text)
        except YAMLError:
            settings = None
        if not isinstance(settings, dict):
            raise values.invalid("This is not a map in YAML, so cloud-init would drop it.", "Correct it.")
    return text


CloudInit = Annotated[str, AfterValidator(_first_boot)]
DiskType = Literal[
    "gp3",
    "gp2",
    "io1",
    "io2",
    "pd-balanced",
    "pd-standard",
    "pd-ssd",
    "hyperdisk-balanced",
    "premium-ssd",
    "standard-ssd",
    "standard-hdd",
    "managed",
    "ephemeral",
]
EBS_TYPES = ("gp3", "gp2", "io1", "io2")


class Disk(Section):
    """A node's own disk. It is always encrypted. A change replaces the nodes."""

    short_for = "size"
    size: cloud_values.Gigabytes = Field(40, description="In GB.")
    type: DiskType | None = Field(
        None, description="Unless set: `gp3` on AWS, `pd-balanced` on Google, `premium-ssd` on Azure, `managed` on AKS."
    )
    iops: values.PositiveCount | None = Field(None, description="Not for `gp2`. `io1` and `io2` need it.")
    throughput: values.PositiveCount | None = Field(None, description="In MiB/s, for `gp3`.")
    key: aws_keys.Key | None = Field(None, description="The ARN of a KMS key. The account's own for EBS, unless set.")

    @property
    def ebs_type(self) -> str:
        return self.type or "gp3"


def _size_alone(value: Any) -> Any:
    """It is checked here, because the file has no key `size` for an error to be at."""
    return (
        {"size": TypeAdapter(cloud_values.Gigabytes).validate_python(value)} if isinstance(value, str | int) else value
    )


DISK = BeforeValidator(_size_alone, json_schema_input_type=Disk | int | None)
