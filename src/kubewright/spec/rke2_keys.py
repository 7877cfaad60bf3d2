"""The file's keys that only RKE2 has."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from kubewright.spec import values
from kubewright.spec.base import Secret, Section
from kubewright.spec.chart_values import FreeValues

SUPERVISOR_PORT = 9345


def _supervisor(url: str) -> str:
    parts = urlsplit(url)
    fix = f"Write one like https://k8s.example.com:{SUPERVISOR_PORT}."
    if parts.scheme != "https" or parts.path or not parts.port:
        raise values.invalid("This is not the address of RKE2's supervisor.", fix)
    if parts.port == values.API_PORT:
        raise values.invalid("That port is the API's, and nodes join at the supervisor's.", fix)
    return url


_chart = values.matching(r"(rke2|rancher|harvester)-[-a-z0-9]+", "a chart of RKE2's", "Write one like rke2-coredns.")


class Join(Section):
    """A cluster that kubewright does not manage. The file then has only workers, which join it."""

    url: Annotated[values.Url, AfterValidator(_supervisor)] = Field(description="Like `https://k8s.example.com:9345`.")
    token: Secret = Field(description="Its agent token, or its server token.")


class Rke2(Section):
    """What only [RKE2](rke2.md) has."""

    method: Literal["tar", "rpm", "image"] = Field(
        "tar", description="The release's archive, Rancher's packages, or the program that the machines have already."
    )
    rpm_channel: Literal["stable", "latest"] | None = Field(
        None, description="The repository for `rpm`. `latest` with that `kubernetes.channel`, and otherwise `stable`."
    )
    start: bool = Field(True, description="With `false`, `apply` ends once the machines have RKE2.")
    start_timeout: values.PositiveCount = Field(600, description="Seconds that RKE2 gets to start on a node.")
    profile: Literal["cis"] | None = Field(None, description="Hardens the cluster, and prepares the hosts for that.")
    exempt_namespaces: tuple[values.Name, ...] = Field((), description="Where `profile` does not restrict pods.")
    keep_firewall: bool = Field(False, description="Leaves the hosts' firewalld and nftables units on.")
    chart_values: dict[Annotated[str, AfterValidator(_chart)], FreeValues] = Field(
        {}, description="Values for its bundled charts, by their names, like `rke2-canal`."
    )
    join: Join | None = Field(None, description="Adds the workers to a cluster that exists.")
