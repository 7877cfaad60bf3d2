"""The keys of config.yaml that are RKE2's own, and the files that they point to."""

from kubewright.distros.base import Layout
from kubewright.distros.rancher import config
from kubewright.distros.rancher.config import Settings
from kubewright.distros.rancher.product import Product
from kubewright.distros.texts import yaml
from kubewright.hosts.batch import File
from kubewright.spec import chart_values, rke2_config
from kubewright.spec.addons import surroundings_of
from kubewright.spec.catalogue import rke2_networks
from kubewright.spec.nodes import Node
from kubewright.spec.rke2_keys import SUPERVISOR_PORT, Rke2

RKE2 = Product(
    name="rke2",
    keys=rke2_config.KEYS,
    server_unit="rke2-server",
    agent_unit="rke2-agent",
    join_port=SUPERVISOR_PORT,
    dns_deployment="rke2-coredns-rke2-coredns",
    start_seconds="$START_SECONDS",
)
_SWITCHES = ("cloud_controller", "kube_proxy")
_CHARTS = {
    "coredns": ("rke2-coredns",),
    "metrics_server": ("rke2-metrics-server",),
    "security_responder": ("rke2-security-responder",),
    "snapshot_controller": (
        "rke2-snapshot-controller",
        "rke2-snapshot-controller-crd",
        "rke2-snapshot-validation-webhook",
    ),
}
_ADMISSION = f"{RKE2.folder}/pod-security.yaml"
_ALWAYS_EXEMPT = ("kube-system", "compliance-operator-system", "tigera-operator")


def own_keys(layout: Layout) -> Rke2:
    return layout.spec.kubernetes.rke2 or Rke2()


def agreed(layout: Layout) -> Settings:
    parts = config.bundled(layout.spec, layout.wiring)
    return config.agreed_by_user(RKE2, layout) | config.switches(parts, *_SWITCHES) | {"servicelb": parts.servicelb}


def lasting(layout: Layout, node: Node) -> Settings:
    keys = own_keys(layout)
    own: Settings = {"profile": keys.profile}
    if keys.method == "rpm":
        own["selinux"] = True  # As the packages' own unit has it. They bring the policy.
    if "cloud-provider-name" in config.of_users(RKE2, layout, node):
        own["node-external-ip"] = None  # RKE2 refuses the two together.
    if node.is_control_plane:
        own |= config.of_servers(RKE2, layout, node, _of_servers(layout))
    return config.lasting(RKE2, layout, node, own)


def _of_servers(layout: Layout) -> Settings:
    parts = config.bundled(layout.spec, layout.wiring)
    return {
        "cni": [*["multus"] * bool(parts.multus), layout.wiring.bundled_network or "none"],
        # Always named, because RKE2's default differs between its releases.
        "ingress-controller": "traefik" if parts.traefik else "ingress-nginx" if parts.ingress_nginx else "none",
        "enable-servicelb": parts.servicelb,
        "disable": [chart for name, charts in _CHARTS.items() if not getattr(parts, name) for chart in charts],
        **config.switches(parts, *_SWITCHES),
        "pod-security-admission-config-file": _ADMISSION if own_keys(layout).exempt_namespaces else None,
    }


def server_files(layout: Layout) -> list[File]:
    files = [File(f"{RKE2.data}/server/manifests/kubewright-charts.yaml", _chart_settings(layout), 0o600)]
    if namespaces := own_keys(layout).exempt_namespaces:
        files.append(File(_ADMISSION, _admission(namespaces), 0o600))
    return files


def _chart_settings(layout: Layout) -> str:
    """One file that is always there, so that RKE2 deletes an object that is no longer in it."""
    network = layout.wiring.bundled_network
    ours = {f"rke2-{network}": rke2_networks.values(surroundings_of(layout.spec))} if network else {}
    objects = (
        {
            "apiVersion": "helm.cattle.io/v1",
            "kind": "HelmChartConfig",
            "metadata": {"name": name, "namespace": "kube-system"},
            "spec": {"valuesContent": yaml(values)},
        }
        for name, values in sorted(chart_values.merge(ours, own_keys(layout).chart_values).items())
    )
    return "# From kubernetes.rke2.chart_values and network.\n" + yaml(*objects)


def _admission(namespaces: tuple[str, ...]) -> str:
    """As the CIS profile's own, with more exemptions."""
    modes = ("enforce", "audit", "warn")
    security = {
        "apiVersion": "pod-security.admission.config.k8s.io/v1",
        "kind": "PodSecurityConfiguration",
        "defaults": dict.fromkeys(modes, "restricted") | {f"{mode}-version": "latest" for mode in modes},
        "exemptions": {"namespaces": sorted({*_ALWAYS_EXEMPT, *namespaces})},
    }
    plugins = [{"name": "PodSecurity", "configuration": security}]
    return yaml({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration", "plugins": plugins})
