"""How a server shows, and the actions that take it from one status to the next."""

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

ROOT_PASSWORD = "MARKER-root-password"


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


def start_creating(project, server, networks, user_data, keys):
    for network in networks:
        attachments.show(server, network)
    return project.actions.start(
        "create_server",
        [server, server["image"]],
        lambda: server.update(status="off"),
        begin=lambda: project.machines.server("create", view(project, server), user_data, keys),
        undo=lambda: _remove(project, server),
    )


def start_powering_on(project, server, after=None):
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


def start_changing_status(project, server, command, meanwhile, hook):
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
