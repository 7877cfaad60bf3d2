"""What a managed cluster is called at its cloud, and where it is there."""

from typing import cast

from pydantic import BaseModel, ConfigDict

from kubewright.spec.cloud_keys import Provider
from kubewright.spec.managed.keys import Service
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import provider_of

_KUBESTACKS_CLOUDS = {"gke": "gcp", "eks": "aws", "aks": "azure"}


class Site(BaseModel):
    """All that it takes to find the cluster and to log in to it. Its secrets are references."""

    model_config = ConfigDict(frozen=True)

    service: Service
    cluster: str  # kubewright's name for it.
    name: str  # The cloud's.
    location: str  # Its region, or the zone of a zonal one.
    provider: Provider

    @property
    def place(self) -> dict[str, str | None]:
        """With another, it is another cluster."""
        own = {key: getattr(self.provider, key) for key in ("region", "project", "resource_group")}
        return own | {"name": self.name, "location": self.location}


def site_of(spec: ClusterSpec) -> Site:
    provider = provider_of(spec)
    gke = spec.kubernetes.gke
    service = cast(Service, spec.kubernetes.distribution)
    location = (gke and gke.zone) or provider.region or ""
    return Site(service=service, cluster=spec.name, name=cloud_name(spec), location=location, provider=provider)


def cloud_name(spec: ClusterSpec) -> str:
    if not (style := spec.kubestack):
        return spec.name
    return style.delimiter.join((style.prefix or spec.name, style.workspace or "apps", provider_of(spec).region or ""))


def domain_of(spec: ClusterSpec) -> str | None:
    cloud = [_KUBESTACKS_CLOUDS[spec.kubernetes.distribution]] if spec.kubestack else []
    return ".".join((cloud_name(spec), *cloud, spec.domain.base)) if spec.domain else None


def kubestack_labels(spec: ClusterSpec) -> dict[str, str]:
    if not (style := spec.kubestack):
        return {}
    labels = {
        "name": cloud_name(spec),
        "domain": (domain_of(spec) or "").partition(".")[2],
        "fqdn": domain_of(spec),
        "workspace": style.workspace or "apps",
        "provider_name": _KUBESTACKS_CLOUDS[spec.kubernetes.distribution],
        "provider_region": provider_of(spec).region,
    }
    # Azure takes no slash in a tag's name.
    start = style.label_namespace.replace("/", "-") if spec.kubernetes.distribution == "aks" else style.label_namespace
    return {f"{start}cluster_{key}": value for key, value in labels.items() if value}


def kubestack_node_labels(spec: ClusterSpec) -> dict[str, str]:
    """On AKS, Kubestack has them only as tags, so one that is too long for a node is no mistake."""
    is_aks = spec.kubernetes.distribution == "aks"
    return {key: value for key, value in kubestack_labels(spec).items() if len(value) <= 63 or not is_aks}
