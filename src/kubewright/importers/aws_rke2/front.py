"""The project's load balancer, and the names in DNS."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from kubewright.importers.aws_rke2.grouping import Group
from kubewright.importers.aws_rke2.machines import Machine, record_in
from kubewright.importers.aws_rke2.modules import Module, choice, distinct
from kubewright.importers.aws_rke2.network import Network, has_network, named_after_project, tagged
from kubewright.importers.naming import free_name
from kubewright.importers.source import Document
from kubewright.spec.dns_keys import full_name

BALANCER = "front"
_PORTS, _TARGETS = "project_load_balancer_access_cidrs", "server_load_balancer_target_groups"
_OF_DOMAIN = ("project_domain_use_strategy", "project_domain_cert_use_strategy")
_RECORD_TTL = 300


@dataclass
class Port:
    name: str
    target: str
    keys: Document


@dataclass
class Front:
    balancer: Document | None = None
    api_allow: list[str] | None = None  # If it fronts the API.
    dns: Document = field(default_factory=dict)
    name: str | None = None  # The project's, if a record has it.


def _strategy(group: Group) -> str:
    project = group.project
    if project is None or project.is_early or not (group.has_front and has_network(project)):
        return "skip"
    return "skip" if project.strategy("project_security_group") == "skip" else project.strategy("project_load_balancer")


def _ports(module: Module) -> Iterator[Port]:
    settings = module.settings
    if not settings.has(_PORTS) and settings.peek("project_admin_cidrs"):
        keys = {"port": 443, "allow": settings.texts("project_admin_cidrs", [])}
        yield Port("https", f"{settings.text('project_name', '')}-default", keys)
    for name, own in settings.named_sections(_PORTS).items():
        protocol = "udp" if str(own.peek("protocol")).lower() == "udp" else "tcp"
        if own.text("protocol", "tcp").lower() != protocol:
            choice(own, "protocol", "tcp", "udp")
        # Without a range that is known, nobody gets in.
        keys = {"port": own.number("port"), "protocol": protocol, "allow": own.texts("cidrs", [])}
        if keys["port"] is not None:
            yield Port(name, own.text("target_name", name), keys)


def aim(group: Group, machines: Sequence[Machine], network: Network) -> None:
    """Tells each machine which ports of the project's balancer lead to it, and which other target groups it is in."""
    strategy = _strategy(group)
    made = {port.target for port in _ports(group.project)} if group.project and strategy == "create" else set()
    for machine in machines:
        module, settings = machine.module, machine.module.settings
        if module.choice("server_indirect_access_use_strategy", "enable", "skip") == "skip":
            settings.idle("The module ignores it too while that access is skipped.", _TARGETS)
            machine.ports = frozenset()
        elif targets := settings.texts(_TARGETS) or [
            x.target for x in _ports(module) if _has_targets(module, strategy)
        ]:
            machine.ports = frozenset(made.intersection(targets))
            if (others := [name for name in targets if name not in made]) and network.is_own:
                module.lose(_TARGETS, f"{', '.join(others)} cannot be in the new VPC. Add a port under balancers.")
            elif others:
                machine.keys["target_groups"] = [*map(tagged, others)]


def _has_targets(module: Module, strategy: str) -> bool:
    return strategy != "skip" or not module.has_project


def front_of(group: Group, machines: Sequence[Machine], network: Network) -> Front:
    front = Front()
    project = group.project
    strategy = _strategy(group)
    for machine in (machine for machine in machines if machine.record):
        assert machine.record
        records = front.dns.setdefault(machine.record[0], {"records": {}})["records"]
        record = {"pool": machine.pool, "node": machine.node, "ttl": _RECORD_TTL}
        if records.setdefault(machine.record[1], record) != record:
            machine.module.lose("server_domain_name", "Another machine has this name already.")
    if project is None or not group.has_front:
        return front
    if strategy == "skip":
        keys = (_PORTS, "project_load_balancer_name", *_OF_DOMAIN)
        project.settings.idle("The module makes no balancer and no name for it here either.", *keys)
        return front
    if strategy == "create":
        _made(project, group, machines, front)
    elif network.is_own:
        project.lose("project_load_balancer_use_strategy", "A balancer of yours cannot be in the new VPC.")
    elif name := named_after_project(project, "project_load_balancer_name", "lb"):
        front.balancer = {"existing": tagged(name)}
    _domain(project, front)
    if strategy == "select" and not front.name:
        front.balancer = None
        project.settings.idle(
            "No record leads to it, and the machines enter its target groups.", "project_load_balancer_name"
        )
    return front


def _made(project: Module, group: Group, machines: Sequence[Machine], front: Front) -> None:
    ports: Document = {}
    for port in _ports(project):
        pools = distinct(machine.pool for machine in machines if port.target in (machine.ports or ()))
        if not pools:
            project.source.note(f"No machine is behind the balancer's port {port.keys['port']}, so it is left out.")
        elif port.keys["port"] == 6443 and group.servers:
            front.api_allow = port.keys["allow"]
        else:
            ports[free_name(port.name, ports, "port")] = port.keys | {"pools": pools}
    if ports or front.api_allow is not None:
        front.balancer = {"name": project.settings.text("project_load_balancer_name"), "ports": ports}
    else:
        project.settings.idle("The balancer would lead nowhere, so there is none.", "project_load_balancer_name")


def project_domain(module: Module) -> tuple[str, str] | None:
    name = module.settings.text("project_domain")
    if name and module.release < (1, 1) and name.count(".") > 1:  # It was the whole name.
        return record_in(name.partition(".")[2], name)
    return record_in(module.settings.text("project_domain_zone"), name)


def _domain(project: Module, front: Front) -> None:
    strategy = project.strategy("project_domain")
    found = project_domain(project)
    usual = "create" if project.release < (1, 1) and strategy == "create" else "skip"
    is_certified = project.choice(_OF_DOMAIN[1], usual, "skip", "create") == "create"
    if strategy == "skip" or found is None:
        project.settings.idle("The project has no name to make a certificate for.", _OF_DOMAIN[1])
        return
    zone, name = found
    if strategy == "create" and front.balancer:
        front.name = full_name(name, zone)
        front.dns.setdefault(zone, {"records": {}})["records"][name] = {"balancer": BALANCER}
    elif strategy == "create":
        project.source.note(f"There is no record {full_name(name, zone)}, as there is no balancer for it to lead to.")
    if is_certified:
        own = front.dns.setdefault(zone, {})
        own["certificate"] = {} if list(own.get("records", ())) == [name] else {"names": [name]}
