import re

from tests.rig.hetzner.errors import ApiError, invalid
from tests.rig.hetzner.resources import common

UPDATABLE = ("name", "labels")
SMALLEST, LARGEST, MOST_ON_A_SERVER = 10, 10_240, 16


def view(project, volume):
    return dict(volume)


def check_update(project, volume, changes):
    if "name" in changes and not re.fullmatch(r"[a-zA-Z0-9]([\w.-]{0,62}[a-zA-Z0-9])?", changes["name"], re.ASCII):
        raise invalid("name", "is not a valid volume name")


def create(project, body):
    check_update(project, None, body)
    if ("server" in body) == ("location" in body):
        raise invalid("location", "give either a server or a location")
    if body.get("format") not in (None, "ext4", "xfs"):
        raise invalid("format", "must be ext4 or xfs")
    if body.get("automount") and not ("server" in body and body.get("format")):
        raise invalid("automount", "needs a server and a format")
    volume = project.draft("volumes", body, size=_size(body, SMALLEST), format=body.get("format"), server=None)
    server = common.idle_server(project, body["server"]) if "server" in body else None
    volume.update(
        location=server["location"] if server else project.catalogue.location(body["location"]),
        linux_device=f"/dev/disk/by-id/scsi-0HC_Volume_{volume['id']}",
        protection={"delete": False},
        status="creating",
    )
    if server:
        check_attachable(project, [volume], server)
    project.add(volume)
    action = project.actions.start(
        "create_volume", [volume], lambda: volume.update(status="available"), undo=lambda: project.remove(volume)
    )
    following = [start_attaching(project, volume, server, after=action)] if server else []
    return {"volume": dict(volume), "action": action, "next_actions": following}


def delete(project, volume):
    if volume["server"]:
        raise ApiError("service_error", f"volume with ID {volume['id']} is still attached to a server")
    project.remove(volume)


def of(project, server):
    return [volume for volume in project.all("volumes") if volume["server"] == server["id"]]


def check_attachable(project, volumes, server):
    for volume in volumes:
        project.check_idle(volume)
        if volume["server"]:
            raise ApiError("volume_already_attached", "volume is already attached to a server")
        if volume["location"] != server["location"]:
            raise invalid("server", "volume and server must be in the same location")
    if len(of(project, server)) + len(volumes) > MOST_ON_A_SERVER:
        raise ApiError("service_error", f"a server takes at most {MOST_ON_A_SERVER} volumes")


def start_attaching(project, volume, server, after=None):
    both = [volume, server]
    return project.actions.start(
        "attach_volume", both, lambda: volume.update(server=server["id"]), locks=both, after=after
    )


def attach(project, volume, body):
    server = common.idle_server(project, body["server"])
    check_attachable(project, [volume], server)
    return {"action": start_attaching(project, volume, server)}


def detach(project, volume, body):
    if not volume["server"]:
        raise ApiError("service_error", "volume not attached to a server")
    both = [volume, common.idle_server(project, volume["server"])]
    return {"action": project.actions.start("detach_volume", both, lambda: volume.update(server=None), locks=both)}


def resize(project, volume, body):
    return project.change("resize_volume", volume, size=_size(body, volume["size"] + 1))


def _size(body, smallest):
    if not smallest <= body["size"] <= LARGEST:
        raise invalid("size", f"must be between {smallest} and {LARGEST}")
    return body["size"]


ACTIONS = {"attach": attach, "detach": detach, "resize": resize, "change_protection": common.change_protection}
