"""The clouds' controllers and disk drivers."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

from pydantic import Field

from kubewright.spec.catalogue.cilium import Cilium
from kubewright.spec.catalogue.entry import Addon, Chart, Object, Surroundings
from kubewright.spec.chart_values import Values
from kubewright.spec.cloud_values import Word
from kubewright.spec.problems import Fault

CLAIMED_LABEL = "kubewright-claimed-by"  # Nothing else ties a detached volume of the driver's to its cluster.
_HETZNER_CHARTS = "https://charts.hetzner.cloud"
# The AWS controller has a line of releases for each minor of Kubernetes.
_AWS_CONTROLLERS = {"1.32": "v1.32.8", "1.33": "v1.33.4", "1.34": "v1.34.3", "1.35": "v1.35.2", "1.36": "v1.36.1"}


def _minor(cluster: Surroundings) -> str | None:
    return None if cluster.channel else ".".join(cluster.kubernetes.split(".")[:2])


def _on_control_planes(cluster: Surroundings) -> dict[str, str]:
    return {"node-role.kubernetes.io/control-plane": "" if cluster.distribution == "kubeadm" else "true"}


def _direct_api(cluster: Surroundings) -> dict[str, str | None]:
    """No service works until kube-proxy or Cilium runs, and they may be waiting for the controller."""
    return {"KUBERNETES_SERVICE_HOST": cluster.api[0], "KUBERNETES_SERVICE_PORT": str(cluster.api[1])}


def _has_ipv6(cluster: Surroundings) -> bool:
    return any(":" in text for text in cluster.pods)


def _variables(wanted: dict[str, str | None]) -> list[Values]:
    return [{"name": name, "value": value} for name, value in wanted.items() if value]


class _OfCloud(Addon):
    cloud: ClassVar[str]
    suits_managed = False
    namespace = "kube-system"

    @classmethod
    def is_default(cls, cluster: Surroundings) -> bool:
        return cluster.provider.type == cls.cloud and not cluster.has_mesh

    def faults(self, cluster: Surroundings) -> Iterator[Fault]:
        if cluster.has_mesh and self.role == "cloud-controller":
            yield Fault((), "A cloud's controller turns away nodes that have a mesh's addresses.", "Remove it.")
        elif cluster.has_mesh and cluster.provider.type != self.cloud:
            yield Fault((), f"This needs all machines on {self.cloud}.", "Remove it.")
        elif cluster.provider.type != self.cloud:
            yield Fault((), f"This needs machines on {self.cloud}, not on {cluster.provider.type}.", "Remove it.")


class _Driver(_OfCloud):
    role = "storage"

    default_class: bool | None = Field(None, description="Whether its class is the default. It is, unless k3s has one.")

    def _is_default_class(self, cluster: Surroundings) -> bool:
        return self.default_class is not False and "local_storage" not in cluster.bundled

    def _placement(self, cluster: Surroundings) -> Values:
        """It is on without being asked for, so it has to run also where every pool is tainted."""
        anywhere = {"nodeSelector": _on_control_planes(cluster), "tolerations": [{"operator": "Exists"}]}
        return {} if cluster.schedulable else anywhere

    def faults(self, cluster: Surroundings) -> Iterator[Fault]:
        yield from super().faults(cluster)
        if self.default_class and not self._is_default_class(cluster):
            message = "k3s's local storage has the default class, and a cluster has only one."
            yield Fault(("default_class",), message, "Remove this, or kubernetes.bundled.local_storage.")


class _OfHetzner(_OfCloud):
    cloud = "hetzner"
    origin: ClassVar[Chart]
    last_for_1_32: ClassVar[str]

    def source(self, cluster: Surroundings) -> Chart:
        return replace(self.origin, version=self.last_for_1_32) if _minor(cluster) == "1.32" else self.origin

    def _secret(self, cluster: Surroundings, name: str, **more: str) -> Object:
        return {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": name, "namespace": self.namespace},
            "stringData": {"token": cluster.provider.hetzner_token, **more},
        }


class HetznerCcm(_OfHetzner):
    """Ties nodes to their servers, and makes balancers for `LoadBalancer` services. On by default on `hetzner`."""

    name = "hetzner-ccm"
    role = "cloud-controller"
    origin = Chart("hcloud-cloud-controller-manager", _HETZNER_CHARTS, "1.35.0")
    last_for_1_32 = "1.30.1"

    ipv6: bool = Field(True, description="Whether services list their balancer's IPv6 address, as for external-dns.")
    location: Word | None = Field(None, description="Of services' new balancers. A control plane's, unless set.")

    def prerequisites(self, cluster: Surroundings) -> list[Object]:
        return [self._secret(cluster, "hcloud", network=cluster.network_name or "")]

    def derive(self, cluster: Surroundings) -> Values:
        cilium = cluster.addons.get(Cilium.name)
        switches = {
            # Tunnels need no routes, and each route takes one of the network's hundred.
            "HCLOUD_NETWORK_ROUTES_ENABLED": isinstance(cilium, Cilium) and cilium.routing == "native",
            # servicelb would answer for the same services.
            "HCLOUD_LOAD_BALANCERS_ENABLED": "servicelb" not in cluster.bundled,
            "HCLOUD_LOAD_BALANCERS_USE_PRIVATE_IP": bool(cluster.network_name),
            # With its private address on a node's interface, as IPVS would put it, a balancer's health checks fail.
            "HCLOUD_LOAD_BALANCERS_DISABLE_PRIVATE_INGRESS": True,
        } | ({} if self.ipv6 else {"HCLOUD_LOAD_BALANCERS_DISABLE_IPV6": True})
        variables = _direct_api(cluster) | {name: str(is_on).lower() for name, is_on in switches.items()}
        location = self.location or cluster.location
        variables |= {"HCLOUD_LOAD_BALANCERS_LOCATION": location, "HCLOUD_ENDPOINT": cluster.provider.endpoint}
        return {
            # A Deployment of one would hold its host port against its own successor.
            "kind": "DaemonSet",
            "nodeSelector": _on_control_planes(cluster),
            "additionalTolerations": [{"operator": "Exists"}],
            # The chart's only way to the host's network. With no name in the Secret, it uses no private one.
            "networking": {"enabled": True, "clusterCIDR": cluster.pods[0]},
            "env": {name: {"value": value} for name, value in variables.items() if value},
        }


class HetznerCsi(_OfHetzner, _Driver):
    """Hetzner's volumes for claims, as the class `hcloud-volumes`. On by default on `hetzner`."""

    name = "hetzner-csi"
    origin = Chart("hcloud-csi", _HETZNER_CHARTS, "2.22.1")
    last_for_1_32 = "2.20.2"
    after = ("hetzner-ccm",)
    provisioners = ("csi.hetzner.cloud",)

    def prerequisites(self, cluster: Surroundings) -> list[Object]:
        """Its own Secret, so that it outlives the controller's."""
        return [self._secret(cluster, self.name)]

    def derive(self, cluster: Surroundings) -> Values:
        volumes: Values = {"name": "hcloud-volumes", "reclaimPolicy": "Delete"}
        return {
            "controller": {
                "hcloudToken": {"existingSecret": {"name": self.name, "key": "token"}},
                "hcloudVolumeDefaultLocation": cluster.location or "",
                "extraEnvVars": _variables({"HCLOUD_ENDPOINT": cluster.provider.endpoint}),
                "volumeExtraLabels": {CLAIMED_LABEL: cluster.name},
                **self._placement(cluster),
            },
            # It asks the metadata service which server it is on, and pods may be shut out of that.
            "node": {"hostNetwork": True},
            "storageClasses": [volumes | {"defaultStorageClass": self._is_default_class(cluster)}],
        }


