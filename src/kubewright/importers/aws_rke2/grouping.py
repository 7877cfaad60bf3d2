"""Sorts the calls into clusters, by whom each joins, and finds each cluster's project."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from kubewright.errors import InputError
from kubewright.importers.aws_rke2.modules import Module
from kubewright.importers.aws_rke2.supplied import CONTENT
from kubewright.importers.aws_rke2.table import TABLE
from kubewright.importers.values import Unknown

URL, TOKEN = "config_join_url", "config_join_token"


@dataclass
class Group:
    members: list[Module]  # The one that founds the cluster comes first.
    project: Module | None
    outside: str | None = None  # The URL of a cluster that is not in the folder, if it joins one.
    has_front: bool = True  # Of the clusters in one project, only the first gets its balancer and its name.

    @property
    def servers(self) -> list[Module]:
        return [] if self.outside else [module for module in self.members if module.is_server]


def groups_of(modules: Sequence[Module]) -> list[Group]:
    machines = [module for module in modules if _makes_a_machine(module)]
    founders = [module for module in modules if module in machines and not _joins(module)]
    members: dict[Module | str, list[Module]] = {founder: [founder] for founder in founders}
    for module in (module for module in machines if module not in founders):
        members.setdefault(_root(module, machines, founders, ()), []).append(module)
    groups: list[Group] = []
    for root, own in members.items():
        project = _project(own, modules)
        is_first = all(group.project is not project for group in groups)
        groups.append(Group(own, project, root if isinstance(root, str) else None, is_first))
    return groups


def _makes_a_machine(module: Module) -> bool:
    strategy = module.strategy("server")
    if strategy == "select":
        module.lose("server_use_strategy", f"This machine is left out. {TABLE.current['server_id'].detail}")
    return strategy == "create" and module.choice("server_image_use_strategy", "find", "select", "skip") != "skip"


def _url(module: Module) -> Any:
    wants = module.choice("config_join_strategy", "skip", "join") == "join" or module.is_early or not module.is_server
    url = module.settings.take(URL)
    return module.config.get("server") or (url if wants and module.generates_config else None)


def _joins(module: Module) -> bool:
    is_hidden = isinstance(module.settings.peek(CONTENT), Unknown)
    in_content = is_hidden and any(x.endswith(("join_url", "_ip")) for x in module.references(CONTENT) if _is_output(x))
    return bool(_url(module)) or in_content or not module.is_server


def _is_output(reference: str) -> bool:
    return reference.startswith("module.")


def _root(
    module: Module, machines: Sequence[Module], founders: Sequence[Module], above: tuple[Module, ...]
) -> Module | str:
    if module in founders:
        return module
    url = _url(module)
    others = [x for x in machines if x is not module and x not in above]
    host = re.sub(r"^\w+://|:\d+/?$|[\[\]]", "", url.lower()) if isinstance(url, str) else None
    for found in (
        referred(module, (URL, CONTENT), others),
        [x for x in others if host and x.is_server and host in _addresses(x)],
        referred(module, (TOKEN,), others),
        [x for x in founders if token_of(module) and token_of(x) == token_of(module)],
    ):
        if found:
            return _root(min(found, key=lambda x: x not in founders), machines, founders, (*above, module))
    if isinstance(url, str):
        return url
    cause = url.why if isinstance(url, Unknown) else f"It has no {URL}."
    what = f"{module.call.block.place}: It is not known which cluster {module.call.place} joins."
    raise InputError(what, cause=cause, fix="Give it the join_url of another call, or the URL itself.")


def token_of(module: Module) -> Any:
    """As RKE2 gets it. It may be unknown."""
    given = module.settings.take(TOKEN)
    return module.config.get("token") or (given if module.generates_config else None)


def _addresses(module: Module) -> set[str]:
    def name(*keys: str) -> str:
        return ".".join(str(module.settings.peek(key)).lower() for key in keys if module.settings.peek(key))

    domains = ("project_domain", "project_domain_zone"), ("server_domain_name", "server_domain_zone")
    return {name("server_private_ip"), *(name(*keys) for keys in domains), *(name(keys[0]) for keys in domains)}


def referred(module: Module, keys: Iterable[str], among: Sequence[Module]) -> list[Module]:
    """Those whose outputs these settings use, be it through a module of the user's around them."""
    called = {".".join(x.split(".")[:2]) for key in keys for x in module.references(key) if _is_output(x)}
    steps = re.split(r"(?<=\.)(?=module\.)", module.call.name)
    for scope in ("".join(steps[:end]) for end in reversed(range(len(steps)))):
        pattern = "|".join(rf"{re.escape(scope + name)}($|[.\[])" for name in called)
        if called and (found := [x for x in among if re.match(pattern, x.call.name)]):
            # A reference does not tell which instance it means. Two modules with the same keys are meant as pairs.
            return [x for x in found if _instance(x) == _instance(module) and not _joins(x)] or found
    return []


def _instance(module: Module) -> list[str]:
    return re.findall(r"\[(.*?)\]", module.call.place)[:1]


def _project(members: Sequence[Module], modules: Sequence[Module]) -> Module | None:
    projects = [module for module in modules if module.has_project]
    keys = ("server_security_group_name", "server_subnet_name")
    named = {str(x.settings.peek(keys[0])) for x in members if x.settings.peek(keys[0])}
    found = (
        *(x for x in members if x in projects),
        *(x for member in members for x in referred(member, keys, projects)),
        *(x for x in projects if group_name(x) in named),
    )
    return next(iter(found), None)


def group_name(project: Module) -> str | None:
    """That of the project's security group."""
    given, name = (project.settings.peek(key) for key in ("project_security_group_name", "project_name"))
    return given if given and isinstance(given, str) else f"{name}-sg" if name and isinstance(name, str) else None


def own_name(module: Module, key: str, group: Group) -> str | None:
    """What a setting names at AWS, unless it points at something of the cluster's own calls."""
    if referred(module, (key,), [*group.members, *filter(None, [group.project])]):
        module.settings.take(key)
        return None
    return module.settings.text(key)
