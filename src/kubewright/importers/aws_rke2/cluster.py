"""Puts each cluster's file together."""

from collections.abc import Sequence
from typing import Any

from kubewright.errors import InputError
from kubewright.importers.aws_rke2 import front, pools, rke2, supplied
from kubewright.importers.aws_rke2.account import provider_of
from kubewright.importers.aws_rke2.firewall import access_of
from kubewright.importers.aws_rke2.grouping import Group, groups_of
from kubewright.importers.aws_rke2.leftovers import account_for_the_rest
from kubewright.importers.aws_rke2.machines import Machine, machine_of
from kubewright.importers.aws_rke2.modules import Module, distinct, is_the_module
from kubewright.importers.aws_rke2.network import Network, can_keep_ranges, holds, network_keys, network_of
from kubewright.importers.aws_rke2.releases import release_of
from kubewright.importers.aws_rke2.table import TABLE
from kubewright.importers.naming import free_name
from kubewright.importers.source import Document, Draft, Source
from kubewright.spec.dns_keys import full_name
from kubewright.spec.kubernetes_keys import Kubernetes
from kubewright.spec.rke2_config import KEYS

_OF_SERVERS = """cni cluster-cidr service-cidr tls-san disable disable-kube-proxy disable-cloud-controller
    enable-servicelb ingress-controller""".split()  # noqa: SIM905


def convert(source: Source) -> list[Draft]:
    assert source.terraform
    modules = [
        Module(call, release_of(call), source.settings(TABLE, call.arguments, place=call.name), source)
        for call in source.terraform.calls(is_the_module)
    ]
    for module in modules:
        supplied.read(module)
    groups = groups_of(modules)
    names = list[str]()
    drafts = []
    if not groups:
        what, cause = f"No call of the module in {source.path} makes a machine.", "Each skips or selects its server."
        raise InputError(what, cause=cause, fix="Name the folder whose calls make the servers.")
    for group in groups:
        names.append(free_name(_name(group), names, "rke2", 30))
        variable = f"{names[-1]}_RKE2_TOKEN" if groups[1:] else "RKE2_TOKEN"
        drafts.append(Draft(_cluster(group, names[-1], variable, source)))
    account_for_the_rest(modules, groups)
    if others := source.terraform.others(is_the_module):
        source.note(f"These are not converted: {', '.join(others)}.")
    return drafts


def _name(group: Group) -> str:
    first = group.members[0].settings
    project = group.project.settings if group.project and group.has_front else first
    vpc = project.peek("project_vpc_name")
    server = first.peek("server_name")
    is_made = isinstance(vpc, str) and project.peek("project_vpc_use_strategy") != "select" and project is first
    of_server = pools.stem_of([server]) if isinstance(server, str) and server else None
    named = project.text("project_name") or (is_made and not group.members[0].is_early and vpc.removesuffix("-vpc"))
    return named or of_server or group.members[0].source.folder.resolve().name


def _cluster(group: Group, name: str, variable: str, source: Source) -> Document:
    network = network_of(group)
    machines = [machine_of(module, group, network) for module in group.members]
    _keep_fitting_addresses(machines, network)
    access = access_of(group, machines, network, source)
    front.aim(group, machines, network)
    version = rke2.version_of(group)
    kubernetes = {"distribution": "rke2", **version}
    kubernetes |= rke2.installing(group, machines, version, name, is_shut_in=access.is_shut_in)
    token = rke2.token(group, variable, source)
    ranges = Document()
    tls_names = _tls_names(group)
    if group.outside:
        kubernetes["rke2"]["join"] = {"url": group.outside, "token": token}
        ranges = {"pods": "fd00:42::/56", "services": "fd00:43::/112"} if network.has_ipv6_pods else {}
    else:
        plugins = rke2.plugins(group)
        ranges = {"plugin": next((x for x in plugins if x not in ("multus", "canal")), None)}
        ranges |= rke2.pod_network(group, has_ipv6_pods=network.has_ipv6_pods)
        kubernetes |= {"token": token, "bundled": rke2.bundled(group, rke2.minor_of(version), plugins)}
    whole = _pass_through(machines, rke2.minor_of(version), has_packages=kubernetes["rke2"]["method"] == "rpm")
    machines = pools.with_a_majority(machines, source)
    own_pools = pools.pools_of(machines, name, source)
    ahead = front.front_of(group, machines, network)
    used = [machine.subnet for machine in machines]
    zones = distinct(subnet.zone for subnet in (*used, *network.made))
    provider = provider_of(group, zones, source)
    provider["network"] = network_keys(group, network, used, has_addresses=any(x.private_ip for x in machines))
    api: Document = {"allow": access.api}
    if ahead.api_allow is not None:
        api = {"address": ahead.name, "balancer": front.BALANCER, "allow": ahead.api_allow}
        if set(access.api or ()) != set(ahead.api_allow):
            rules = access.firewall["rules"]
            rules[free_name("api", rules, "api")] = {"port": 6443, "ranges": access.api}
    elif access.api == [] and not group.outside and "all" not in access.firewall["rules"]:
        source.note("Nobody outside reaches the API. To use the kubeconfig, add your range to api.allow.")
    document = {
        "name": name,
        "kubernetes": kubernetes
        | {"tls_names": [x for x in tls_names if x != api.get("address")] or None}
        | _shared_settings(own_pools, whole),
        "providers": {"aws": provider},
        "network": ranges,
        "ssh": pools.hoisted(own_pools, "ssh") | {"allow": access.ssh},
        "api": None if group.outside else api,
        "pools": own_pools,
        "os": pools.hoisted(own_pools, "os"),
        "firewall": access.firewall,
        "balancers": ahead.balancer and {front.BALANCER: ahead.balancer},
        "dns": ahead.dns or None,
        "addons": None if group.outside else {"aws-ccm": False, "aws-csi": False},
    }
    _warn_of_shared_names(document, source)
    return dict(_without_empty_maps(document))


