"""Accounts for the settings that no part of a file was made from."""

from collections.abc import Sequence

from kubewright.importers.aws_rke2.grouping import TOKEN, Group, referred
from kubewright.importers.aws_rke2.modules import Module
from kubewright.importers.aws_rke2.network import has_network
from kubewright.importers.aws_rke2.table import TABLE
from kubewright.importers.tables import Kind

_CARRIED = [x for x, fate in (*TABLE.current.items(), *TABLE.other_releases.items()) if fate.kind == Kind.carried]
_OF_PROJECT = [x for x in _CARRIED if x.startswith("project_") and "." not in x] + ["security_group_ip"]
_OF_MACHINE = [x for x in _CARRIED if x not in _OF_PROJECT and "." not in x]
# A machine takes its defaults from these, also without a project.
_OF_BOTH = ("project_use_strategy", "project_name", "project_admin_cidrs", "project_domain", "project_domain_zone")
_OF_CLUSTER = ("config_cluster_cidr", "config_service_cidr")
_ON_THE_NETWORK = [x for x in _OF_PROJECT if x not in (*_OF_BOTH, "project_vpc_type", "project_security_group_name")]


def account_for_the_rest(modules: Sequence[Module], groups: Sequence[Group]) -> None:
    for module in modules:
        group = next((x for x in groups if module in x.members), None)
        if group:
            _of_a_member(module, group)
        else:
            _of_a_call_without_a_machine(module, is_used=any(x.project is module for x in groups))
        if any(x.project is module for x in groups):
            _of_a_project(module)
        module.report_losses()
    for group in (group for group in groups if group.project and not group.has_front):
        group.members[0].source.note(
            f"{group.members[0].call.place} shared a project with another cluster. Each now makes its own network,"
            " unless the project selects one, and only the first has the balancer."
        )


def _of_a_project(module: Module) -> None:
    for key in _OF_BOTH:
        module.settings.value(key)
    if not has_network(module):
        keys = (
            key for key in _ON_THE_NETWORK if key not in ("project_vpc_use_strategy", "project_subnet_use_strategy")
        )
        module.settings.idle("The module skips it too, with the VPC or its subnets.", *keys)


def _of_a_member(module: Module, group: Group) -> None:
    settings, first, project = module.settings, group.members[0], group.project
    if module not in group.servers:
        settings.idle("It counts only on a server.", *_OF_CLUSTER)
    if module is not first:
        _like(module, first, "server_ip_family", f"All nodes have the family of {first.call.place}.")
    if module is project:
        return
    for key in _OF_BOTH:
        settings.value(key)
    rest = [key for key in _OF_PROJECT if key not in _OF_BOTH]
    if not module.has_project:
        still_read = ("project_load_balancer_access_cidrs", "project_security_group_name")
        family = ["project_vpc_type"] * (module is first and project is None)
        settings.idle("This call skips the project.", *(key for key in rest if key not in (*still_read, *family)))
    elif project and not module.is_early and module.strategy("project_vpc") == "select":
        settings.idle(f"The machine is in the project of {project.call.place}.", *rest)
    elif project:
        for key in rest:
            _like(module, project, key, f"A cluster has one project, which is that of {project.call.place}.")


def _like(module: Module, other: Module, key: str, why: str) -> None:
    own = module.settings.take(key)
    theirs = other.settings.peek(key)
    is_usual = key == "server_ip_family" and own == (theirs or other.settings.peek("project_vpc_type") or "ipv4")
    if own and own != theirs and not is_usual and not referred(module, (key,), [other]):
        module.lose(key, why)


def _of_a_call_without_a_machine(module: Module, *, is_used: bool) -> None:
    if isinstance(token := module.settings.peek(TOKEN), str):
        module.source.secrets.add(token)
    rest = [key for key in _OF_MACHINE if key not in ("server_use_strategy", "server_image_use_strategy")]
    if module.strategy("server") == "select":
        for key in filter(module.settings.has, rest):
            module.lose(key, "Its machine is left out.")
    else:
        module.settings.idle("This call makes no machine.", *rest)
    for key in () if is_used else filter(module.settings.has, _OF_PROJECT):
        if module.has_project:
            module.lose(key, "No cluster of the folder is in this project, so it is left out.")
        elif key != "project_use_strategy":
            module.settings.idle("This call skips the project.", key)
