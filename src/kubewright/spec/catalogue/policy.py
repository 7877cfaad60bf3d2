"""Policy, security and secrets."""

from typing import Literal

from pydantic import Field

from kubewright.spec.catalogue.entry import Addon, Chart, Surroundings
from kubewright.spec.catalogue.fitting import any_taint, containerd_socket, kept_by_helm, one_a_node
from kubewright.spec.chart_values import Values
from kubewright.spec.values import PositiveCount, Url

_SEVERITIES = ("unknown", "low", "medium", "high", "critical")


class Kyverno(Addon):
    """Checks and changes objects by policies written in YAML."""

    name = "kyverno"
    role = "policy"
    namespace = "kyverno"
    origin = Chart("kyverno", "https://kyverno.github.io/kyverno", "3.7.2")

    replicas: PositiveCount | None = Field(None, description="Of its webhook. One a node, up to 3.")

    def derive(self, cluster: Surroundings) -> Values:
        return {
            "admissionController": {"replicas": self.replicas or one_a_node(cluster, 3)},
            "crds": kept_by_helm(),
            "kyverno-api": kept_by_helm(),
        }


class Gatekeeper(Addon):
    """Checks and changes objects by Open Policy Agent's constraints."""

    name = "gatekeeper"
    role = "policy"
    namespace = "gatekeeper-system"
    origin = Chart("gatekeeper", "https://open-policy-agent.github.io/gatekeeper/charts", "3.23.0")

    replicas: PositiveCount | None = Field(None, description="Of its webhook. One a node, up to 3.")

    def derive(self, cluster: Surroundings) -> Values:
        replicas = self.replicas or one_a_node(cluster, 3)
        # The chart always has a budget, and that of a single pod would block its node's drain.
        return {"replicas": replicas, "pdb": {"controllerManager": {"minAvailable": min(1, replicas - 1)}}}


class Falco(Addon):
    """Reports suspicious system calls on every node."""

    name = "falco"
    role = "policy"
    namespace = "falco"
    origin = Chart("falco", "https://falcosecurity.github.io/charts", "9.1.0")

    driver: Literal["modern_ebpf", "kmod", "auto"] = Field(
        "modern_ebpf", description="`modern_ebpf` needs Linux 5.8. The others may build a kernel module."
    )

    def derive(self, cluster: Surroundings) -> Values:
        # The chart mounts a folder of the host for each socket of each engine that is on.
        engines: Values = {name: {"enabled": False} for name in ("docker", "podman", "containerd")}
        engines["cri"] = {"sockets": [containerd_socket(cluster)]}
        return {
            "driver": {"kind": self.driver},
            "collectors": {"containerEngine": {"engines": engines}},
            "tolerations": any_taint(),
        }


class Tetragon(Addon):
    """Watches and restricts processes on every node, with eBPF."""

    name = "tetragon"
    role = "policy"
    namespace = "kube-system"
    origin = Chart("tetragon", "https://helm.cilium.io", "1.7.0")

    def derive(self, cluster: Surroundings) -> Values:
        return {"tetragon": {"clusterName": cluster.name, "cri": {"socketHostPath": containerd_socket(cluster)}}}


class TrivyOperator(Addon):
    """Scans images and objects, and keeps its reports in the cluster."""

    name = "trivy-operator"
    role = "policy"
    namespace = "trivy-system"
    origin = Chart("trivy-operator", "https://aquasecurity.github.io/helm-charts", "0.34.0")

    severity: Literal["unknown", "low", "medium", "high", "critical"] = Field(
        "unknown", description="The least that a vulnerability needs to be reported."
    )
    ignore_unfixed: bool = Field(False, description="Leaves out vulnerabilities that have no fix.")

    def derive(self, cluster: Surroundings) -> Values:
        reported = _SEVERITIES[_SEVERITIES.index(self.severity) :]
        return {
            "trivy": {"severity": ",".join(reported).upper(), "ignoreUnfixed": self.ignore_unfixed},
            "operator": {"scanJobsConcurrentLimit": one_a_node(cluster, 10)},
            "nodeCollector": {"tolerations": any_taint()},
        }


class VaultSecretsOperator(Addon):
    """Copies secrets from HashiCorp Vault into Kubernetes."""

    name = "vault-secrets-operator"
    role = "policy"
    namespace = "vault-secrets-operator-system"
    origin = Chart("vault-secrets-operator", "https://helm.releases.hashicorp.com", "1.4.1")

    address: Url | None = Field(None, description="Of the Vault for objects that name no connection.")

    def derive(self, cluster: Surroundings) -> Values:
        values: Values = {"controller": {"kubernetesClusterDomain": cluster.dns_domain}}
        if self.address:
            values["defaultVaultConnection"] = {"enabled": True, "address": self.address}
        return values


class SecretsStoreCsi(Addon):
    """Mounts secrets from an outside store into pods. The store's provider is a workload of yours."""

    name = "secrets-store-csi"
    role = "policy"
    namespace = "kube-system"
    origin = Chart(
        "secrets-store-csi-driver", "https://kubernetes-sigs.github.io/secrets-store-csi-driver/charts", "1.6.0"
    )

    sync_secrets: bool = Field(False, description="Lets it copy what is mounted into Kubernetes's own secrets.")
    rotation: bool = Field(False, description="Keeps what is mounted up to date.")

    def derive(self, cluster: Surroundings) -> Values:
        return {"syncSecret": {"enabled": self.sync_secrets}, "enableSecretRotation": self.rotation}
