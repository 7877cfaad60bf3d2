"""`addons`, but for ingress and upkeep."""

from kubewright.importers.kube_hetzner import ingress, upkeep
from kubewright.importers.kube_hetzner.access import balancer_location
from kubewright.importers.kube_hetzner.charts import chart, own_values, replaces_defaults, switch_off, version
from kubewright.importers.kube_hetzner.machines import LONGHORN_PATH
from kubewright.importers.kube_hetzner.module import Module, filled, is_on
from kubewright.importers.kube_hetzner.sizes import Sizes
from kubewright.importers.source import Document
from kubewright.spec.catalogue.storage import Longhorn
from kubewright.spec.chart_values import merge

_RANCHER_CHARTS = "https://releases.rancher.com/server-charts"
_OF_CILIUMS_VALUES = (
    *("cilium_routing_mode", "cilium_ipv4_native_routing_cidr", "cilium_egress_gateway_enabled"),
    *("cilium_hubble_enabled", "cilium_hubble_metrics_enabled"),
)


def addons_of(module: Module, sizes: Sizes, kubernetes: Document) -> Document:
    """An entry of None is off, or needs no word."""
    entries = {
        "cilium": _cilium(module),
        "calico": _calico(module),
        "hetzner-ccm": _controller(module, sizes) or None,
        "hetzner-csi": _driver(module),
        **ingress.controllers(module, sizes, kubernetes),
        "cert-manager": _cert_manager(module),
        "longhorn": _longhorn(module, sizes),
        "smb": _smb(module),
        "rancher": _rancher(module, sizes),
        **upkeep.addons_of(module, sizes, kubernetes),
    }
    return {name: entry for name, entry in entries.items() if entry is not None}


def _cilium(module: Module) -> Document | None:
    settings = module.settings
    if settings.text("cni_plugin") != "cilium":
        switch_off(module, "Cilium is not the pod network.", "cilium_")
        return None
    values = own_values(module, "cilium")
    own = {}
    if replaces_defaults(module, "cilium"):
        settings.idle("cilium_values replaces it, as in kube-hetzner.", *_OF_CILIUMS_VALUES)
    else:
        own = _usual_cilium(module)
        values = merge(own.pop("values"), values)
    # kubewright sets up the cluster to match these, and knows where its API is.
    own["routing"] = values.pop("routingMode", own.get("routing"))
    own["kube_proxy_replacement"] = values.pop("kubeProxyReplacement", True) not in (False, "false", "disabled")
    values = {key: value for key, value in values.items() if key not in ("k8sServiceHost", "k8sServicePort")}
    if isinstance(values.get("hubble"), dict):
        values["hubble"] = {"enabled": True} | values["hubble"]
    return filled(own) | chart(module, "cilium", "cilium", values)


def _usual_cilium(module: Module) -> Document:
    settings = module.settings
    routing = settings.text("cilium_routing_mode")
    has_hubble = settings.flag("cilium_hubble_enabled")
    if not has_hubble:
        settings.idle("Hubble is off.", "cilium_hubble_metrics_enabled")
    if routing != "native":
        settings.idle("Routing is not native.", "cilium_ipv4_native_routing_cidr")
    metrics = settings.texts("cilium_hubble_metrics_enabled") if has_hubble else None
    values = {
        "ipv4NativeRoutingCIDR": settings.text("cilium_ipv4_native_routing_cidr") if routing == "native" else None,
        "encryption": {"nodeEncryption": True} if settings.flag("enable_wireguard") else None,
        "hubble": {"metrics": {"enabled": metrics}} if metrics else None,  # They may have options.
    }
    own = {"routing": routing, "hubble": has_hubble, "egress_gateway": settings.flag("cilium_egress_gateway_enabled")}
    return own | {"values": filled(values)}


def _calico(module: Module) -> Document | None:
    if module.settings.text("cni_plugin") != "calico":
        switch_off(module, "Calico is not the pod network.", "calico_")
        return None
    return filled({"version": version(module, "calico_version", has_v=True)})


