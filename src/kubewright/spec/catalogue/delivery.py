"""Delivery from Git."""

from collections.abc import Iterator

from pydantic import Field

from kubewright.spec.catalogue.entry import Addon, Chart, Surroundings
from kubewright.spec.catalogue.fitting import INGRESS_CLASSES, ingress_class, kept_by_helm
from kubewright.spec.chart_values import Values, merge
from kubewright.spec.cloud_values import DnsName
from kubewright.spec.problems import Fault

_REDIS_MEMBERS = 3


class Flux(Addon):
    """Flux's controllers. What they follow is a workload of yours."""

    name = "flux"
    role = "platform"
    namespace = "flux-system"
    origin = Chart("flux2", "https://fluxcd-community.github.io/helm-charts", "2.17.2")

    image_automation: bool = Field(False, description="Adds the two controllers that write new image tags to Git.")

    def derive(self, cluster: Surroundings) -> Values:
        return {
            "clusterDomain": cluster.dns_domain,
            "crds": kept_by_helm(),
            "imageAutomationController": {"create": self.image_automation},
            "imageReflectionController": {"create": self.image_automation},
        }


class ArgoCd(Addon):
    """Argo CD. Its applications are a workload of yours."""

    name = "argo-cd"
    role = "platform"
    namespace = "argocd"
    origin = Chart("argo-cd", "https://argoproj.github.io/argo-helm", "10.1.1")
    after = tuple(INGRESS_CLASSES)

    hostname: DnsName | None = Field(None, description="Serves it there through an Ingress.")
    high_availability: bool = Field(False, description="Runs Redis on three nodes, and two of each server.")

    def derive(self, cluster: Surroundings) -> Values:
        replicas = {"replicas": 2 if self.high_availability else 1}
        values: Values = {
            "fullnameOverride": "argocd",  # The names that its command line and its manual expect.
            "redis-ha": {"enabled": self.high_availability},
            **{part: dict(replicas) for part in ("server", "repoServer", "applicationSet")},
        }
        return merge(values, self._ingress(cluster)) if self.hostname else values

    def _ingress(self, cluster: Surroundings) -> Values:
        return {
            "global": {"domain": self.hostname},
            "server": {"ingress": {"enabled": True, "ingressClassName": ingress_class(cluster), "tls": True}},
            "configs": {"params": {"server.insecure": True}},  # TLS ends at the ingress controller.
        }

    def faults(self, cluster: Surroundings) -> Iterator[Fault]:
        if self.high_availability and cluster.schedulable < _REDIS_MEMBERS:
            message = f"This needs {_REDIS_MEMBERS} nodes with no taint, and the cluster has {cluster.schedulable}."
            yield Fault(("high_availability",), message, "Remove it, or add nodes.")

    def warnings(self, cluster: Surroundings) -> Iterator[str]:
        if self.hostname and not ingress_class(cluster):
            yield f"Nothing serves Argo CD at {self.hostname}. Add an ingress controller, such as addons.traefik."
