"""The file's keys for Kubernetes itself and its network."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from kubewright.spec import values
from kubewright.spec.base import Section
from kubewright.spec.passthrough import typed_config

Plugin = Literal["routes", "flannel"]
PassThrough = Annotated[dict[str, Any], AfterValidator(typed_config)]


class Registry(Section):
    """Where containerd looks for one registry's images."""

    mirrors: tuple[values.Url, ...] = Field(description="Tried in order, before the registry itself.")


class Install(Section):
    """What `static` hosts download, and from where."""

    mirror: values.Url | None = Field(None, description="Serves upstream's files as `<mirror>/<host>/<path>`.")
    containerd: values.ContainerdVersion | None = Field(
        None, description="Exact, from 1.6.0 to 2.x. Pinned at first use."
    )
    runc: values.ExactVersion | None = Field(None, description="Pinned at first use.")
    cni_plugins: values.ExactVersion | None = Field(None, description="Pinned at first use.")
    package_wait: values.Seconds = Field(600, description="Seconds to wait for cloud-init or a busy package manager.")


class Kubernetes(Section):
    """What runs on the machines."""

    distribution: Literal["kubeadm"] = Field("kubeadm", description="Fixed at creation.")
    version: values.KubernetesVersion = Field("1.34", description="`1.34` or `1.34.3`. Pinned at first use.")
    install: Install = Field(Install(), description="Versions and mirror for `static` hosts.")
    registries: dict[values.Registry, Registry] = Field({}, description="By registry host, such as `registry.k8s.io`.")
    drain_timeout: values.PositiveCount = Field(300, description="Seconds that a node's pods get to leave.")
    config: PassThrough = Field({}, description="kubeadm's own settings by kind, and `containerd` beside them.")


class PoolKubernetes(Section):
    """Settings for one pool's nodes, merged over the cluster's."""

    config: PassThrough = Field(
        {}, description="`KubeletConfiguration`, `InitConfiguration`, `JoinConfiguration` and `containerd`."
    )


class Network(Section):
    """The cluster's addresses. All of it is fixed at creation. Two ranges, one per family, make dual stack."""

    plugin: Plugin | None = Field(None, description="`routes` on `local`, `flannel` elsewhere.")
    pods: values.StackRanges = Field(("10.244.0.0/16",), description="Each node takes a /24, or a /64.")
    services: values.StackRanges = Field(("10.96.0.0/16",), description="From /12 to /28, or /108 to /124.")
    nodes: values.Ranges = Field((), description="On `static`: nodes talk through their address in these ranges.")
