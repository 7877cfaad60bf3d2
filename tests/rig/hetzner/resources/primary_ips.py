from tests.rig.hetzner.errors import ApiError, invalid
from tests.rig.hetzner.resources import common, targets

UPDATABLE = ("name", "labels", "auto_delete")


def view(project, address):
    return dict(address)


def create(project, body):
    if bool(body.get("assignee_id")) == ("location" in body):
        raise invalid("location", "give either an assignee or a location")
    server = common.idle_server(project, body["assignee_id"]) if body.get("assignee_id") else None
    location = server["location"] if server else project.catalogue.location(body["location"])
    address = project.draft("primary_ips", body, **_fields(common.ip_version(body), location))
    address["auto_delete"] = body.get("auto_delete", False)
    if server:
        _check_assignable(address, server)
    common.add_with_address(project, address)
    return {"primary_ip": dict(address), "action": server and _start_assigning(project, address, server)}


def create_for(project, server, version):
    """It gets none of the server's labels."""
    address = project.draft("primary_ips", {}, name=None, auto_delete=True, **_fields(version, server["location"]))
    address["name"] = f"primary_ip-{address['id']}"
    return common.add_with_address(project, address)


def for_new_server(project, number, version, location):
    address = project.get("primary_ips", number)
    project.check_idle(address)
    if address["type"] != version:
        raise ApiError("primary_ip_version_mismatch", "the primary IP has the wrong version")
    if address["assignee_id"]:
        raise ApiError("primary_ip_assigned", "the primary IP is already assigned to a server")
    if address["location"] != location:
        raise ApiError("primary_ip_datacenter_mismatch", "the primary IP is in a different location")
    return address


def bind(address, server):
    address["assignee_id"], server.primary_ips[address["type"]] = server["id"], address


def unbind(address, server):
    address["assignee_id"] = None
    del server.primary_ips[address["type"]]


def check_update(project, address, changes):
    if changes.get("auto_delete") and address["protection"]["delete"]:
        raise ApiError("protected", "a protected primary IP cannot be deleted automatically")


def delete(project, address):
    if address["assignee_id"]:
        raise ApiError("must_be_unassigned", "the primary IP must be unassigned before it is deleted")
    common.remove_with_address(project, address)


def assign(project, address, body):
    server = common.idle_server(project, body["assignee_id"])
    _check_assignable(address, server)
    return {"action": _start_assigning(project, address, server)}


def unassign(project, address, body):
    if not address["assignee_id"]:
        raise ApiError("service_error", "the primary IP is not assigned")
    server = common.idle_server(project, address["assignee_id"])
    common.check_stopped(server)
    if any(address["ip"] in targets.addresses(project, balancer) for balancer in project.all("load_balancers")):
        raise ApiError("server_is_load_balancer_target", "the server's IPv4 address is a load balancer target")
    both = [address, server]
    return {"action": project.actions.start("unassign_primary_ip", both, lambda: unbind(*both), locks=both)}


def change_protection(project, address, body):
    if body["delete"] and address["auto_delete"]:
        raise invalid("delete", "cannot be enabled while auto_delete is")
    return common.change_protection(project, address, body)


def _fields(version, location):
    return {"type": version, "location": location, "assignee_type": "server", "assignee_id": None}


def _check_assignable(address, server):
    common.check_stopped(server)
    if address["assignee_id"]:
        raise ApiError("primary_ip_already_assigned", "the primary IP is already assigned")
    if address["type"] in server.primary_ips:
        raise ApiError(f"server_has_{address['type']}", f"the server already has an {address['type']} address")
    if address["location"] != server["location"]:
        raise ApiError("primary_ip_datacenter_mismatch", "the primary IP is in a different location")


def _start_assigning(project, address, server):
    both = [address, server]
    return project.actions.start("assign_primary_ip", both, lambda: bind(*both), locks=both)


ACTIONS = {
    "assign": assign,
    "unassign": unassign,
    "change_dns_ptr": common.change_dns_ptr,
    "change_protection": change_protection,
}
