"""Who may reach the machines: the project's security group, and each machine's own list."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kubewright.importers.aws_rke2.grouping import Group, group_name, own_name
from kubewright.importers.aws_rke2.machines import Machine
from kubewright.importers.aws_rke2.modules import Module, distinct
from kubewright.importers.aws_rke2.network import Network, has_network, tagged
from kubewright.importers.naming import free_name
from kubewright.importers.source import Document, Source
from kubewright.spec.values import is_ip

Traffic = tuple[str, int | None]
SSH, API = ("tcp", 22), ("tcp", 6443)
_PROTOCOLS = {
    "6": "tcp",
    "17": "udp",
    "1": "icmp",
    "58": "icmp",
    "icmpv6": "icmp",
    "-1": "all",
    "50": "esp",
    "47": "gre",
}
_TYPE = "project_security_group_type"


@dataclass
class Access:
    firewall: Document
    ssh: list[str] | None = None
    api: list[str] | None = None  # None if the firewall is not kubewright's, or is open to all.
    is_shut_in: bool = False  # Whether the machines are known to have no way out.


def group_type(project: Module | None) -> str | None:
    """None unless the project makes a security group."""
    if project is None or not has_network(project) or project.strategy("project_security_group") != "create":
        return None
    if project.is_early and not project.settings.peek(_TYPE):
        project.settings.take(_TYPE)
        return None
    return project.choice(_TYPE, "project", "egress", "public", "specific", "internal")


def access_of(group: Group, machines: Sequence[Machine], network: Network, source: Source) -> Access:
    project = group.project
    kind = group_type(group.project)
    if project and project.is_early:
        return _early(project, kind, network, source)
    if project and not kind:
        project.settings.idle("It counts only for a group that the project makes.", _TYPE)
    for machine in machines:
        machine.keys["security_groups"] = _brought(machine.module, group, network, is_made=bool(kind))
    has_groups = any(machine.keys["security_groups"] for machine in machines)
    if not kind and not has_groups:
        source.note("The machines' security group is not known, so all may leave them. Check firewall.egress.")
    if kind and not network.is_own:
        source.note("The module let in all of the VPC. To keep that, add its range to firewall.rules.")
    names, ranges = _opened(group.members, source)
    ssh = ranges.pop(SSH, None)
    api = ranges.pop(API, [])
    rules: Document = {"all": {"protocol": "all"}} if kind == "public" else {}
    for (protocol, port), own in (pair for pair in ranges.items() if pair[1]):
        rules[free_name(names[protocol, port], rules, protocol)] = {"protocol": protocol, "port": port, "ranges": own}
    if not ssh and kind != "public":
        source.note("SSH is open to everyone, as no range for it is known. Set ssh.allow.")
    firewall = {
        "name": project.settings.text("project_security_group_name") if project and kind else None,
        "icmp": False,
        # A group of the user's adds its own way out.
        "egress": "open" if kind in ("egress", "public") or not (kind or has_groups) else "closed",
        "rules": rules,
    }
    return Access(firewall, ssh or None, api, is_shut_in=firewall["egress"] == "closed" and not has_groups)


def _brought(module: Module, group: Group, network: Network, *, is_made: bool) -> list[str] | None:
    key = "server_security_group_name"
    of_project = group.project and group_name(group.project)
    for own in filter(None, (module, group.project)):
        own.settings.text("project_security_group_name")
    name = own_name(module, key, group) or group_name(module) or of_project
    if not name or (is_made and name in (of_project, group_name(module))):
        return None
    if network.is_own:
        key = key if module.settings.peek(key) else "project_security_group_name"
        module.lose(key, f"The group {name} cannot be in the new VPC. Add its rules to firewall.rules.")
        return None
    return [tagged(name)]


def _opened(modules: Sequence[Module], source: Source) -> tuple[dict[Traffic, str], dict[Traffic, list[str]]]:
    names: dict[Traffic, str] = {}
    ranges: dict[Traffic, list[str]] = {}
    each = []
    for module in modules:
        rules = list(_rules(module))
        for name, traffic, own in rules:
            names.setdefault(traffic, name)
            ranges[traffic] = distinct((*ranges.get(traffic, ()), *own))
        each.append(frozenset((x, one) for _, x, own in rules for one in own if x != API or module.is_server))
    whole = frozenset().union(*each)
    if any(x != API or module.is_server for module, own in zip(modules, each, strict=True) for x, _ in whole - own):
        source.note("One firewall serves all machines, so a port that was open on some of them is open on all.")
    return names, ranges


def _rules(module: Module) -> Iterator[tuple[str, Traffic, list[str]]]:
    listed = module.settings.named_sections("server_access_addresses")
    admins = module.settings.texts("project_admin_cidrs")
    if not module.settings.peek("server_access_addresses"):
        yield "ssh", SSH, admins or []
    for name, rule in listed.items():
        protocol = rule.text("protocol", "tcp").lower()
        port = rule.number("port")
        ranges = rule.texts("cidrs", [])
        protocol = _PROTOCOLS.get(protocol, protocol)
        if protocol not in ("tcp", "udp"):
            yield name, (protocol, None), ranges
        elif port is not None:
            yield name, (protocol, port), ranges


def _early(project: Module, kind: str | None, network: Network, source: Source) -> Access:
    """Each type let one address do everything."""
    name = project.settings.text("project_security_group_name")
    if kind is None and name and not network.is_own:
        project.settings.idle("It counts only for a group that the module makes.", "security_group_ip")
        return Access({"existing": tagged(name)})
    address = project.settings.text("security_group_ip")
    if kind == "public":
        return Access({"name": name, "rules": {"all": {"protocol": "all"}}})
    firewall: Document = {"name": name, "icmp": False, "egress": "open" if kind in (None, "egress") else "closed"}
    is_shut_in = firewall["egress"] == "closed"
    if not address:
        source.note(
            "The module let in only the address that it ran from."
            " SSH and the API are open to everyone until you set ssh.allow and api.allow."
        )
        return Access(firewall, is_shut_in=is_shut_in)
    ranges = [f"{address}/{128 if ':' in address else 32}" if is_ip(address) else address]
    firewall["rules"] = {
        "admin": {"protocol": "all", "ranges": ranges},
        "to-admin": {"direction": "out", "protocol": "all", "ranges": ranges} if is_shut_in else None,
    }
    return Access(firewall, ranges, ranges, is_shut_in)
