"""POST /servers/{id}/actions/..."""

from tests.rig.hetzner import addresses
from tests.rig.hetzner.errors import ApiError, invalid
from tests.rig.hetzner.resources import (
    attachments,
    common,
    images,
    placement_groups,
    server_states,
)


def poweron(project, server, body):
    if not server.primary_ips and not server["private_net"]:
        raise ApiError("service_error", "a server needs a public or a private network to start")
    return {"action": server_states.start_powering_on(project, server)}


def poweroff(project, server, body):
    return {"action": server_states.start_changing_status(project, server, "stop_server", "stopping", "stop")}


def shutdown(project, server, body):
    return {"action": server_states.start_changing_status(project, server, "shutdown_server", "stopping", "stop")}


def restart(command):
    def handle(project, server, body):
        if server["status"] != "running":
            raise ApiError("service_error", "the server is not running")
        action = project.actions.start(
            command,
            [server],
            lambda: server.update(rescue_enabled=False),
            begin=lambda: project.machines.restart(server_states.view(project, server)),
        )
        return {"action": action}

    return handle


def enable_backup(project, server, body):
    return project.change("enable_backup", server, backup_window="22-02")


def disable_backup(project, server, body):
    def disable():
        server["backup_window"] = None
        images.remove_backups(project, server)

    return {"action": project.actions.start("disable_backup", [server], disable)}


def enable_rescue(project, server, body):
    for number in body.get("ssh_keys", []):
        project.get("ssh_keys", number)
    return project.change("enable_rescue", server, rescue_enabled=True) | {"root_password": server_states.ROOT_PASSWORD}


def disable_rescue(project, server, body):
    return project.change("disable_rescue", server, rescue_enabled=False)


def change_protection(project, server, body):
    protection = {field: body.get(field, old) for field, old in server["protection"].items()}
    if protection["delete"] != protection["rebuild"]:
        raise invalid("rebuild", "delete and rebuild must have the same value")
    return project.change("change_protection", server, protection=protection)


def change_dns_ptr(project, server, body):
    for address in server.primary_ips.values():
        if addresses.owns(address["ip"], body["ip"]):
            return common.change_dns_ptr(project, address, body, owner=server)
    raise invalid("ip", "does not belong to this server")


def change_type(project, server, body):
    common.check_stopped(server)
    new = project.catalogue.server_type(body["server_type"])
    if new["architecture"] != server["server_type"]["architecture"] or new["disk"] < server["primary_disk_size"]:
        raise ApiError("invalid_server_type", "the server type does not fit the server")
    project.catalogue.check_orderable(new, server["location"])
    disk = new["disk"] if body["upgrade_disk"] else server["primary_disk_size"]
    action = project.actions.start(
        "change_server_type",
        [server],
        lambda: server.update(server_type=new, primary_disk_size=disk, status="running"),
        begin=lambda: project.machines.server("start", server_states.view(project, server)),
    )
    return {"action": action}


def add_to_placement_group(project, server, body):
    common.check_stopped(server)
    if server.group:
        raise ApiError("already_in_placement_group", "the server is already part of a placement group")
    placement_groups.join(server, placement_groups.with_room(project, body["placement_group"]))
    action = project.actions.start("add_to_placement_group", [server], undo=lambda: placement_groups.leave(server))
    return {"action": action}


def remove_from_placement_group(project, server, body):
    if not server.group:
        raise ApiError("service_error", "the server is in no placement group")
    action = project.actions.start("remove_from_placement_group", [server], lambda: placement_groups.leave(server))
    return {"action": action}


ACTIONS = {
    "poweron": poweron,
    "poweroff": poweroff,
    "shutdown": shutdown,
    "reboot": restart("reboot_server"),
    "reset": restart("reset_server"),
    "attach_to_network": attachments.attach,
    "detach_from_network": attachments.detach,
    "enable_backup": enable_backup,
    "disable_backup": disable_backup,
    "enable_rescue": enable_rescue,
    "disable_rescue": disable_rescue,
    "create_image": images.create_from,
    "change_protection": change_protection,
    "change_dns_ptr": change_dns_ptr,
    "change_type": change_type,
    "add_to_placement_group": add_to_placement_group,
    "remove_from_placement_group": remove_from_placement_group,
}
