from tests.rig.hetzner.errors import ApiError, invalid

UPDATABLE, ACTIONS = ("name", "labels"), {}
MOST_SERVERS = 10


def view(project, group):
    return group | {"servers": list(group["servers"])}


def create(project, body):
    if body["type"] != "spread":
        raise invalid("type", "must be spread")
    group = project.add(project.draft("placement_groups", body, type="spread", servers=[]))
    return {"placement_group": view(project, group)}


def delete(project, group):
    if group["servers"]:
        raise ApiError("resource_in_use", f"placement group with ID {group['id']} is still in use")
    project.remove(group)


def with_room(project, number):
    group = project.get("placement_groups", number)
    if len(group["servers"]) >= MOST_SERVERS:
        raise ApiError("service_error", f"placement group {number} contains already {MOST_SERVERS} servers")
    return group


def join(server, group):
    server.group = group
    group["servers"].append(server["id"])


def leave(server):
    if server.group:
        server.group["servers"].remove(server["id"])
    server.group = None
