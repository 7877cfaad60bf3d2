"""What holds for all of a cluster's RKE2: its version, its install, its token, its network and its bundled parts."""

import functools
import re
from collections.abc import Sequence
from ipaddress import ip_network

from kubewright.errors import InputError
from kubewright.importers.aws_rke2 import supplied
from kubewright.importers.aws_rke2.grouping import TOKEN, Group, token_of
from kubewright.importers.aws_rke2.machines import Machine
from kubewright.importers.aws_rke2.modules import Module, agreed, distinct
from kubewright.importers.source import Document, Source
from kubewright.importers.values import Unknown
from kubewright.spec.values import OLDEST_MINOR

_VERSION, _METHOD = "install_rke2_version", "install_use_strategy"
_PLUGINS = ("canal", "calico", "cilium", "flannel")
_TRAEFIK_FROM = 36
_CHARTS = {
    "rke2-coredns": "coredns",
    "rke2-ingress-nginx": "ingress_nginx",
    "rke2-kube-proxy": None,  # It has not been a chart since 1.21, so naming it did nothing.
    "rke2-metrics-server": "metrics_server",
    "rke2-security-responder": None,
    "rke2-snapshot-controller": "snapshot_controller",
    "rke2-snapshot-controller-crd": "snapshot_controller",
    "rke2-snapshot-validation-webhook": None,
    "rke2-traefik": "traefik",
    "rke2-traefik-crd": "traefik",
    **{f"rke2-{plugin}": None for plugin in _PLUGINS},
}
_RANGES = {
    "pods": ("config_cluster_cidr", "cluster-cidr", "10.42.0.0/16", "fd00:42::/56"),
    "services": ("config_service_cidr", "service-cidr", "10.43.0.0/16", "fd00:43::/112"),
}


def version_of(group: Group) -> Document:
    given = agreed(group.members, _VERSION, lambda module: module.settings.text(_VERSION))
    parts = re.fullmatch(r"v?(1\.(\d+))(\.\d+)?(-rc\d+)?(\+rke2r\d+)?", (given or "").strip())
    version, why = None, "It has to be a release's tag, like v1.34.3+rke2r1."
    if parts and int(parts[2]) < OLDEST_MINOR:
        version, why = f"1.{OLDEST_MINOR}", f"kubewright begins at 1.{OLDEST_MINOR}, so the file has that."
    elif parts and parts[4]:
        version, why = parts[1], f"kubewright installs no release candidate, so the file has {parts[1]}."
    elif parts:
        version = parts[0].removeprefix("v")
        why = ""
    if group.outside and (not parts or int(parts[2]) < OLDEST_MINOR):
        what = f"{group.members[0].call.place} joins a cluster outside the folder, and may not be newer than that."
        raise InputError(what, fix=f"Give it that cluster's {_VERSION}, which has to be 1.{OLDEST_MINOR} or newer.")
    if given in ("stable", "latest") or not any(module.settings.peek(_VERSION) for module in group.members):
        return {"channel": given or "stable"}
    for module in (module for module in group.members if why and given and module.settings.peek(_VERSION) == given):
        module.lose(_VERSION, why)
    return {"version": version}


def minor_of(version: Document) -> int | None:
    return int(version["version"].split(".")[1]) if version.get("version") else None


def _method(machines: Sequence[Machine], version: Document) -> str:
    modules = [machine.module for machine in machines]
    method = agreed(modules, _METHOD, lambda x: x.choice(_METHOD, "tar" if x.is_early else "rpm", "rpm", "tar", "skip"))
    images = [str(machine.keys["image"]) for machine in machines]
    why = None
    if method == "skip" and "+" in (version.get("version") or "") and all(x.startswith("ami-") for x in images):
        return "image"
    if method == "skip":
        why = "Every machine is a node, so the file installs RKE2. An image that has it needs its exact version."
    elif method == "rpm" and any(image.startswith("ubuntu") for image in images):
        why = "Ubuntu takes no such package, so the file has tar."
    for module in modules if why else ():
        module.lose(_METHOD, why or "")
    return "tar" if why else str(method)


def _rpm_channel(module: Module) -> str:
    channel = module.choice("install_rpm_channel", "stable", "latest", "testing")
    if channel == "testing":
        module.lose("install_rpm_channel", "kubewright has stable and latest, so the file has latest.")
    return "latest" if channel == "testing" else channel


def _longest_wait(minutes: Sequence[int | None]) -> int | None:
    return 60 * max(filter(None, minutes), default=0) or None


