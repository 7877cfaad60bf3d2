"""Certificates, metrics and management."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator, Field

from kubewright.spec.base import Secret
from kubewright.spec.catalogue.entry import Addon, Chart, Manifests, Surroundings
from kubewright.spec.catalogue.fitting import INGRESS_CLASSES, ingress_class, one_a_node
from kubewright.spec.chart_values import Values, merge
from kubewright.spec.cloud_values import DnsName
from kubewright.spec.problems import Fault
from kubewright.spec.values import PositiveCount, matching, version_numbers

_email = matching(r"[-+\w.]+@[-\w]+(\.[-\w]+)+", "an email address", "Write one like ops@example.com.")


def _with_a_spare(cluster: Surroundings, replicas_key: str) -> Values:
    """For what the API server calls. A budget on a single pod would block its node's drain."""
    replicas = one_a_node(cluster, 2)
    return {replicas_key: replicas, "podDisruptionBudget": {"enabled": replicas > 1, "maxUnavailable": 1}}


class CertManager(Addon):
    """Issues and renews TLS certificates."""

    name = "cert-manager"
    role = "platform"
    namespace = "cert-manager"
    origin = Chart("cert-manager", "https://charts.jetstack.io", "v1.20.3")

    def needs(self, cluster: Surroundings) -> tuple[str, ...]:
        """Those that bring the Gateway API. Told to use it, cert-manager does not start without its CRDs."""
        addons = cluster.addons.items()
        return tuple(name for name, addon in addons if name == "gateway-api" or getattr(addon, "gateway_api", False))

    def derive(self, cluster: Surroundings) -> Values:
        values: Values = {"crds": {"enabled": True}, "webhook": _with_a_spare(cluster, "replicaCount")}
        if self.needs(cluster):
            values["config"] = {"enableGatewayAPI": True}
        return values


class MetricsServer(Addon):
    """Measures pods and nodes, for `kubectl top` and autoscaling pods."""

    name = "metrics-server"
    role = "platform"
    namespace = "kube-system"
    origin = Chart("metrics-server", "https://kubernetes-sigs.github.io/metrics-server", "3.13.1")

    verify_kubelets: bool | None = Field(
        None, description="Checks the kubelets' certificates. On, except with kubeadm, whose kubelets sign their own."
    )

    def derive(self, cluster: Surroundings) -> Values:
        verifies = cluster.distribution != "kubeadm" if self.verify_kubelets is None else self.verify_kubelets
        return {"args": [] if verifies else ["--kubelet-insecure-tls"], **_with_a_spare(cluster, "replicas")}

    def faults(self, cluster: Surroundings) -> Iterator[Fault]:
        if "metrics_server" in cluster.bundled:
            message = f"{cluster.distribution_title} runs this too."
            yield Fault((), message, "Remove it, or set kubernetes.bundled.metrics_server to false.")


class Rancher(Addon):
    """Installs Rancher, or registers the cluster with one that runs elsewhere."""

    name = "rancher"
    role = "platform"
    namespace = "cattle-system"
    origin = Chart("rancher", "https://releases.rancher.com/server-charts/stable", "2.14.3")
    after = tuple(INGRESS_CLASSES)

    timeout: PositiveCount = Field(900, description="Seconds that it gets to become healthy.")
    hostname: DnsName | None = Field(None, description="Where it is served. Needed to install it.")
    replicas: PositiveCount | None = Field(None, description="One a node, up to 3.")
    bootstrap_password: Secret | None = Field(None, description="For the first login. Without it, Rancher makes one.")
    lets_encrypt_email: Annotated[str, AfterValidator(_email)] | None = Field(
        None, description="Gets the certificate from Let's Encrypt. Without it, Rancher signs its own."
    )
    registration_url: Secret | None = Field(
        None, description="Registers in place of installing: the import manifest's address, which holds a token."
    )

    def source(self, cluster: Surroundings) -> Chart | Manifests:
        if self.registration_url:
            return Manifests((self.registration_url,))
        # No one release supports Kubernetes from 1.32 to 1.35.
        is_oldest = version_numbers(cluster.kubernetes)[:2] == (1, 32)
        return replace(self.origin, version="2.13.3") if is_oldest else self.origin

    def needs(self, cluster: Surroundings) -> tuple[str, ...]:
        return () if self.registration_url else (CertManager.name,)

    def derive(self, cluster: Surroundings) -> Values:
        if self.registration_url:
            return {}
        values: Values = {
            "hostname": self.hostname,
            "replicas": self.replicas or one_a_node(cluster, 3),
            "ingress": {"ingressClassName": ingress_class(cluster)},
        }
        if self.bootstrap_password:
            values["bootstrapPassword"] = self.bootstrap_password
        return merge(values, self._lets_encrypt(cluster)) if self.lets_encrypt_email else values

    def _lets_encrypt(self, cluster: Surroundings) -> Values:
        return {
            "ingress": {"tls": {"source": "letsEncrypt"}},
            "letsEncrypt": {"email": self.lets_encrypt_email, "ingress": {"class": ingress_class(cluster)}},
            "agentTLSMode": "system-store",  # Otherwise its agents trust only an authority that Rancher holds.
        }

    def faults(self, cluster: Surroundings) -> Iterator[Fault]:
        if self.registration_url:
            for key in ("hostname", "replicas", "bootstrap_password", "lets_encrypt_email"):
                if getattr(self, key):
                    yield Fault((key,), "With registration_url, Rancher is not installed here.", "Keep one of them.")
        elif not self.hostname:
            fix = "Add hostname, or registration_url to join a Rancher that runs elsewhere."
            yield Fault((), "Rancher needs a host name.", fix)

    def warnings(self, cluster: Surroundings) -> Iterator[str]:
        if self.hostname and not ingress_class(cluster):
            yield f"Nothing serves Rancher at {self.hostname}. Add an ingress controller, such as addons.traefik."