def _without_empty_maps(value: Any) -> Any:
    """Some keys mean something by being there."""
    if not isinstance(value, dict):
        return value
    kept = {key: x if key == "nodes" else _without_empty_maps(x) for key, x in value.items()}
    return {key: x for key, x in kept.items() if x is not None and (x != {} or key in ("certificate", front.BALANCER))}


def _keep_fitting_addresses(machines: Sequence[Machine], network: Network) -> None:
    has_ranges = not network.is_own or can_keep_ranges([machine.subnet for machine in machines])
    for machine in (machine for machine in machines if machine.private_ip):
        address = machine.private_ip or ""
        is_inside = not network.is_own or holds(machine.subnet, address)
        if ":" in address or not (machine.subnet.zone and has_ranges and is_inside):
            why = "kubewright fixes an IPv4 address in the subnet of a known zone. Set location and private_ip."
            machine.module.lose("server_private_ip", why)
            machine.private_ip = None


def _tls_names(group: Group) -> list[str]:
    names = []
    for module in group.servers:
        found = front.project_domain(module)
        names += [full_name(found[1], found[0])] if found and module.generates_config else []
        names += supplied.texts(module, "tls-san")
    return distinct(names)


def _pass_through(machines: Sequence[Machine], minor: int | None, *, has_packages: bool) -> Document:
    """Gives each machine what is left of its configuration, and returns what can only hold for the whole cluster."""
    whole: Document = {}
    for machine in machines:
        module = machine.module
        for key in ("server", *(() if machine.is_server else _OF_SERVERS)):
            module.config.pop(key, None)
        if supplied.flag(module, "selinux") and not has_packages:
            machine.keys["os"]["selinux"] = "enforcing"
        arguments = supplied.kubelet_args(module)
        config = supplied.passed_through(module, minor or int(Kubernetes().version.split(".")[1]))
        config = {key: value for key, value in config.items() if machine.is_server or key not in KEYS.servers_only}
        for key in (key for key in KEYS.cluster_wide if key in config):
            if whole.setdefault(key, value := config.pop(key)) != value:
                module.lose_config(key, "All servers have to agree on it.")
        machine.keys["kubernetes"] = {"kubelet_args": arguments, "config": config}
    return whole


def _shared_settings(own_pools: Document, whole: Document) -> Document:
    """At the top, a key of servers reaches only those."""
    config = whole | pools.hoisted(own_pools, "kubernetes", "config")
    if servers := {name: pool for name, pool in own_pools.items() if pool["role"] == "control-plane"}:
        for key, value in pools.hoisted(servers, "kubernetes", "config").items():
            for place in (
                [config] if key in KEYS.servers_only else (x["kubernetes"]["config"] for x in servers.values())
            ):
                place[key] = value
    return {"kubelet_args": pools.hoisted(own_pools, "kubernetes", "kubelet_args"), "config": config}


def _warn_of_shared_names(document: Document, source: Source) -> None:
    network = document["providers"]["aws"]["network"]
    balancer = (document["balancers"] or {}).get(front.BALANCER, {})
    named = {
        "providers.aws.network.name": network.get("name"),
        "providers.aws.network.subnet_names": network["subnet_names"],
        "firewall.name": document["firewall"].get("name"),
        f"balancers.{front.BALANCER}.name": balancer.get("name"),
        "the records under dns": any(zone.get("records") for zone in (document["dns"] or {}).values()),
    }
    if keys := [key for key, value in named.items() if value]:
        source.note(f"The running cluster has the same names. While it exists, change {', '.join(keys)}.")
