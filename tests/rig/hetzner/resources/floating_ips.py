import uuid

from tests.rig.hetzner.errors import ApiError, invalid
from tests.rig.hetzner.resources import common

UPDATABLE = ("name", "description", "labels")


def view(project, address):
    return dict(address)


def create(project, body):
    # The name is optional, so a create that is sent twice without one makes two.
    body.setdefault("name", uuid.uuid4().hex)
    server = common.idle_server(project, body["server"]) if body.get("server") else None
    if "home_location" in body or not server:
        home = project.catalogue.location(body["home_location"], "home_location")
    else:
        home = server["location"]
    fields = {"type": common.ip_version(body), "description": body.get("description"), "home_location": home}
    address = project.draft("floating_ips", body, server=None, **fields)
    if server:
        _check_assignable(address, server)
    common.add_with_address(project, address)
    return {"floating_ip": dict(address), "action": server and _start_assigning(project, address, server)}


def delete(project, address):
    if address["server"]:
        raise ApiError("must_be_unassigned", "the floating IP must be unassigned before it is deleted")
    common.remove_with_address(project, address)


def of(project, server):
    return [address for address in project.all("floating_ips") if address["server"] == server["id"]]


def assign(project, address, body):
    server = common.idle_server(project, body["server"])
    if address["server"] == server["id"]:
        raise ApiError("floating_ip_assigned", "the floating IP is already assigned")
    _check_assignable(address, server)
    return {"action": _start_assigning(project, address, server)}


def unassign(project, address, body):
    return project.change("unassign_floating_ip", address, server=None)


def _check_assignable(address, server):
    if server["location"]["network_zone"] != address["home_location"]["network_zone"]:
        raise invalid("server", "is in another network zone")
    if address["type"] not in server.primary_ips:
        raise invalid("server", f"has no primary IP of type {address['type']}")


def _start_assigning(project, address, server):
    both = [address, server]
    return project.actions.start("assign_floating_ip", both, lambda: address.update(server=server["id"]), locks=both)


ACTIONS = {
    "assign": assign,
    "unassign": unassign,
    "change_dns_ptr": common.change_dns_ptr,
    "change_protection": common.change_protection,
}
