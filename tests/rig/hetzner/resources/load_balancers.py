from tests.rig.hetzner import addresses
from tests.rig.hetzner.catalogue import TRAFFIC, find
from tests.rig.hetzner.errors import ApiError, invalid
from tests.rig.hetzner.resources import attachments, common, services, targets

UPDATABLE = ("name", "labels")


def view(project, balancer):
    return balancer | {"targets": targets.view(project, balancer)}


def create(project, body):
    balancer = project.draft("load_balancers", body, location=_location(project, body), private_net=[], services=[])
    balancer.targets, balancer.told = [], None
    balancer.update(
        load_balancer_type=_type(project, body),
        algorithm={"type": body.get("algorithm", {}).get("type", "round_robin")},
        public_net={"enabled": body.get("public_interface", True)},
        protection={"delete": False},
        included_traffic=TRAFFIC,
        ingoing_traffic=None,
        outgoing_traffic=None,
    )
    network = project.get("networks", body["network"]) if "network" in body else None
    if network:
        chosen = attachments.choose(network, balancer, {})
        balancer["private_net"] = [{"network": network["id"], "ip": str(chosen[0])}]
    elif not balancer["public_net"]["enabled"]:
        raise ApiError("load_balancer_not_attached_to_network", "without a public interface it needs a network")
    for service in body.get("services", []):
        balancer["services"] = services.added(balancer, service)
    for target in body.get("targets", []):
        balancer.targets.append(targets.checked(project, balancer, target))

    if network:
        network.members[balancer] = chosen
    ipv4, ipv6 = project.addresses.take("ipv4"), project.addresses.take("ipv6").replace("/64", "1")
    balancer["public_net"] |= {"ipv4": addresses.default_pointers(ipv4)[0], "ipv6": {"ip": ipv6, "dns_ptr": None}}
    project.add(balancer)
    action = project.actions.start("create_load_balancer", [balancer], undo=lambda: _remove(project, balancer))
    # Like a server's, its private address is not in the first reply.
    return {"load_balancer": view(project, balancer) | {"private_net": []}, "action": action}


def delete(project, balancer):
    if project.balancer_deletion_is_action:
        return {"action": project.actions.start("delete_load_balancer", [balancer], lambda: _remove(project, balancer))}
    return _remove(project, balancer)


def _remove(project, balancer):
    if balancer.told:
        project.machines.balancer("delete", view(project, balancer))
    attachments.release_all(project, balancer)
    project.addresses.release(balancer["public_net"]["ipv4"]["ip"])
    project.remove(balancer)


def tell_machines(project):
    if not hasattr(project.machines.hooks, "balance"):
        return
    for balancer in project.all("load_balancers"):
        served = targets.addresses(project, balancer)
        state = served, balancer["services"], balancer["private_net"], balancer["public_net"]["enabled"]
        if state != balancer.told:
            balancer.told = state
            project.machines.balancer("balance", view(project, balancer), served)


def add_service(project, balancer, body):
    return project.change("add_service", balancer, services=services.added(balancer, body))


def update_service(project, balancer, body):
    return project.change("update_service", balancer, services=services.updated(balancer, body))


def delete_service(project, balancer, body):
    return project.change("delete_service", balancer, services=services.without(balancer, body))


def add_target(project, balancer, body):
    target = targets.checked(project, balancer, body)
    return {"action": project.actions.start("add_target", [balancer], lambda: balancer.targets.append(target))}


def remove_target(project, balancer, body):
    subject = targets.subject_of(body)
    if all(target.subject != subject for target in balancer.targets):
        raise ApiError("not_found", "target not found")
    return {"action": project.actions.start("remove_target", [balancer], lambda: forget(balancer, subject))}


def forget(balancer, subject):
    balancer.targets = [target for target in balancer.targets if target.subject != subject]


def detach_from_network(project, balancer, body):
    if not balancer["public_net"]["enabled"] or any(target.private for target in balancer.targets):
        raise ApiError("service_error", "the load balancer still depends on the network")
    return attachments.detach(project, balancer, body)


def enable_public_interface(project, balancer, body):
    return project.change("enable_public_interface", balancer, public_net=balancer["public_net"] | {"enabled": True})


def disable_public_interface(project, balancer, body):
    if not balancer["private_net"]:
        raise ApiError("load_balancer_not_attached_to_network", "the load balancer is not attached to a network")
    if not all(target.private for target in balancer.targets):
        raise ApiError("targets_without_use_private_ip", "some targets use their public IP")
    return project.change("disable_public_interface", balancer, public_net=balancer["public_net"] | {"enabled": False})


def change_algorithm(project, balancer, body):
    return project.change("change_algorithm", balancer, algorithm={"type": body["type"]})


def change_type(project, balancer, body):
    new, served = _type(project, body), targets.count(project, balancer, balancer.targets)
    if len(balancer["services"]) > new["max_services"] or served > new["max_targets"]:
        raise ApiError("invalid_load_balancer_type", "the type does not fit the load balancer")
    return project.change("change_load_balancer_type", balancer, load_balancer_type=new)


def change_dns_ptr(project, balancer, body):
    version = "ipv6" if ":" in body["ip"] else "ipv4"
    if balancer["public_net"][version]["ip"] != body["ip"]:
        raise invalid("ip", "does not belong to this resource")
    pointer = next(iter(addresses.requested_pointers(body)), {"ip": body["ip"], "dns_ptr": None})
    return project.change("change_dns_ptr", balancer, public_net=balancer["public_net"] | {version: pointer})


def _type(project, body):
    return find(project.catalogue.load_balancer_types, body["load_balancer_type"], "load_balancer_type")


def _location(project, body):
    if ("location" in body) == ("network_zone" in body):
        raise invalid("location", "give either a location or a network zone")
    if "location" in body:
        return project.catalogue.location(body["location"])
    for location in project.catalogue.locations:
        if location["network_zone"] == body["network_zone"]:
            return location
    raise invalid("network_zone", "unknown network zone")


ACTIONS = {
    "add_service": add_service,
    "update_service": update_service,
    "delete_service": delete_service,
    "add_target": add_target,
    "remove_target": remove_target,
    "attach_to_network": attachments.attach,
    "detach_from_network": detach_from_network,
    "enable_public_interface": enable_public_interface,
    "disable_public_interface": disable_public_interface,
    "change_algorithm": change_algorithm,
    "change_type": change_type,
    "change_dns_ptr": change_dns_ptr,
    "change_protection": common.change_protection,
}
