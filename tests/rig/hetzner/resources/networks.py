from ipaddress import ip_address, ip_network

from tests.rig.hetzner.addresses import parse_address, parse_range
from tests.rig.hetzner.catalogue import ZONES
from tests.rig.hetzner.errors import ApiError, invalid, over_limit
from tests.rig.hetzner.resources import attachments, common

UPDATABLE = ("name", "labels", "expose_routes_to_vswitch")
PRIVATE = [ip_network(each) for each in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")]
EVERYWHERE, MOST_SUBNETS, MOST_ROUTES = ip_network("0.0.0.0/0"), 50, 100


def view(project, network):
    attached = [member for member in network.members if attachments.entry(member, network)]
    return network | {
        kind: [member["id"] for member in attached if member.kind == kind] for kind in ("servers", "load_balancers")
    }


def create(project, body):
    network = project.draft("networks", body, ip_range=str(_whole_range(body)), subnets=[], routes=[])
    network.update(protection={"delete": False}, expose_routes_to_vswitch=body.get("expose_routes_to_vswitch", False))
    network.members = {}
    for subnet in body.get("subnets", []):
        network["subnets"].append(_subnet(network, subnet))
    for route in body.get("routes", []):
        network["routes"].append(_route(network, route))
    return {"network": view(project, project.add(network))}


def delete(project, network):
    for member in list(network.members):
        attachments.release(member, network)
    project.remove(network)


def add_subnet(project, network, body):
    return project.change("add_subnet", network, subnets=[*network["subnets"], _subnet(network, body)])


def delete_subnet(project, network, body):
    kept = [subnet for subnet in network["subnets"] if subnet["ip_range"] != body["ip_range"]]
    if kept == network["subnets"]:
        raise ApiError("not_found", "subnet not found")
    if any(address in ip_network(body["ip_range"]) for address in attachments.taken(network)):
        raise ApiError("service_error", "cannot remove subnet because servers are attached to it")
    return project.change("delete_subnet", network, subnets=kept)


def add_route(project, network, body):
    return project.change("add_route", network, routes=[*network["routes"], _route(network, body)])


def delete_route(project, network, body):
    route = {"destination": body["destination"], "gateway": body["gateway"]}
    if route not in network["routes"]:
        raise ApiError("not_found", "route not found")
    return project.change("delete_route", network, routes=[each for each in network["routes"] if each != route])


def change_ip_range(project, network, body):
    old, new = ip_network(network["ip_range"]), _whole_range(body)
    if new[0] != old[0] or new.prefixlen > old.prefixlen:
        raise invalid("ip_range", "can only be extended at its end")
    return project.change("change_ip_range", network, ip_range=str(new))


def _private_range(text, field):
    block = parse_range(text, field)
    if block.version != 4 or not any(block.subnet_of(each) for each in PRIVATE):
        raise invalid(field, "must be a private IPv4 range")
    return block


def _whole_range(body):
    block = _private_range(body["ip_range"], "ip_range")
    if block.prefixlen > 24:
        raise invalid("ip_range", "must be a /24 or larger")
    return block


def _overlaps(network, block):
    used = [subnet["ip_range"] for subnet in network["subnets"]] + [route["destination"] for route in network["routes"]]
    return any(block.overlaps(each) for each in map(ip_network, used) if each != EVERYWHERE)


def _subnet(network, body):
    whole = ip_network(network["ip_range"])
    if len(network["subnets"]) >= MOST_SUBNETS:
        raise over_limit("subnets_per_network")
    if body["network_zone"] not in ZONES:
        raise invalid("network_zone", "unknown network zone")
    if any(subnet["network_zone"] != body["network_zone"] for subnet in network["subnets"]):
        raise invalid("network_zone", "all subnets of a network must be in one network zone")
    if (body["type"] == "vswitch") != bool(body.get("vswitch_id")):
        raise invalid("vswitch_id", "is for subnets of type vswitch, which need it")
    if "ip_range" in body:
        block = _private_range(body["ip_range"], "ip_range")
    else:
        block = next((each for each in whole.subnets(new_prefix=24) if not _overlaps(network, each)), whole)
    if not block.subnet_of(whole) or block.prefixlen > 30:
        raise invalid("ip_range", "must be a /30 or larger inside the network's range")
    if _overlaps(network, block):
        raise invalid("ip_range", "overlaps with a subnet or a route")
    return {
        "type": body["type"],
        "ip_range": str(block),
        "network_zone": body["network_zone"],
        "gateway": str((block if body["type"] == "vswitch" else whole)[1]),
        "vswitch_id": body.get("vswitch_id"),
    }


def _route(network, body):
    whole, gateway = ip_network(network["ip_range"]), parse_address(body["gateway"], "gateway")
    if len(network["routes"]) >= MOST_ROUTES:
        raise over_limit("routes_per_network")
    if body["destination"] == str(EVERYWHERE):
        clash = any(route["destination"] == body["destination"] for route in network["routes"])
    else:
        block = _private_range(body["destination"], "destination")
        clash = _overlaps(network, block) or ip_address(attachments.PUBLIC_GATEWAY) in block
    if clash:
        raise invalid("destination", "overlaps with a subnet or a route")
    if gateway not in whole or str(gateway) in (str(whole[1]), attachments.PUBLIC_GATEWAY):
        raise invalid("gateway", "must be a usable address of the network")
    return {"destination": body["destination"], "gateway": body["gateway"]}


ACTIONS = {
    "add_subnet": add_subnet,
    "delete_subnet": delete_subnet,
    "add_route": add_route,
    "delete_route": delete_route,
    "change_ip_range": change_ip_range,
    "change_protection": common.change_protection,
}
