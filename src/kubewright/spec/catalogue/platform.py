"""Certificates, metrics, management and delivery."""

from kubewright.spec.catalogue.entry import Addon, Chart, Surroundings
from kubewright.spec.chart_values import Values


class CertManager(Addon):
    """Issues and renews TLS certificates."""

    name = "cert-manager"
    role = "platform"
    namespace = "cert-manager"
    origin = Chart("cert-manager", "https://charts.jetstack.io", "v1.19.1")

    def derive(self, cluster: Surroundings) -> Values:
        return {"crds": {"enabled": True}}
