"""The project's VPC and subnets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network

from kubewright.importers.aws_rke2.grouping import Group, own_name
from kubewright.importers.aws_rke2.modules import Module, distinct
from kubewright.importers.settings import Settings
from kubewright.importers.source import Document
from kubewright.spec.machine_ranges import USUAL_RANGE
from kubewright.spec.values import is_ip

_STACKS = {"ipv4": "ipv4", "dualstack": "dual", "ipv6": "ipv6"}
_RANGE_OF_1_0 = "10.0.255.0/24"


@dataclass
class Subnet:
    name: str | None  # None for the module's default.
    zone: str | None
    range: str | None
    is_public: bool = True
    range_given: tuple[Settings, str] | None = None  # Where, unless the module works it out.
    public_given: tuple[Settings, str] | None = None


@dataclass
class Network:
    stack: str
    has_ipv6_pods: bool
    made: list[Subnet] = field(default_factory=list)
    keys: Document = field(default_factory=dict)

    @property
    def is_own(self) -> bool:
        return not (self.keys.get("existing") or self.keys.get("subnets"))


def tagged(name: str) -> str:
    return f"Name={name}"


def named_after_project(project: Module, key: str, ending: str) -> str | None:
    name = project.settings.text("project_name")
    return project.settings.text(key) or (name and f"{name}-{ending}")


def has_network(project: Module | None) -> bool:
    """Skipping the VPC or its subnets skips all that stands on them."""
    return project is not None and "skip" not in (project.strategy("project_vpc"), project.strategy("project_subnet"))


def network_of(group: Group) -> Network:
    first, project = group.members[0], group.project
    family = (project or first).choice("project_vpc_type", *_STACKS)
    of_nodes = first.choice("server_ip_family", family, *(x for x in _STACKS if x != family))
    if has_network(project) and family not in (of_nodes, "dualstack"):
        first.lose("server_ip_family", f"The project's VPC has only {family}.")
        of_nodes = family
    network = Network(_STACKS[family if has_network(project) else of_nodes], of_nodes == "ipv6")
    if project is None or not has_network(project):
        network.keys = {"subnets": _servers_subnets(group) or None}
    elif project.is_early:
        _early(group, project, network)
    else:
        _of_project(project, network)
    return network


def _servers_subnets(group: Group) -> list[str]:
    return [tagged(name) for name in distinct(own_name(x, "server_subnet_name", group) for x in group.members)]


def _early(group: Group, project: Module, network: Network) -> None:
    name = project.settings.text("project_vpc_name")
    whole = project.settings.text("project_vpc_cidr")
    makers = [module for module in group.members if module.settings.peek("subnet_cidr")]
    if project.settings.peek("project_vpc_cidr"):
        network.keys = {"name": name, "range": whole}
        for settings in (module.settings for module in makers):
            given = map(settings.text, ("server_subnet_name", "server_availability_zone", "subnet_cidr"))
            network.made.append(Subnet(next(given), next(given), next(given), range_given=(settings, "subnet_cidr")))
    else:
        network.keys = {"existing": name and tagged(name), "subnets": _servers_subnets(group) or None}
        for module in makers:
            module.lose("subnet_cidr", _IN_A_BROUGHT_VPC)


_IN_A_BROUGHT_VPC = (
    "The file takes subnets that the VPC has already. For new ones, give providers.aws.network a free range in place of"
    " subnets."
)


def _of_project(project: Module, network: Network) -> None:
    settings = project.settings
    subnets = list(_subnets(project))
    selects_vpc, selects_subnets = (project.strategy(thing) == "select" for thing in ("project_vpc", "project_subnet"))
    if not (selects_vpc or selects_subnets):
        network.made = subnets
        whole = settings.text("project_vpc_cidr", _RANGE_OF_1_0) if project.release < (1, 1) else None
        network.keys = {"name": settings.text("project_vpc_name"), "range": whole}
        return
    vpc = named_after_project(project, "project_vpc_name", "vpc")
    names = distinct(x.name or (vpc and x.zone and f"{vpc}-{x.zone}") or None for x in subnets)
    network.keys = {
        "existing": tagged(vpc) if vpc and selects_vpc else None,
        "subnets": [*map(tagged, names)] if selects_subnets and names else None,
    }
    if network.is_own:
        project.source.note("It is not known what the project selects, so the file makes a new VPC.")
    elif not selects_subnets:
        project.lose("project_subnet_use_strategy", _IN_A_BROUGHT_VPC)
    why = "The subnets that the file takes have their own."
    settings.idle(why, "project_vpc_public", "project_vpc_cidr")
    for subnet in (subnet for subnet in subnets if subnet.range_given):
        assert subnet.range_given
        subnet.range_given[0].idle(why)


def _subnets(project: Module) -> Iterator[Subnet]:
    settings = project.settings
    if project.release < (1, 1):
        for key, own in settings.named_sections("project_subnets").items():
            zone = own.text("availability_zone")
            given = own.text("cidr")
            is_public = own.flag("public", False)
            yield Subnet(key, zone, given, is_public, (own, "cidr"), (own, "public"))
        return
    zones = settings.texts("project_vpc_zones", [])
    names = settings.texts("project_subnet_names", [])
    is_public = settings.flag("project_vpc_public", True)
    count = max(len(zones), len(names), 1)
    # The module adds a bit to the prefix for each subnet.
    parts = ip_network(USUAL_RANGE).subnets(min(count, 12))
    for number, part in zip(range(count), parts, strict=False):
        name, zone = (items[number] if number < len(items) else None for items in (names, zones))
        yield Subnet(name, zone, str(part), is_public, public_given=(settings, "project_vpc_public"))


def subnet_of(module: Module, group: Group, network: Network) -> Subnet:
    """The machine's. From 1.1, a call with a project goes by its zone, and any other by the subnet's name."""
    zone = module.settings.text("server_availability_zone")
    name = own_name(module, "server_subnet_name", group)
    vpc = group.project and named_after_project(group.project, "project_vpc_name", "vpc")
    by_name = [x for x in network.made if name and name == (x.name or f"{vpc}-{x.zone}")]
    by_zone = [x for x in network.made if zone and x.zone == zone]
    goes_by_zone = module is group.project and module.release >= (1, 1)
    if name and network.made and not (by_name or goes_by_zone):
        module.lose("server_subnet_name", "The project makes no such subnet. Set the pool's location.")
    found = [*(() if goes_by_zone else by_name), *by_zone]
    if found and found[0].zone:
        return found[0]
    if zone or not network.made:
        return Subnet(None, zone, None, all(x.is_public for x in network.made))
    return (found or network.made)[0]


def holds(subnet: Subnet, address: str) -> bool:
    try:
        return is_ip(address) and ip_address(address) in ip_network(subnet.range or "")
    except ValueError:
        return False


def can_keep_ranges(used: Sequence[Subnet]) -> bool:
    """kubewright makes one subnet in a zone, and has to know each machine's."""
    return all(x.zone and x.range for x in used) and len({x.zone for x in used}) == len({x.range for x in used})


def network_keys(group: Group, network: Network, used: Sequence[Subnet], *, has_addresses: bool) -> Document:
    given = [x.range_given for x in network.made if x.range_given and x.range]
    keeps_ranges = bool(given or has_addresses) and can_keep_ranges(used)
    for settings, key in () if keeps_ranges else given:
        settings.unsupported(key, "This needs one subnet in a zone, and each machine's zone. Set subnet_ranges.")
    for module in [group.project] if group.project and any(x.name and not x.zone for x in network.made) else ():
        key = next(filter(module.settings.has, ("project_subnet_names", "project_subnets")), "server_subnet_name")
        module.lose(key, "A subnet's name goes by its zone, which is not known. Set subnet_names.")
    return network.keys | {
        "stack": network.stack if network.stack == "dual" else None,
        "subnet_names": {x.zone: x.name for x in reversed(network.made) if x.zone and x.name} or None,
        "subnet_ranges": {x.zone: x.range for x in used} if keeps_ranges else None,
    }
