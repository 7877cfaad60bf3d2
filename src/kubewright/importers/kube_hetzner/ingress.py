"""The ingress controller. As in kube-hetzner, hetzner-ccm makes its balancer from its service's annotations."""

from typing import Any

from kubewright.importers.kube_hetzner.charts import chart, own_values, replaces_defaults, switch_off
from kubewright.importers.kube_hetzner.flags import without_secrets
from kubewright.importers.kube_hetzner.module import Module, filled, is_on
from kubewright.importers.kube_hetzner.network import PODS
from kubewright.importers.kube_hetzner.sizes import Sizes
from kubewright.importers.naming import free_name
from kubewright.importers.source import Document
from kubewright.spec.catalogue.ingress import in_container
from kubewright.spec.chart_values import Values, merge

_ADDONS = {"traefik": "traefik", "nginx": "ingress-nginx", "haproxy": "haproxy"}
_ANNOTATION = "load-balancer.hetzner.cloud/"
# With the value that Hetzner takes without the annotation.
_OF_THE_BALANCER = {
    "load_balancer_type": ("type", "lb11"),
    "load_balancer_algorithm_type": ("algorithm-type", "round_robin"),
    "load_balancer_health_check_interval": ("health-check-interval", "15s"),
    "load_balancer_health_check_timeout": ("health-check-timeout", "10s"),
    "load_balancer_health_check_retries": ("health-check-retries", "3"),
    "lb_hostname": ("hostname", ""),
}
_PUBLIC = ("load_balancer_enable_public_network", "load_balancer_disable_public_network")
_TRAEFIKS_RESOURCES = {"requests": {"cpu": "100m", "memory": "50Mi"}, "limits": {"cpu": "300m", "memory": "150Mi"}}
_SIZES = ("ingress_replica_count", "ingress_max_replica_count")


def kind_of(module: Module) -> str:
    settings = module.settings
    has_traefik = settings.flag("enable_traefik", True)
    return settings.text("ingress_controller", "nginx" if settings.flag("enable_nginx") else "traefik" * has_traefik)


def controllers(module: Module, sizes: Sizes, kubernetes: Document) -> Document:
    settings = module.settings
    kind = kind_of(module)
    switch_off(module, "It is for another ingress controller.", *(f"{x}_" for x in _ADDONS if x != kind))
    if kind not in (*_ADDONS, "none", ""):
        settings.unsupported("ingress_controller", "Choose one from docs/catalogue.md, or add it as a workload.")
    if kind not in _ADDONS or sizes.has_klipper:
        unused = (
            key for key in (*_OF_THE_BALANCER, *_PUBLIC) if key != "lb_hostname" or not settings.flag("enable_rancher")
        )
        settings.idle("There is no balancer for ingress.", *unused)
    if kind not in _ADDONS:
        settings.idle("There is no ingress controller.", *_SIZES, "ingress_target_namespace")
        return {}
    if replaces_defaults(module, kind):
        kept = tuple(f"{kind}_{key}" for key in ("values", "merge_values", "version"))
        switch_off(module, f"{kind}_values replaces it, as in kube-hetzner.", f"{kind}_", *_SIZES, but=kept)
        own: Document = {"redirect": False} if kind == "traefik" else {}
    else:
        own = _replicas(module, sizes, kind, kubernetes) | _USUAL[kind](module, sizes)
    annotations = {} if sizes.has_klipper else _annotations(module)
    service = {"service": {"annotations": annotations}} if annotations else {}
    values = merge(own.pop("values", {}), service if kind == "traefik" else filled({"controller": service}))
    values = merge(values, _for_a_new_balancer(module, kind, own_values(module, kind)))
    namespace = settings.text("ingress_target_namespace", kind)
    own["target_namespace"] = None if namespace == _ADDONS[kind] else namespace
    return {_ADDONS[kind]: filled(own) | chart(module, _ADDONS[kind], kind, values)}


def _annotations(module: Module) -> dict[str, str]:
    settings = module.settings
    own = {
        name: text for key, (name, usual) in _OF_THE_BALANCER.items() if (text := settings.text(key, usual)) != usual
    }
    own |= {} if is_on(settings, *_PUBLIC) else {"disable-public-network": "true"}
    return {_ANNOTATION + name: text for name, text in own.items()}


def _inside(values: Any, *keys: str) -> Values:
    for key in keys:
        values = values.get(key) if isinstance(values, dict) else None
    return values if isinstance(values, dict) else {}