def installing(
    group: Group, machines: Sequence[Machine], version: Document, name: str, *, is_shut_in: bool
) -> Document:
    """The keys `rke2` and `install`."""
    modules = group.members
    method = _method(machines, version)
    source = group.members[0].source
    channel = agreed(modules, "install_rpm_channel", _rpm_channel) if method == "rpm" else None
    supplies = [
        module.choice("local_file_use_strategy", "download", "supply", "skip") == "supply"
        or module.settings.flag("skip_download", False)
        for module in modules
    ]
    for module in () if method == "rpm" else modules:
        module.settings.idle("It counts only for rpm.", "install_rpm_channel")
    for module in () if method == "tar" else modules:
        module.settings.idle("It counts only for tar.", "local_file_use_strategy", "skip_download")
    bundle = f"{name}.bundle" if method == "tar" and (is_shut_in or any(supplies)) else None
    if bundle:
        source.note(f"The machines install from {bundle}, in place of staged files. Make it with kubewright bundle.")
    elif is_shut_in and method == "rpm":
        source.note(
            "The machines have no way out, and rpm downloads. Set firewall.egress: open, or name a"
            " kubernetes.install.mirror in the VPC."
        )
    profile = agreed(modules, "profile", lambda x: "cis" if supplied.texts(x, "profile") else None)
    waits = [x.settings.section("server_user").number("timeout") for x in modules]
    waits += [x.settings.number("server_cloudinit_timeout", 5) for x in modules if x.is_early]
    own = {
        "method": method,
        "rpm_channel": channel if channel != (version.get("channel") or "stable") else None,
        "start": agreed(modules, "install_start", lambda module: module.settings.flag("install_start", True)),
        "start_timeout": _longest_wait([x.settings.number("install_start_timeout", 5) for x in modules]),
        "profile": profile,
    }
    return {"rke2": own, "install": {"bundle": bundle, "package_wait": _longest_wait(waits)}}


def token(group: Group, variable: str, source: Source) -> dict[str, str] | None:
    """One that Terraform made up is left to kubewright to make up."""
    values = [token_of(module) for module in group.members]
    for module in group.members:
        source.secrets |= {
            x for x in (module.settings.take(TOKEN), module.config.pop("token", None)) if isinstance(x, str)
        }
    value = next(filter(None, values), None)
    is_made_up = isinstance(value, Unknown) and any(x.startswith("random_") for x in value.causes)
    if not group.outside and (value is None or is_made_up):
        for module in group.members:
            module.settings.idle("kubewright makes a random token, and gives it to each node.", TOKEN)
        return None
    return source.secret(value, variable, "the token of the cluster to join" if group.outside else "the servers' token")


def pod_network(group: Group, *, has_ipv6_pods: bool) -> Document:
    network: Document = {}
    for name, (key, own, *usual) in _RANGES.items():
        ranges = agreed(group.servers, key, functools.partial(_ranges, key=key, own=own))
        network[name] = _one_or_list(ranges or [usual[has_ipv6_pods]])
    return network


def _one_or_list(items: list[str]) -> str | list[str]:
    return items if items[1:] else items[0]


def _ranges(module: Module, key: str, own: str) -> list[str] | None:
    if any(reference.endswith(("cluster_cidr", "service_cidr")) for reference in module.references(key)):
        module.settings.take(key)
        given = None
    else:
        given = module.settings.texts(key)
    ranges, is_supplied = (found, True) if (found := supplied.texts(module, own)) else (given, False)
    if own == "cluster-cidr" and any(map(_is_too_small_for_pods, ranges or ())):
        module.lose(
            module.origins[own] if is_supplied else key, "Each node takes a /64, so the file has a larger range."
        )
        return [text if not _is_too_small_for_pods(text) else _RANGES["pods"][3] for text in ranges or ()]
    if ranges and not is_supplied and ":" not in ranges[0]:
        module.source.note("The module applied its two ranges only with IPv6, so the running cluster may have others.")
    return ranges or None


def _is_too_small_for_pods(text: str) -> bool:
    try:
        return ip_network(text).prefixlen > 60
    except ValueError:
        return False


def plugins(group: Group) -> list[str]:
    def read(module: Module) -> list[str] | None:
        names = supplied.texts(module, "cni")
        if set(names) - {*_PLUGINS, "multus"}:
            module.lose_config("cni", f"network.plugin takes {', '.join(_PLUGINS)}. The file has canal.")
            return None
        return names or None

    return agreed(group.servers, "cni", read) or []


def bundled(group: Group, minor: int | None, plugins: Sequence[str]) -> Document:
    """RKE2 turns more on by itself than kubewright does."""
    servers = group.servers
    usual = "traefik" if (minor or 0) >= _TRAEFIK_FROM else "ingress-nginx"
    ingress = agreed(servers, "ingress-controller", lambda x: supplied.texts(x, "ingress-controller") or None) or [
        usual
    ]
    if ingress[1:]:
        servers[0].source.note(f"A cluster has one bundled ingress controller, so the file has only {ingress[0]}.")

    def flag(key: str) -> bool:
        return bool(agreed(servers, key, lambda module: supplied.flag(module, key)))

    parts = {
        "traefik": ingress[0] == "traefik",
        "ingress_nginx": ingress[0] == "ingress-nginx",
        "snapshot_controller": True,
        "multus": "multus" in plugins,
        "servicelb": flag("enable-servicelb"),
    }
    off = [name for name in ("kube_proxy", "cloud_controller") if flag(f"disable-{name.replace('_', '-')}")]
    for module in servers:
        charts = supplied.texts(module, "disable")
        off += distinct(_CHARTS.get(chart) for chart in charts)
        if unknown := [chart for chart in charts if chart not in _CHARTS]:
            module.lose(module.origins["disable"], f"kubernetes.bundled has no part {', '.join(unknown)} to turn off.")
    return {name: True for name, is_on in parts.items() if is_on and name not in off} | {
        name: False for name in off if name not in parts
    }
