"""A load balancer's targets, and the servers that they stand for at this moment."""

from typing import NamedTuple

from tests.rig.hetzner import labels
from tests.rig.hetzner.errors import ApiError, over_limit


class Target(NamedTuple):
    subject: int | str  # A server's id or a label selector.
    private: bool

    def covers(self, server):
        if isinstance(self.subject, int):
            return self.subject == server["id"]
        return labels.selector(self.subject)(server["labels"])


def subject_of(body):
    if body["type"] == "ip":
        raise ApiError("ip_not_owned", "the project's owner has no dedicated server with this IP")
    if body["type"] == "server":
        return body["server"]["id"]
    labels.selector(body["label_selector"]["selector"])
    return body["label_selector"]["selector"]


def checked(project, balancer, body):
    target = Target(subject_of(body), body.get("use_private_ip", False))
    if any(each.subject == target.subject for each in balancer.targets):
        raise ApiError("target_already_defined", "the target is already defined")
    if target.private and not balancer["private_net"]:
        raise ApiError("load_balancer_not_attached_to_network", "the load balancer is not attached to a network")
    if not target.private and not balancer["public_net"]["enabled"]:
        raise ApiError("load_balancer_public_interface_disabled", "the public interface is disabled")
    if isinstance(target.subject, int) and not _address(balancer, target, project.get("servers", target.subject)):
        side = "private" if target.private else "public"
        raise ApiError(f"resolve_cloud_{side}_targets_error", f"the server has no {side} address that can be reached")
    if count(project, balancer, [*balancer.targets, target]) > balancer["load_balancer_type"]["max_targets"]:
        raise over_limit("targets_per_load_balancer")
    return target


def count(project, balancer, targets):
    return len({server for target in targets for server, _ in _reachable(project, balancer, target)})


def addresses(project, balancer):
    return list(dict.fromkeys(address for found in _resolved(project, balancer) for _, address in found))


def reaches(balancer, server):
    return any(target.covers(server) and _address(balancer, target, server) for target in balancer.targets)


def view(project, balancer):
    def of_server(target, server, address):
        status = "healthy" if server["status"] == "running" else "unhealthy"
        return {
            "type": "server",
            "server": {"id": server["id"], "ip": address},
            "use_private_ip": target.private,
            "health_status": [{"listen_port": each["listen_port"], "status": status} for each in balancer["services"]],
        }

    shown = []
    for target, found in zip(balancer.targets, _resolved(project, balancer), strict=True):
        servers = [of_server(target, *each) for each in found]
        if isinstance(target.subject, int):
            shown += servers
        else:
            selector = {"type": "label_selector", "label_selector": {"selector": target.subject}}
            shown.append(selector | {"use_private_ip": target.private, "targets": servers})
    return shown


def _resolved(project, balancer):
    """A selector can come to match more servers than the type allows. Those get no traffic, and nobody is told."""
    served, most = set(), balancer["load_balancer_type"]["max_targets"]
    for target in balancer.targets:
        found = _reachable(project, balancer, target)
        for server, _ in found:
            if len(served) < most:
                served.add(server)
        yield [each for each in found if each[0] in served]


def _reachable(project, balancer, target):
    covered = filter(target.covers, project.all("servers"))
    return [(server, address) for server in covered if (address := _address(balancer, target, server))]


def _address(balancer, target, server):
    if server["location"]["network_zone"] != balancer["location"]["network_zone"]:
        return None
    if target.private:
        networks = [each["network"] for each in balancer["private_net"]]
        return next((each["ip"] for each in server["private_net"] if each["network"] in networks), None)
    return server.primary_ips.get("ipv4", {}).get("ip")
