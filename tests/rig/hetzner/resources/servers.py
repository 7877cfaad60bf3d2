import re

from tests.rig.hetzner import addresses, labels
from tests.rig.hetzner.catalogue import TRAFFIC, find
from tests.rig.hetzner.errors import ApiError, invalid
from tests.rig.hetzner.project import Resource
from tests.rig.hetzner.resources import (
    attachments,
    common,
    firewalls,
    floating_ips,
    images,
    load_balancers,
    placement_groups,
    primary_ips,
    targets,
    volumes,
)

UPDATABLE = ("name", "labels")
MOST_USER_DATA, ROOT_PASSWORD = 32 * 1024, "MARKER-root-password"


def view(project, server):
    public = {"ipv4": None, "ipv6": None}
    for version, address in server.primary_ips.items():
        pointers = address["dns_ptr"][0]["dns_ptr"] if version == "ipv4" else address["dns_ptr"]
        public[version] = {"id": address["id"], "ip": address["ip"], "blocked": False, "dns_ptr": pointers}
    public["floating_ips"] = [address["id"] for address in floating_ips.of(project, server)]
    public["firewalls"] = [{"id": each["id"], "status": "applied"} for each in firewalls.of(project, server)]
    return server | {
        "public_net": public,
        "image": dict(server["image"]) if project.holds(server["image"]) else None,
        "locked": project.actions.locked(server),
        "placement_group": server.group and placement_groups.view(project, server.group),
        "volumes": [volume["id"] for volume in volumes.of(project, server)],
        "load_balancers": [each["id"] for each in project.all("load_balancers") if targets.reaches(each, server)],
    }


def create(project, body):
    server = _draft(project, body)
    user_data = body.get("user_data", "")
    if len(user_data.encode()) > MOST_USER_DATA:
        raise invalid("user_data", "is longer than 32 KiB")
    keys = [find(project.all("ssh_keys"), each, "ssh_keys")["public_key"] for each in body.get("ssh_keys", [])]
    group = placement_groups.with_room(project, body["placement_group"]) if "placement_group" in body else None
    disks = [project.get("volumes", number) for number in body.get("volumes", [])]
    volumes.check_attachable(project, disks, server)
    networks = [project.get("networks", number) for number in body.get("networks", [])]
    attachments.check_compatible(networks)
    private = {network: attachments.choose(network, server, {}) for network in networks}
    public, starts = _public_addresses(project, server, body), body.get("start_after_create", True)
    if starts and not public and not private:
        raise invalid("public_net", "a server needs a public or a private network to start")
    walls = [project.get("firewalls", each["firewall"]) for each in body.get("firewalls", [])]
    if walls:
        firewalls.check_public(public)
    server.primary_ips = dict(public)
    firewalls.check_room(project, server, walls)
    project.catalogue.check_orderable(server["server_type"], server["location"])

    # Nothing is refused from here on, so a refusal leaves nothing behind.
    project.add(server)
    for version, address in public.items():
        primary_ips.bind(address or primary_ips.create_for(project, server, version), server)
    for network, chosen in private.items():
        network.members[server] = chosen
    for firewall in set(walls):
        firewall.subjects.append(server["id"])
    if group:
        placement_groups.join(server, group)
    action, following = _start_creating(project, server, networks, user_data, keys), []
    following += [volumes.start_attaching(project, volume, server, after=action) for volume in disks]
    following += [_start_powering_on(project, server, after=action)] if starts else []
    password = None if keys else ROOT_PASSWORD
    # The first reply is preliminary: the private addresses are not in it.
    shown = view(project, server) | {"private_net": []}
    return {"server": shown, "action": action, "next_actions": following, "root_password": password}


def check_update(project, server, changes):
    if "name" in changes and (len(changes["name"]) > 63 or not re.fullmatch(labels.HOSTNAME, changes["name"])):
        raise invalid("name", "must be a valid hostname")
    if server and "labels" in changes:
        relabelled = Resource(server | changes)
        relabelled.primary_ips = server.primary_ips
        firewalls.check_room(project, relabelled, [])


def delete(project, server):
    action = _start_changing_status(project, server, "delete_server", "deleting", "delete")
    return {"action": action}


