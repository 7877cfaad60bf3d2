"""What several kinds do alike."""

from tests.rig.hetzner import addresses
from tests.rig.hetzner.errors import ApiError, invalid


def change_protection(project, item, body):
    protection = {"delete": body.get("delete", item["protection"]["delete"])}
    return project.change("change_protection", item, protection=protection)


def change_dns_ptr(project, holder, body, owner=None):
    """For a primary or floating IP."""
    if not addresses.owns(holder["ip"], body["ip"]):
        raise invalid("ip", "does not belong to this resource")
    pointers = [each for each in holder["dns_ptr"] if each["ip"] != body["ip"]] + addresses.requested_pointers(body)
    action = project.actions.start("change_dns_ptr", [owner or holder], lambda: holder.update(dns_ptr=pointers))
    return {"action": action}


def add_with_address(project, holder):
    address = project.addresses.take(holder["type"])
    holder.update(ip=address, dns_ptr=addresses.default_pointers(address), blocked=False, protection={"delete": False})
    return project.add(holder)


def remove_with_address(project, holder):
    project.addresses.release(holder["ip"])
    project.remove(holder)


def ip_version(body):
    if body["type"] not in ("ipv4", "ipv6"):
        raise invalid("type", "must be ipv4 or ipv6")
    return body["type"]


def idle_server(project, number):
    server = project.get("servers", number)
    project.check_idle(server)
    return server


def check_stopped(server):
    if server["status"] != "off":
        raise ApiError("server_not_stopped", "the server must be stopped first")