def _for_a_new_balancer(module: Module, kind: str, values: Values) -> Values:
    annotations = _inside(values, *["controller"] * (kind != "traefik"), "service", "annotations")
    if annotations.pop(f"{_ANNOTATION}name", None):
        module.note(f"{_ANNOTATION}name is left out of your values: hetzner-ccm would take over that balancer.")
    # The balancer and the controller have to agree, and kubewright turns it on for both.
    switches = (
        annotations.get(f"{_ANNOTATION}uses-proxyprotocol"),
        _inside(values, "controller", "config").get("use-proxy-protocol"),
    )
    if kind == "traefik" or "false" not in (str(x).lower() for x in switches):
        return values
    config = {"use-proxy-protocol": "false"} if kind == "nginx" else {"proxy-protocol": None}
    off = {"config": config, "service": {"annotations": {f"{_ANNOTATION}uses-proxyprotocol": "false"}}}
    return merge({"controller": off}, values)


def _replicas(module: Module, sizes: Sizes, kind: str, kubernetes: Document) -> Document:
    settings = module.settings
    usual = min(max(sizes.agents, 1), 3)
    least = settings.number(_SIZES[0]) or usual
    most = None
    is_same = least == usual == min(max(sizes.untainted, 1), 3)
    if kind != "traefik" or not settings.flag("traefik_autoscaling", True):
        settings.idle("In kube-hetzner, too, only Traefik's autoscaling uses it.", _SIZES[1])
    elif kubernetes.get("bundled", {}).get("metrics_server", True):
        most = max(settings.number(_SIZES[1], 10), least)
    else:
        module.note("Traefik does not autoscale, since metrics-server is off. Setting max_replicas would install one.")
    return {"replicas": None if is_same else least, "max_replicas": most}


def _traefik(module: Module, _: Sizes) -> Document:
    settings = module.settings
    ports = dict[str, Document]()
    inner = dict[str, Document]()
    for extra in settings.sections("traefik_additional_ports"):
        wanted = extra.text("name", "extra")
        outer = extra.number("exposedPort")
        port = extra.number("port")
        if (name := free_name(wanted, ports, "extra", 15)) != wanted:
            module.note(f"Traefik's entry point {wanted} is named {name}. Change your routes to match.")
        ports[name] = {"port": outer, "protocol": extra.text("protocol", "tcp").lower()}
        inner |= {name: {"port": port}} if outer and port and port != in_container(outer) else {}
    options = without_secrets(settings, "traefik_additional_options", settings.texts("traefik_additional_options", []))
    values = {
        "image": filled({"tag": settings.text("traefik_image_tag")}),
        "ports": inner,
        "additionalArguments": options,
        "resources": _traefiks_resources(module),
    }
    return {
        "redirect": settings.flag("traefik_redirect_to_https"),
        "disruption_budget": settings.flag("traefik_pod_disruption_budget"),
        "gateway_api": settings.flag("traefik_provider_kubernetes_gateway_enabled"),
        "trusted": [_as_range(text) for text in settings.texts("traefik_additional_trusted_ips", [])],
        "ports": ports,
        "values": filled(values),
    }


def _as_range(text: str) -> str:
    return text if "/" in text else f"{text}/{128 if ':' in text else 32}"


def _traefiks_resources(module: Module) -> Document | None:
    if not module.settings.flag("traefik_resource_limits", True):
        module.settings.idle("traefik_resource_limits is off.", "traefik_resource_values")
        return None
    given = module.settings.section("traefik_resource_values")
    return {
        kind: {name: given.section(kind).text(name, usual) for name, usual in amounts.items()}
        for kind, amounts in _TRAEFIKS_RESOURCES.items()
    }


def _nginx(_: Module, __: Sizes) -> Document:
    config = {"use-forwarded-headers": "true", "compute-full-forwarded-for": "true"}
    return {"values": {"controller": {"watchIngressWithoutClass": True, "config": config}}}


def _haproxy(module: Module, sizes: Sizes) -> Document:
    settings, of_proxies = module.settings, "haproxy_additional_proxy_protocol_ips"
    config = {"ssl-redirect": "false", "forwarded-for": "true"}
    if sizes.has_klipper:
        settings.idle("There is no balancer for ingress.", of_proxies)
    elif proxies := settings.texts(of_proxies):
        inside = (settings.text("network_ipv4_cidr", "10.0.0.0/8"), settings.text("cluster_ipv4_cidr", PODS))
        config["proxy-protocol"] = ",".join((*inside, *proxies))
    requests = {
        "cpu": settings.text("haproxy_requests_cpu", "250m"),
        "memory": settings.text("haproxy_requests_memory", "400Mi"),
    }
    return {"values": {"controller": {"config": config, "resources": {"requests": requests}}}}


_USUAL = {"traefik": _traefik, "nginx": _nginx, "haproxy": _haproxy}