def poweron(project, server, body):
    if not server.primary_ips and not server["private_net"]:
        raise ApiError("service_error", "a server needs a public or a private network to start")
    return {"action": _start_powering_on(project, server)}


def poweroff(project, server, body):
    return {"action": _start_changing_status(project, server, "stop_server", "stopping", "stop")}


def shutdown(project, server, body):
    return {"action": _start_changing_status(project, server, "shutdown_server", "stopping", "stop")}


def restart(command):
    def handle(project, server, body):
        if server["status"] != "running":
            raise ApiError("service_error", "the server is not running")
        action = project.actions.start(
            command,
            [server],
            lambda: server.update(rescue_enabled=False),
            begin=lambda: project.machines.restart(view(project, server)),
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
    return project.change("enable_rescue", server, rescue_enabled=True) | {"root_password": ROOT_PASSWORD}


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
        begin=lambda: project.machines.server("start", view(project, server)),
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


def _draft(project, body):
    server = project.draft("servers", body, status="initializing", private_net=[], iso=None, rescue_enabled=False)
    check_update(project, None, body)
    server_type = project.catalogue.server_type(body["server_type"])
    cores = sum(each["server_type"]["cores"] for each in project.all("servers"))
    project.check_quota("cores", server_type["cores"], used=cores)
    server.group, server.primary_ips = None, {}
    server.update(
        server_type=server_type,
        location=project.catalogue.location(body.get("location", server_type["locations"][0]["name"])),
        image=images.for_server(project, body["image"], server_type),
        primary_disk_size=server_type["disk"],
        protection={"delete": False, "rebuild": False},
        backup_window=None,
        included_traffic=TRAFFIC,
        ingoing_traffic=None,
        outgoing_traffic=None,
    )
    return server


def _public_addresses(project, server, body):
    """By version: the primary IP that was named, or None for one to be made."""
    wanted, public = body.get("public_net", {}), {}
    for version in ("ipv4", "ipv6"):
        number = wanted.get(version)
        if wanted.get(f"enable_{version}", True):
            public[version] = number and primary_ips.for_new_server(project, number, version, server["location"])
        elif number:
            raise invalid("public_net", f"{version} is given but not enabled")
    project.check_quota("primary_ips", list(public.values()).count(None))
    return public


def _start_creating(project, server, networks, user_data, keys):
    for network in networks:
        attachments.show(server, network)
    return project.actions.start(
        "create_server",
        [server, server["image"]],
        lambda: server.update(status="off"),
        begin=lambda: project.machines.server("create", view(project, server), user_data, keys),
        undo=lambda: _remove(project, server),
    )


def _start_powering_on(project, server, after=None):
    before = "off" if after else server["status"]

    def begin():
        if before == "running":
            return None
        server["status"] = "starting"
        return project.machines.server("start", view(project, server))

    return project.actions.start(
        "start_server",
        [server],
        lambda: server.update(status="running", rescue_enabled=server["rescue_enabled"] and before == "running"),
        begin=begin,
        undo=lambda: server.update(status=before),
        after=after,
    )


def _start_changing_status(project, server, command, meanwhile, hook):
    before, server["status"] = server["status"], meanwhile
    return project.actions.start(
        command,
        [server],
        lambda: _remove(project, server) if hook == "delete" else server.update(status="off"),
        begin=lambda: (
            None if (hook, before) == ("stop", "off") else project.machines.server(hook, view(project, server))
        ),
        undo=lambda: server.update(status=before),
    )


def _remove(project, server):
    for address in list(server.primary_ips.values()):
        primary_ips.unbind(address, server)
        if address["auto_delete"]:
            common.remove_with_address(project, address)
    for item in volumes.of(project, server) + floating_ips.of(project, server):
        item["server"] = None
    for firewall in project.all("firewalls"):
        firewalls.forget(firewall, server["id"])
    for balancer in project.all("load_balancers"):
        load_balancers.forget(balancer, server["id"])
    attachments.release_all(project, server)
    placement_groups.leave(server)
    images.remove_backups(project, server)
    project.remove(server)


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
