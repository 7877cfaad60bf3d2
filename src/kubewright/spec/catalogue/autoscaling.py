"""The cluster autoscaler."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from kubewright.spec import values
from kubewright.spec.catalogue.entry import Addon, Chart, Object, Surroundings
from kubewright.spec.chart_values import ChartVersion, Values
from kubewright.spec.kubernetes_keys import Flags
from kubewright.spec.problems import Fault

# The Secret that kubewright keeps for it, with what the file alone cannot tell.
SETTINGS, CONFIG_KEY, SSH_KEY = "kubewright-autoscaler", "config.json", "ssh-key"

_TOKEN, _MOUNT = "cluster-autoscaler-hcloud", "/etc/kubewright"
_CREATION_MINUTES = 15
_CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
# It has the scheduler of one minor release inside it.
_RELEASES = {33: "v1.33.6", 34: "v1.34.5", 35: "v1.35.2", 36: "v1.36.1"}
_image = values.matching(r"[a-z0-9][-\w.]*(:\d+)?(/[-\w.]+)*", "an image's name", "Leave the tag to image_tag.")


class ClusterAutoscaler(Addon):
    """Adds and removes the servers of pools with `autoscale`. It is on when there is one on `hetzner` or EKS."""

    name = "cluster-autoscaler"
    role = "platform"
    namespace = "kube-system"
    origin = Chart("cluster-autoscaler", "https://kubernetes.github.io/autoscaler", "9.59.0")

    image: Annotated[str, AfterValidator(_image)] | None = Field(None, description="Another image, without its tag.")
    image_tag: ChartVersion | None = Field(None, description="That for the minor release of Kubernetes, unless set.")
    log_level: values.Count = Field(4, description="The higher, the more it says.")
    log_to_stderr: bool = Field(True, description="With `false`, it logs to files in its container.")
    stderr_threshold: Literal["info", "warning", "error", "fatal"] = Field(
        "info", description="What still goes to standard error then."
    )
    server_creation_timeout: values.PositiveCount = Field(
        _CREATION_MINUTES, description="Minutes that Hetzner gets for a server."
    )
    extra_args: Flags = Field({}, description="Its flags, like `scale-down-unneeded-time: 5m`.")

    @classmethod
    def is_default(cls, cluster: Surroundings) -> bool:
        return bool(cluster.node_groups)

    def derive(self, cluster: Surroundings) -> Values:
        return (self._on_eks(cluster) if cluster.autoscaled_eks else self._on_hetzner(cluster)) | {
            "nameOverride": self.name,
            "image": {"tag": self._tag(cluster)} | ({"repository": self.image} if self.image else {}),
            "extraArgs": {
                "v": self.log_level,
                "logtostderr": self.log_to_stderr,
                "stderrthreshold": self.stderr_threshold,
                "enforce-node-group-min-size": True,
                "balance-similar-node-groups": True,
                **self.extra_args,
            },
        }

    def _on_eks(self, cluster: Surroundings) -> Values:
        """EKS tags each group for discovery, and the service account's role comes by its pod identity."""
        return {
            "cloudProvider": "aws",
            "awsRegion": cluster.provider.region,
            "autoDiscovery": {"clusterName": cluster.autoscaled_eks},
            "rbac": {"serviceAccount": {"name": self.name}},
            "tolerations": [{"key": "CriticalAddonsOnly", "operator": "Exists"}],
        }

    def _on_hetzner(self, cluster: Surroundings) -> Values:
        on_control_planes = {"matchExpressions": [{"key": _CONTROL_PLANE, "operator": "Exists"}]}
        required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [on_control_planes]}}
        return {
            "cloudProvider": "hetzner",
            "autoscalingGroups": [
                {"name": x.name, "minSize": x.min, "maxSize": x.max, "instanceType": x.server.machine}
                | {"region": x.location}
                for x in cluster.node_groups
            ],
            "extraEnv": self._environment(cluster),
            "extraEnvSecrets": {
                "HCLOUD_TOKEN": {"name": _TOKEN, "key": "token"},
                "HCLOUD_SSH_KEY": {"name": SETTINGS, "key": SSH_KEY},
            },
            "extraVolumeSecrets": {"settings": {"name": SETTINGS, "mountPath": _MOUNT}},
            # It has to run while there is no worker, and so maybe no cluster DNS.
            "affinity": {"nodeAffinity": required},
            "tolerations": [{"operator": "Exists", "effect": "NoSchedule"}],
            "dnsPolicy": "Default",
        }

    def prerequisites(self, cluster: Surroundings) -> list[Object]:
        if cluster.is_managed:
            return []
        metadata = {"name": _TOKEN, "namespace": self.namespace}
        token = cluster.provider.hetzner_token
        return [{"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"token": token}}]

    def faults(self, cluster: Surroundings) -> Iterator[Fault]:
        if cluster.is_managed and cluster.distribution != "eks":
            yield Fault((), f"{cluster.distribution.upper()} has its own way to do this.", "Remove it.")
        elif not (cluster.node_groups or cluster.autoscaled_eks):
            yield Fault((), "No pool has autoscale.", "Give a worker pool autoscale: {min: 0, max: 3}, or remove this.")
        elif cluster.node_groups:
            yield from self._hetzner_faults(cluster)
        elif self.server_creation_timeout != _CREATION_MINUTES:
            yield Fault(("server_creation_timeout",), "This is for Hetzner.", "Remove it.", in_key=True)
        for flag in filter(self.extra_args.__contains__, ("nodes", "cloud-provider", "namespace")):
            yield Fault(("extra_args", flag), "kubewright sets this itself.", "Remove it.", in_key=True)

    def _hetzner_faults(self, cluster: Surroundings) -> Iterator[Fault]:
        servers = [group.server for group in cluster.node_groups]
        if not any(addon.role == "cloud-controller" for addon in cluster.addons.values()):
            message = "The autoscaler knows nodes by the ids that hetzner-ccm gives them, and deletes those without."
            yield Fault((), message, "Leave hetzner-ccm on, or set this to false and run both yourself.")
        if len({(server.public_ipv4, server.public_ipv6) for server in servers}) > 1:
            message = "The autoscaler has one public_ipv4 and one public_ipv6 for all its pools."
            yield Fault((), message, "Give the autoscaled pools the same.")
        features = {
            "read its settings from a file": (33, True),
            "give pools different images": (34, len({server.image or "debian-13" for server in servers}) > 1),
            "put servers into a pool's subnet": (35, any(server.subnet for server in servers)),
        }
        minor = values.version_numbers((self.image_tag or cluster.kubernetes).removeprefix("v"))[1]
        for what, (since, is_needed) in features.items():
            if is_needed and minor < since:
                yield Fault((), f"The autoscaler of 1.{minor} cannot {what}.", f"Use Kubernetes 1.{since} or newer.")

    def warnings(self, cluster: Surroundings) -> Iterator[str]:
        if cluster.channel and not self.image_tag:
            yield f"A channel does not tell the autoscaler's release, so it is {self._tag(cluster)}. Set its image_tag."

    def _tag(self, cluster: Surroundings) -> str:
        minor = values.version_numbers(cluster.kubernetes)[1]
        return self.image_tag or _RELEASES[min(_RELEASES, key=lambda known: abs(known - minor))]

    def _environment(self, cluster: Surroundings) -> dict[str, str]:
        servers = [group.server for group in cluster.node_groups]
        public = {
            "HCLOUD_PUBLIC_IPV4": any(server.public_ipv4 for server in servers),
            "HCLOUD_PUBLIC_IPV6": any(server.public_ipv6 for server in servers),
        }
        variables = {
            "HCLOUD_CLUSTER_CONFIG_FILE": f"{_MOUNT}/{CONFIG_KEY}",
            "HCLOUD_SERVER_CREATION_TIMEOUT": str(self.server_creation_timeout),
            "HCLOUD_ENDPOINT": cluster.provider.endpoint,
            "HCLOUD_NETWORK": cluster.network_name,
            "HCLOUD_FIREWALL": cluster.firewall_name if any(public.values()) else None,
            **{name: str(is_wanted).lower() for name, is_wanted in public.items()},
        }
        return {name: text for name, text in variables.items() if text}