class AwsCcm(_OfCloud):
    """Ties nodes to their instances, and makes balancers for `LoadBalancer` services. On by default on `aws`."""

    name = "aws-ccm"
    role = "cloud-controller"
    cloud = "aws"
    origin = Chart("aws-cloud-controller-manager", "https://kubernetes.github.io/cloud-provider-aws", "0.0.11")

    @classmethod
    def is_default(cls, cluster: Surroundings) -> bool:
        return super().is_default(cluster) and not _has_ipv6(cluster)

    def faults(self, cluster: Surroundings) -> Iterator[Fault]:
        if cluster.provider.type == self.cloud and _has_ipv6(cluster):
            yield Fault((), "Its chart cannot have it report the nodes' IPv6 addresses.", "Remove it.")
        else:
            yield from super().faults(cluster)

    def derive(self, cluster: Surroundings) -> Values:
        provider = cluster.provider
        newest = max(_AWS_CONTROLLERS.values())
        variables = _direct_api(cluster) | {"AWS_REGION": provider.region, "AWS_ENDPOINT_URL": provider.endpoint}
        return {
            "image": {"tag": _AWS_CONTROLLERS.get(_minor(cluster) or "", newest)},
            "args": ["--cloud-provider=aws", f"--cluster-name={cluster.name}", "--configure-cloud-routes=false"],
            "hostNetworking": True,
            "nodeSelector": _on_control_planes(cluster),
            "tolerations": [{"operator": "Exists"}],
            "env": _variables(variables),
        }


class AwsCsi(_Driver):
    """Encrypted EBS volumes for claims, as the class `gp3`. On by default on `aws`."""

    name = "aws-csi"
    cloud = "aws"
    origin = Chart("aws-ebs-csi-driver", "https://kubernetes-sigs.github.io/aws-ebs-csi-driver", "2.64.0")
    after = ("aws-ccm",)
    provisioners = ("ebs.csi.aws.com",)

    def derive(self, cluster: Surroundings) -> Values:
        gp3 = {
            "name": "gp3",
            "annotations": {
                "storageclass.kubernetes.io/is-default-class": str(self._is_default_class(cluster)).lower()
            },
            "allowVolumeExpansion": True,
            "parameters": {"type": "gp3", "encrypted": "true"},
        }
        return {
            "controller": {
                "replicaCount": 2 if cluster.control_planes > 1 else 1,
                "k8sTagClusterId": cluster.name,
                "env": _variables({"AWS_EC2_ENDPOINT": cluster.provider.endpoint}),
                **({"region": cluster.provider.region} if cluster.provider.region else {}),
                # Only their profile may make volumes, and only there can a pod reach the metadata service.
                "nodeSelector": _on_control_planes(cluster),
                "tolerations": [{"operator": "Exists"}],
            },
            "node": {"enableWindows": False},
            "storageClasses": [gp3],
        }


CLOUDS_WITH_CONTROLLERS = (HetznerCcm.cloud, AwsCcm.cloud)
