"""The project in the planner's terms: what belongs to the cluster, its addresses, and what no longer fits the file."""

import re
from collections.abc import Iterator
from decimal import Decimal
from ipaddress import ip_network
from typing import Any

from kubewright.digests import digest
from kubewright.providers import base
from kubewright.providers.base import VOLUME_LABEL, Inventory, Resource, ScaledMachine
from kubewright.providers.hetzner import catalogue, prices
from kubewright.providers.hetzner.api import Json
from kubewright.providers.hetzner.project import (
    DIRECT_LABEL,
    IMAGE_LABEL,
    LABELLED,
    NODE_GROUP_LABEL,
    WHOLE,
    Project,
    is_regular,
)
from kubewright.providers.hetzner.wishes import gateway_name
from kubewright.spec.cloud_keys import Provider, Server
from kubewright.spec.hetzner_checks import has_only_ipv6
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import Node, has_public_address, node_groups_of, stem_of, templates
from kubewright.spec.values import address_in

_ON = ("running", "initializing", "starting", "migrating")


def image_label(name: str) -> str:
    """A snapshot's description may be any text, and a label may not."""
    return name if re.fullmatch(r"[a-z0-9][-a-z0-9.]{0,60}[a-z0-9]|\d", name) else digest(name)[:16]


def inventory_of(project: Project, settings: Provider, spec: ClusterSpec | None) -> Inventory:
    wanted = templates(spec) if spec else {}
    resources = []
    for kind in (*LABELLED, *WHOLE):
        for item in project.named(kind):
            described: dict[str, Any] = {"kind": kind}
            if is_regular(item) and kind == "servers":
                described = _server(project, settings, item, wanted.get(stem_of(item["name"])))
            elif is_regular(item) and kind == "load_balancers":
                learnt = {"address": _address_of(item), "private_address": private_address(project, item)}
                described = {"kind": "balancer", "learnt": learnt}
            name = item["name"] or item["description"]
            cluster_id = item["labels"].get(base.ID_LABEL, "")
            resources.append(
                Resource(name=name, cluster_id=cluster_id, cost=prices.of(project.pricing, kind, item), **described)
            )
    types = project.catalogue("server_types")
    known = (types[node.server.machine] for node in wanted.values() if node.server.machine in types)
    return Inventory(
        resources=tuple(resources),
        architectures=frozenset(catalogue.ARCHITECTURES[item["architecture"]] for item in known),
        scaled=tuple(_scaled(project, server) for _, server in sorted(project.scaled().items())),
        scaling_costs=_scaling_costs(project, spec) if spec else {},
        currency=project.pricing["currency"],
        warnings=tuple(dict.fromkeys(_retired_types(project))) if spec else (),
        details=project,
    )


def _scaled(project: Project, server: Json) -> ScaledMachine:
    address = private_address(project, server) or (server["public_net"]["ipv4"] or {}).get("ip")
    return ScaledMachine(server["name"], project.scaled_pool(server) or "", server["labels"][NODE_GROUP_LABEL], address)


def _scaling_costs(project: Project, spec: ClusterSpec) -> dict[str, tuple[Decimal, Decimal]]:
    costs: dict[str, tuple[Decimal, Decimal]] = {}
    for group in node_groups_of(spec):
        if kind := project.catalogue("server_types").get(group.server.machine or ""):
            has_ipv4 = bool(group.server.public_ipv4)
            each = prices.server(project.pricing, kind, group.location, has_ipv4=has_ipv4, has_backups=False)
            least, most = costs.get(group.pool, (Decimal(0), Decimal(0)))
            costs[group.pool] = least + each * group.min, most + each * group.max
    return costs


def _address_of(balancer: Json) -> str | None:
    private = next((item["ip"] for item in balancer["private_net"]), None)
    address: str | None = balancer["public_net"]["ipv4"]["ip"] if balancer["public_net"]["enabled"] else private
    return address


def brought_address(project: Project) -> str | None:
    return _address_of(project.brought["balancer"]) if "balancer" in project.brought else None


def private_address(project: Project, server: Json) -> str | None:
    """In the cluster's network. The user may have attached it to others too."""
    ids = [item["id"] for item in (*project.own("networks").values(), project.brought.get("network")) if item]
    return next((item["ip"] for item in server["private_net"] if item["network"] in ids or not ids), None)


def _server(project: Project, settings: Provider, server: Json, wanted: Node | None) -> dict[str, Any]:
    ipv4, ipv6 = ((server["public_net"][key] or {}).get("ip") for key in ("ipv4", "ipv6"))
    public = tuple(filter(None, (ipv4, ipv6 and str(ip_network(ipv6)[1]))))
    inner = ipv4 if settings.network is False else private_address(project, server)
    volumes = (item for item in project.own("volumes").values() if item["server"] == server["id"])
    floating = (item["ip"] for item in project.own("floating_ips").values() if item["server"] == server["id"])
    outer = ipv4 or (public[0] if public and DIRECT_LABEL in server["labels"] else None)
    learnt = {
        "address": outer or inner,
        "node_addresses": (inner,),
        "public_addresses": public,
        "api_host": outer or inner,
        "is_behind_gateway": not outer,
        "site": project.site(server["location"]["name"]),
        "disks": {item["labels"][VOLUME_LABEL]: item["linux_device"] for item in volumes},
        "floating_ip": next(floating, None),
    }
    is_gateway = server["name"] == gateway_name(project.cluster) and base.NODE_LABEL not in server["labels"]
    return {
        "kind": "gateway" if is_gateway else "machine",
        "node": None if is_gateway else server["name"],
        "running": server["status"] in _ON and bool(inner),
        "learnt": learnt if inner else {},
        "outdated": next(_differences(settings, server, wanted.server, inner), "") if wanted and not is_gateway else "",
    }


def _differences(settings: Provider, server: Json, wanted: Server, inner: str | None) -> Iterator[str]:
    """What only a new server can have. A newer image of the same name is none of them."""
    if (machine := server["server_type"]["name"]) != wanted.machine:
        yield f"its machine changes from {machine} to {wanted.machine}"
    if (location := server["location"]["name"]) not in (wanted.location or ()):
        yield f"its pool is no longer in {location}"
    if wanted.image and server["labels"].get(IMAGE_LABEL) != image_label(wanted.image):
        yield f"its image changes to {wanted.image}"
    if any(bool(server["public_net"][f"ipv{x}"]) != has_public_address(settings, wanted, x) for x in (4, 6)):
        yield "its public addresses change"
    if (DIRECT_LABEL in server["labels"]) != has_only_ipv6(settings, wanted):
        yield "its way out changes"
    if wanted.subnet and inner and not address_in(inner, wanted.subnet):
        yield f"its subnet changes to {wanted.subnet}"


def _retired_types(project: Project) -> Iterator[str]:
    types = project.catalogue("server_types")
    for server in project.own("servers").values():
        name, location = server["server_type"]["name"], server["location"]["name"]
        end = catalogue.last_day(types[name], location) if name in types else None
        if end or name not in types:
            state = f"sells {name} in {location} only until {end:%Y-%m-%d}" if end else f"no longer sells {name}"
            others = catalogue.alternatives(project, name, location, server["server_type"])
            yield f"Hetzner {state}. Its servers go on working; a new machine in the file replaces them. {others}"
