from tests.rig.hetzner.catalogue import find
from tests.rig.hetzner.errors import ApiError, invalid
from tests.rig.hetzner.resources import common

UPDATABLE = ("description", "type", "labels")
SYSTEMS = ("debian-12", "debian-13", "ubuntu-22.04", "ubuntu-24.04")


def view(project, image):
    return dict(image)


def add_system_images(project):
    for name in SYSTEMS:
        flavor, version = name.split("-")
        for architecture in ("x86", "arm"):
            image = _draft(project, {}, name=name, type="system", status="available", architecture=architecture)
            image.update(description=f"{flavor.title()} {version}", os_flavor=flavor, os_version=version, disk_size=5)
            project.add(image)


def for_server(project, id_or_name, server_type):
    """A name stands for one image of each architecture."""
    images = sorted(project.all("images"), key=lambda image: image["architecture"] != server_type["architecture"])
    image = find(images, id_or_name, "image")
    if image["architecture"] != server_type["architecture"]:
        raise invalid("image", "image has the wrong architecture for the server type")
    if image["status"] != "available":
        raise invalid("image", "image is not available")
    if image["disk_size"] > server_type["disk"]:
        raise invalid("image", "image disk is bigger than server type disk")
    return image


def create_from(project, server, body):
    kind = body.get("type", "snapshot")
    if kind == "backup" and not server["backup_window"]:
        raise invalid("type", "backups are not enabled for this server")
    project.check_quota("images", used=sum(image["type"] == "snapshot" for image in project.all("images")))
    image = _draft(project, body, name=None, type=kind, status="creating", os_version=None)
    image.update(
        description=body.get("description", f"{kind} of {server['name']}"),
        architecture=server["server_type"]["architecture"],
        os_flavor=server["image"]["os_flavor"],
        disk_size=server["primary_disk_size"],
        created_from={"id": server["id"], "name": server["name"]},
        bound_to=server["id"] if kind == "backup" else None,
    )
    action = project.actions.start(
        "create_image",
        [server, project.add(image)],
        lambda: image.update(status="available", image_size=1.5),
        undo=lambda: project.remove(image),
        locks=[server, image],
    )
    return {"image": dict(image), "action": action}


def remove_backups(project, server):
    for image in project.all("images"):
        if image["bound_to"] == server["id"]:
            project.remove(image)


def check_update(project, image, changes):
    _check_own(image)
    if "type" in changes:
        changes["bound_to"] = None


def delete(project, image):
    _check_own(image)
    project.remove(image)


def change_protection(project, image, body):
    _check_own(image)
    return common.change_protection(project, image, body)


def _check_own(image):
    if image["type"] == "system":
        raise ApiError("forbidden", "system images cannot be changed")


def _draft(project, body, **fields):
    unset = dict.fromkeys(("image_size", "created_from", "bound_to", "deprecated", "deleted"))
    return project.draft("images", body, protection={"delete": False}, rapid_deploy=False, **unset, **fields)


ACTIONS = {"change_protection": change_protection}
