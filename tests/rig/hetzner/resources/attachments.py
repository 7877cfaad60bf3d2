"""Servers and load balancers in private networks.

Addresses are reserved in `network.members` when a request is accepted, and shown when its action ends.
"""

from ipaddress import ip_address, ip_network

from tests.rig.hetzner.addresses import parse_address, parse_range
from tests.rig.hetzner.errors import ApiError, invalid, over_limit

MOST_MEMBERS, MOST_NETWORKS_ON_A_SERVER, PUBLIC_GATEWAY = 100, 3, "172.31.1.1"


def entry(member, network):
    return next((each for each in member["private_net"] if each["network"] == network["id"]), None)


def taken(network):
    return {address for addresses in network.members.values() for address in addresses}


def check_compatible(networks):
    if len(networks) > MOST_NETWORKS_ON_A_SERVER:
        raise over_limit("networks_per_server")
    ranges = [ip_network(network["ip_range"]) for network in networks]
    if any(one.overlaps(other) for index, one in enumerate(ranges) for other in ranges[:index]):
        raise ApiError("networks_overlap", "the network's range overlaps with one of the server's networks")


def choose(network, member, body):
    """The member's address, then its aliases."""
    if len(network.members) >= MOST_MEMBERS:
        raise over_limit("attached_resources_per_network")
    subnets = [
        ip_network(subnet["ip_range"])
        for subnet in network["subnets"]
        if subnet["type"] != "vswitch" and subnet["network_zone"] == member["location"]["network_zone"]
    ]
    used = taken(network) | {ip_network(network["ip_range"])[1], ip_address(PUBLIC_GATEWAY)}
    named = [parse_address(each, "ip") for each in filter(None, [body.get("ip"), *body.get("alias_ips", [])])]
    chosen = subnets
    if "ip_range" in body:
        block = parse_range(body["ip_range"], "ip_range")
        if body.get("ip") and named[0] not in block:
            raise invalid("ip", "is not part of ip_range")
        chosen = [subnet for subnet in subnets if subnet == block]
    free = next((host for subnet in chosen for host in subnet.hosts() if host not in used and host not in named), None)
    if not chosen or not (free or body.get("ip")):
        raise ApiError("no_subnet_available", "no subnet or IP is available in the network")
    for address in named:
        if address in used or not any(address in each and each[0] < address < each[-1] for each in subnets):
            raise ApiError("ip_not_available", f"IP {address} is not available")
    return named if body.get("ip") else [free, *named]


def show(member, network):
    if member not in network.members:
        return
    address, *aliases = network.members[member]
    shown = {"network": network["id"], "ip": str(address)}
    if member.kind == "servers":
        shown |= {"alias_ips": list(map(str, aliases)), "mac_address": f"86:00:{address.packed.hex(':')}"}
    member["private_net"] = [*member["private_net"], shown]


def release(member, network):
    network.members.pop(member, None)
    member["private_net"] = [each for each in member["private_net"] if each["network"] != network["id"]]


def release_all(project, member):
    for network in project.all("networks"):
        release(member, network)


def attach(project, member, body):
    network = project.get("networks", body["network"])
    if member.kind == "load_balancers" and member["private_net"]:
        raise ApiError("load_balancer_already_attached", "the load balancer is already attached to a network")
    if member in network.members:
        raise ApiError("server_already_attached", "the server is already attached to the network")
    check_compatible([network, *(each for each in project.all("networks") if member in each.members)])
    network.members[member] = choose(network, member, body)
    both = [member, network]
    action = project.actions.start("attach_to_network", both, lambda: show(*both), undo=lambda: release(*both))
    return {"action": action}


def detach(project, member, body):
    both = [member, project.get("networks", body["network"])]
    if not entry(*both):
        raise ApiError(f"{member.kind[:-1]}_not_attached_to_network", "not attached to the network")
    return {"action": project.actions.start("detach_from_network", both, lambda: release(*both))}
