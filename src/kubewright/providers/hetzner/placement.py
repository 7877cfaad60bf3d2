"""Chooses each new server's location and placement group, and refuses what Hetzner would, before anything is made."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from kubewright.errors import InputError, KubewrightError, RefusedError, combined
from kubewright.providers.base import ID_LABEL, PROVIDER_LABEL, SLOT_LABEL, Placement, unknown
from kubewright.providers.hetzner import catalogue, scaling
from kubewright.providers.hetzner.inventory import brought_address, private_address
from kubewright.providers.hetzner.project import GROUP_LABEL, LABELLED, Project
from kubewright.providers.hetzner.wishes import gateway_name, home_location, subnets_for
from kubewright.spec.cloud_keys import Provider
from kubewright.spec.hetzner_checks import MOST_ATTACHMENTS, has_only_ipv6, without_network
from kubewright.spec.machine_ranges import node_range
from kubewright.spec.model import ClusterSpec, Ssh
from kubewright.spec.nodes import Node, has_public_address, inherit, provider_of, stem_of, templates
from kubewright.spec.problems import quoted, suggest
from kubewright.spec.values import address_in
from kubewright.spec.wiring import wiring_of
from kubewright.store.records import ClusterRecord, NodeRecord

GROUP_SIZE, MOST_GROUPS = 10, 50


def place(spec: ClusterSpec, names: Sequence[str], record: ClusterRecord | None, project: Project) -> Placement:
    if errors := [*_namesakes(record, project), *_location_problems(spec, project)]:
        raise combined(f"Nothing was changed in {spec.name}.", errors)
    wanted = templates(spec)
    servers = project.own("servers")
    settings = provider_of(spec)
    sites = _Sites(project, {x: project.site(servers[x]["location"]["name"]) for x in names if x in servers})
    failures: dict[str, KubewrightError] = {}
    for name in (name for name in names if name not in servers):
        try:
            sites.add(name, wanted[stem_of(name)])
        except KubewrightError as error:
            failures[error.what] = error
    if errors := [*failures.values(), *scaling.problems(spec, project), *_network_problems(spec, names, project)]:
        raise combined(f"Nothing was changed in {spec.name}.", errors)
    nodes: dict[str, dict[str, Any]] = {name: {"site": {}} for name in (record.nodes if record else ())}
    for name in names:
        server = wanted[stem_of(name)].server
        address = unknown(f"address of {name}")
        is_public = has_public_address(settings, server, 4) or has_only_ipv6(settings, server)
        nodes[name] = {
            "site": sites.chosen[name],
            "address": address,
            "api_host": address if wanted[stem_of(name)].is_control_plane else None,
            "public_addresses": (address,) * is_public,
            "disks": {key: unknown(f"device of {key}") for key in server.volumes or ()},
            "floating_ip": unknown(f"floating address of {name}") if server.floating_ip else None,
            "is_behind_gateway": not is_public,
        }
    addresses = {name: node.node_addresses for name, node in record.nodes.items()} if record else {}
    balancers = {key: unknown(f"address of {key}") for key in spec.balancers or ()}
    if spec.api.balancer and (brought := brought_address(project)):
        balancers[spec.api.balancer] = brought
    return Placement(
        ranges=() if settings.network is False else (whole_range(settings, project),),
        addresses=addresses | {name: (nodes[name]["address"],) for name in names},
        nodes=nodes,
        balancers=balancers,
        gateway=_gateway(spec, record, project),
        warnings=tuple(dict.fromkeys((*sites.warnings, *_warnings(spec)))),
    )


@dataclass
class _Sites:
    project: Project
    chosen: dict[str, dict[str, str]]
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.crowds = Counter((stem_of(name), site["location"]) for name, site in self.chosen.items())
        groups = self.project.own("placement_groups")
        self.groups = {name: (x["labels"].get(GROUP_LABEL), len(x["servers"])) for name, x in groups.items()}
        self.room = MOST_GROUPS - len(self.project.items["placement_groups"])

    def add(self, name: str, node: Node) -> None:
        server = node.server
        stem = stem_of(name)
        living = (x["server_type"] for x in self.project.own("servers").values())
        like = next((item for item in living if item["name"] == server.machine), None)
        stocked = catalogue.stocked(self.project, node.pool, server.machine or "", server.location or (), like)
        server_type = self.project.catalogue("server_types")[server.machine or ""]
        catalogue.image(self.project, node.pool, server.image or catalogue.DEFAULT_IMAGE, server_type)
        volumes = [x for x in self.project.own("volumes").values() if x["labels"].get(SLOT_LABEL) == stem]

        def rank(location: str) -> tuple[bool, int]:
            """A volume that waits for a node cannot move to it."""
            sets = sum(x["location"]["name"] == location for x in volumes) / len(server.volumes or ("",))
            return sets <= self.crowds[stem, location], self.crowds[stem, location]

        location = min(stocked, key=rank)
        self.crowds[stem, location] += 1
        self.chosen[name] = self.project.site(location) | self._group(node)

    def _group(self, node: Node) -> dict[str, str]:
        """Servers stay in the group that they have, since only one that is off can move."""
        if (wanted := node.server.placement_group) is False:
            return {}
        family = str(wanted or node.role)
        name = next((x for x, (kind, size) in self.groups.items() if kind == family and size < GROUP_SIZE), None)
        if name is None and self.room <= 0:
            what = f"The project is at its limit of {MOST_GROUPS} placement groups"
            if wanted:
                raise KubewrightError(
                    f"{what}, and the pool {node.pool} needs another.", fix="Set placement_group: false."
                )
            self.warnings.append(f"{what}, so some servers of {node.pool} get none and may share hardware.")
            return {}
        if name is None:
            self.room -= 1
            start = self.project.cluster[:25] + self.project.prefix.removeprefix(self.project.cluster)
            names = (f"{start}-{family}-{number}" for number in itertools.count(1))
            name = next(
                x for x in names if x not in self.groups and x not in self.project.catalogue("placement_groups")
            )
        self.groups[name] = family, self.groups.get(name, (family, 0))[1] + 1
        return {"group": name, "family": family}


def whole_range(settings: Provider, project: Project) -> str:
    return str(project.brought.get("network", {"ip_range": node_range(settings)})["ip_range"])


def zone_of(spec: ClusterSpec, project: Project) -> str:
    return str(project.catalogue("locations")[home_location(spec)]["network_zone"])


def _namesakes(record: ClusterRecord | None, project: Project) -> Iterator[KubewrightError]:
    """The inventory leaves out what has another provider's key, since only the id tells it from a sibling's."""
    labels = (item["labels"] for kind in LABELLED for item in project.of_any_provider(kind))
    keys = {x.get(PROVIDER_LABEL, project.scope) for x in labels if x.get(ID_LABEL) != (record and record.id)}
    if project.scope and (others := sorted(keys - {project.scope})):
        what = f"A cluster {project.cluster} exists that this store does not know, with the provider {others[0]}."
        yield RefusedError(what, fix="Rename this one, or give its provider that key and run kubewright recover.")


def _location_problems(spec: ClusterSpec, project: Project) -> Iterator[KubewrightError]:
    known = project.catalogue("locations")
    settings = provider_of(spec)
    named = {x for node in templates(spec).values() for x in node.server.location or ()}
    named |= {x.location for x in (settings.nat, *(spec.balancers or {}).values()) if x and x.location}
    for name in sorted(named - known.keys()):
        yield InputError(f"Hetzner has no location {quoted(name)}.", fix=suggest(name, known))
    zones = {known[name]["network_zone"]: name for name in sorted(named & known.keys())}
    listed = ", ".join(f"{name} is in {zone}" for zone, name in zones.items())
    if settings.region and zones.keys() - {settings.region}:
        yield InputError(f"The provider's region is {settings.region}, and {listed}.", fix="Remove region.")
    elif len(zones) > 1 and (settings.network is not False or spec.balancers):
        yield InputError(f"A network or balancer spans one zone, and {listed}.", fix="Keep to one zone's locations.")


def _network_problems(spec: ClusterSpec, names: Sequence[str], project: Project) -> Iterator[KubewrightError]:
    network = project.brought.get("network") or project.own("networks").get(project.prefix)
    if network is None:
        return
    wanted = subnets_for(provider_of(spec), templates(spec).values())
    usable = [
        x["ip_range"]
        for x in network["subnets"]
        if x["type"] != "vswitch" and x["network_zone"] == zone_of(spec, project)
    ]
    if "network" in project.brought and (not usable or not wanted <= set(usable)):
        what = f"The network {network['name']} has no subnet {', '.join(map(str, wanted - set(usable)))}".strip()
        yield InputError(
            f"{what} in {zone_of(spec, project)}.", fix="Add it there. kubewright does not change a network of yours."
        )
    elif not usable:
        what = f"The cluster's network is not in {zone_of(spec, project)}, and cannot move."
        yield InputError(what, fix="Put the locations back, or destroy the cluster and apply again.")
    own = {item["id"] for kind in ("servers", "load_balancers") for item in project.own(kind).values()}
    own |= {item["id"] for item in project.scaled().values()}
    others = len({*network["servers"], *network.get("load_balancers", ())} - own)
    # One more while a server is replaced.
    spare = bool(project.own("servers").keys() - {*names, gateway_name(spec.name)}) and bool(
        set(names) - project.own("servers").keys()
    )
    needed = others + len(names) + len(spec.balancers or ()) + bool(provider_of(spec).nat)
    needed += sum(pool.autoscale.max for pool in spec.pools.values() if pool.autoscale)
    spare = spare and any(pool.max_surge != 0 for pool in spec.pools.values())
    if needed + spare > MOST_ATTACHMENTS:
        what = f"A private network takes {MOST_ATTACHMENTS} servers and balancers, and this needs {needed + spare}."
        yield KubewrightError(what, fix="Set max_surge: 0." if needed <= MOST_ATTACHMENTS else without_network(spec))


def _gateway(spec: ClusterSpec, record: ClusterRecord | None, project: Project) -> NodeRecord | None:
    name = gateway_name(spec.name)
    nat = provider_of(spec).nat
    server = project.own("servers").get(name)
    old = record.gateway if record else None
    if nat is None:
        return old if server else None  # Nodes may need it until they are replaced.
    location = nat.location or (server["location"]["name"] if server else home_location(spec))
    if server is None:
        catalogue.stocked(project, "nat", nat.machine, [location], None)
    elif (server["server_type"]["name"], server["location"]["name"]) != (nat.machine, location) or (
        nat.subnet and (inner := private_address(project, server)) and not address_in(inner, nat.subnet)
    ):
        what = f"{name} cannot change its machine, location or subnet while nodes depend on it."
        raise KubewrightError(
            what, fix="Put nat back. Or delete that server in Hetzner's console, and apply makes it anew."
        )
    address = unknown(f"address of {name}")
    ssh: Ssh = old.ssh if old and server else inherit(spec.ssh)
    if ssh.bastion != spec.ssh.bastion:  # Unlike its port, this takes no step on the router.
        ssh = ssh.model_copy(update={"bastion": spec.ssh.bastion})
    return NodeRecord(
        pool="", role="worker", address=address, ssh=ssh, node_addresses=(address,), site={"location": location}
    )


def _warnings(spec: ClusterSpec) -> Iterator[str]:
    if spec.firewall and spec.firewall.existing and (rules := wiring_of(spec).firewall):
        ports = ", ".join(f"{rule.protocol} {rule.port or ''}".strip() for rule in rules)
        yield f"kubewright does not change your firewall, and the add-ons need it to let through {ports}."
    balancer = (spec.balancers or {}).get(spec.api.balancer or "")
    if spec.api.allow is not None and balancer and balancer.public:
        yield f"api.allow does not cover the balancer {spec.api.balancer}: Hetzner's balancers have no firewall."
