import re

from tests.rig.hetzner import labels
from tests.rig.hetzner.catalogue import TRAFFIC, find
from tests.rig.hetzner.errors import invalid
from tests.rig.hetzner.project import Resource
from tests.rig.hetzner.resources import (
    attachments,
    firewalls,
    images,
    placement_groups,
    primary_ips,
    server_actions,
    server_states,
    volumes,
)

UPDATABLE, ACTIONS, view = ("name", "labels"), server_actions.ACTIONS, server_states.view
MOST_USER_DATA = 32 * 1024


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
    action, following = server_states.start_creating(project, server, networks, user_data, keys), []
    following += [volumes.start_attaching(project, volume, server, after=action) for volume in disks]
    following += [server_states.start_powering_on(project, server, after=action)] if starts else []
    password = None if keys else server_states.ROOT_PASSWORD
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
    action = server_states.start_changing_status(project, server, "delete_server", "deleting", "delete")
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