def _controller(module: Module, sizes: Sizes) -> Document:
    location = balancer_location(module, sizes)
    has_ipv6 = is_on(module.settings, "load_balancer_enable_ipv6", "load_balancer_disable_ipv6")
    own = {} if sizes.has_klipper else {"location": location, "ipv6": None if has_ipv6 else False}
    return filled(own) | chart(module, "hetzner-ccm", "hetzner_ccm", own_values(module, "hetzner_ccm"))


def _driver(module: Module) -> Document | bool | None:
    if is_on(module.settings, "enable_hetzner_csi", "disable_hetzner_csi"):
        return chart(module, "hetzner-csi", "hetzner_csi", own_values(module, "hetzner_csi")) or None
    switch_off(module, "Hetzner's disk driver is off.", "hetzner_csi_")
    return False


def _cert_manager(module: Module) -> Document | None:
    settings = module.settings
    if not (settings.flag("enable_cert_manager", module.release >= (1, 8)) or settings.flag("enable_rancher")):
        switch_off(module, "cert-manager is off.", "cert_manager_")
        return None
    values = own_values(module, "cert_manager")
    values.pop("installCRDs", None)  # The chart refuses it beside crds.enabled.
    if ingress.kind_of(module) == "nginx" and not replaces_defaults(module, "cert_manager"):
        values = {"extraArgs": ["--feature-gates=ACMEHTTP01IngressPathTypeExact=false"]} | values
    return chart(module, "cert-manager", "cert_manager", values, has_v=True)


def _longhorn(module: Module, sizes: Sizes) -> Document | None:
    settings = module.settings
    if not settings.flag("enable_longhorn"):
        switch_off(module, "Longhorn is off.", "longhorn_")
        return None
    if settings.peek("longhorn_namespace") == Longhorn.namespace:
        settings.idle("Longhorn is there too.", "longhorn_namespace")
    repository = settings.text("longhorn_repository")
    own: Document = {"repository": None if repository == "https://charts.longhorn.io" else repository}
    if replaces_defaults(module, "longhorn"):
        settings.idle("longhorn_values replaces it, as in kube-hetzner.", "longhorn_replica_count")
    else:
        replicas = settings.number("longhorn_replica_count")
        if replicas and replicas > sizes.untainted:
            why = f"Each replica needs a node with no taint, and there are {sizes.untainted}. Add nodes, then set it."
            settings.unsupported("longhorn_replica_count", why)
            replicas = None
        own |= {"path": LONGHORN_PATH, "filesystem": settings.text("longhorn_fstype"), "replicas": replicas}
    return filled(own) | chart(module, "longhorn", "longhorn", own_values(module, "longhorn"))


def _smb(module: Module) -> Document | None:
    if not module.settings.flag("enable_csi_driver_smb"):
        switch_off(module, "The SMB driver is off.", "csi_driver_smb_")
        return None
    return chart(module, "smb", "csi_driver_smb", own_values(module, "csi_driver_smb"))


def _rancher(module: Module, sizes: Sizes) -> Document | None:
    settings, of_url = module.settings, "rancher_registration_manifest_url"
    url = settings.take(of_url)
    if not settings.flag("enable_rancher"):
        switch_off(module, "Rancher is not installed.", "rancher_", but=(of_url,))
        if url:
            module.note("Rancher knows the running cluster by its registration address. Ask it for a new one.")
        return {"registration_url": module.secret(url, "RANCHER_URL", "the registration's address")} if url else None
    if url:
        settings.unsupported(of_url, "The cluster runs Rancher itself. Apply that manifest as a workload.")
    values = own_values(module, "rancher")
    password = settings.take("rancher_bootstrap_password")
    hostname = values.pop("hostname", settings.text("rancher_hostname", settings.text("lb_hostname", "")))
    password = values.pop("bootstrapPassword", password)
    channel = settings.text("rancher_install_channel", "stable")
    if not hostname:
        settings.unsupported("enable_rancher", "Rancher needs a host name. Add addons.rancher.hostname.")
        return None
    own = {
        "hostname": hostname,
        "replicas": values.pop("replicas", sizes.control_planes),
        "repository": None if channel == "stable" else f"{_RANCHER_CHARTS}/{channel}",
        "bootstrap_password": module.secret(password, "RANCHER_PASSWORD", "Rancher's first password")
        if password
        else None,
    }
    return filled(own) | chart(module, "rancher", "rancher", values)
