import re

from tests.rig.hetzner import labels
from tests.rig.hetzner.addresses import parse_range
from tests.rig.hetzner.errors import ApiError, invalid, over_limit

UPDATABLE = ("name", "labels")
MOST_RULES, MOST_EFFECTIVE_RULES, MOST_BLOCKS, MOST_ON_A_SERVER = 50, 500, 100, 5


def view(project, firewall):
    return firewall | {"applied_to": [_view_subject(project, subject) for subject in firewall.subjects]}


def create(project, body):
    firewall = project.draft("firewalls", body, rules=_rules(body.get("rules", [])))
    # A subject is a server's id or a label selector.
    firewall.subjects = []
    subjects = _new_subjects(project, firewall, body.get("apply_to", []), "server_already_added")
    project.add(firewall)
    actions = [project.actions.start("set_firewall_rules", [firewall], locks=[])] if firewall["rules"] else []
    actions += _start_applying(project, firewall, subjects)
    return {"firewall": view(project, firewall), "actions": actions}


def delete(project, firewall):
    if firewall.subjects:
        raise ApiError("resource_in_use", f"firewall with ID {firewall['id']} is still in use")
    project.remove(firewall)


def of(project, server):
    return [each for each in project.all("firewalls") if any(_covers(subject, server) for subject in each.subjects)]


def check_room(project, server, more):
    if len({*of(project, server), *more}) > MOST_ON_A_SERVER:
        raise over_limit("firewalls_per_server")


def check_public(has_public_interface):
    if not has_public_interface:
        raise ApiError("private_net_only_server", "firewalls need a server with a public interface")


def set_rules(project, firewall, body):
    return {"actions": [project.change("set_firewall_rules", firewall, rules=_rules(body["rules"]))["action"]]}


def apply_to_resources(project, firewall, body):
    subjects = _new_subjects(project, firewall, body["apply_to"], "firewall_already_applied")
    return {"actions": _start_applying(project, firewall, subjects)}


def remove_from_resources(project, firewall, body):
    subjects = [_subject(project, each) for each in body["remove_from"]]
    for subject in subjects:
        if subject in firewall.subjects:
            continue
        if isinstance(subject, int) and firewall in of(project, project.get("servers", subject)):
            raise ApiError("firewall_managed_by_label_selector", "the firewall is applied through a label selector")
        raise ApiError("firewall_resource_not_found", "the firewall is not applied to the resource")
    return {
        "actions": [
            project.actions.start("remove_firewall", [firewall], lambda subject=subject: forget(firewall, subject))
            for subject in subjects
        ]
    }


def forget(firewall, subject):
    firewall.subjects = [each for each in firewall.subjects if each != subject]


def _covers(subject, server):
    if isinstance(subject, int):
        return subject == server["id"]
    return bool(server.primary_ips) and labels.selector(subject)(server["labels"])


def _covered(project, subject):
    return [server for server in project.all("servers") if _covers(subject, server)]


def _view_subject(project, subject):
    if isinstance(subject, int):
        return {"type": "server", "server": {"id": subject}}
    servers = [_view_subject(project, server["id"]) for server in _covered(project, subject)]
    return {"type": "label_selector", "label_selector": {"selector": subject}, "applied_to_resources": servers}


def _subject(project, body):
    if body["type"] == "label_selector":
        labels.selector(body["label_selector"]["selector"])
        return body["label_selector"]["selector"]
    if not _covered(project, body["server"]["id"]):
        raise ApiError("firewall_resource_not_found", "the server was not found")
    return body["server"]["id"]


def _new_subjects(project, firewall, bodies, code_for_twice):
    subjects = [_subject(project, body) for body in bodies]
    for subject in subjects:
        if subject in firewall.subjects or subjects.count(subject) > 1:
            raise ApiError(code_for_twice, "the firewall is already applied to the resource")
        for server in _covered(project, subject):
            check_public(server.primary_ips)
            check_room(project, server, [firewall])
    return subjects


def _start_applying(project, firewall, subjects):
    def start(subject):
        def apply():
            if isinstance(subject, str) or _covered(project, subject):
                firewall.subjects.append(subject)

        return project.actions.start("apply_firewall", [firewall, *_covered(project, subject)], apply)

    return [start(subject) for subject in subjects]


def _rules(bodies):
    rules = [_rule(body) for body in bodies]
    if len(rules) > MOST_RULES:
        raise invalid("rules", f"at most {MOST_RULES} rules")
    if sum(len(rule["source_ips"] + rule["destination_ips"]) for rule in rules) > MOST_EFFECTIVE_RULES:
        raise over_limit("effective_rules_per_firewall")
    return rules


def _rule(body):
    used, unused = ("source_ips", "destination_ips")[:: 1 if body["direction"] == "in" else -1]
    if not 1 <= len(body.get(used, [])) <= MOST_BLOCKS or body.get(unused):
        raise invalid("rules", f"direction {body['direction']} takes 1 to {MOST_BLOCKS} {used} and no {unused}")
    port = body.get("port")
    if (body["protocol"] in ("tcp", "udp")) != (port is not None):
        raise invalid("rules", "tcp and udp need a port, and other protocols take none")
    if port not in (None, "any"):
        found = re.fullmatch(r"(\d+)(?:-(\d+))?", str(port))
        if not found or not 1 <= int(found[1]) <= int(found[2] or found[1]) <= 65535:
            raise invalid("rules", f"{port} is not a port or a range of ports")
    return {
        "direction": body["direction"],
        "protocol": body["protocol"],
        "port": port,
        "description": body.get("description"),
        used: [str(parse_range(block, "rules")) for block in body[used]],
        unused: [],
    }


ACTIONS = {
    "set_rules": set_rules,
    "apply_to_resources": apply_to_resources,
    "remove_from_resources": remove_from_resources,
}
