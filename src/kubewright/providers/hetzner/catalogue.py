"""What Hetzner sells, where, and what to suggest when it does not."""

from collections.abc import Sequence
from datetime import UTC, datetime

from kubewright.errors import InputError, KubewrightError
from kubewright.providers.hetzner import prices
from kubewright.providers.hetzner.api import Json
from kubewright.providers.hetzner.project import Project
from kubewright.spec.problems import quoted, suggest

DEFAULT_IMAGE, MICROOS = "debian-13", "microos"
MICROOS_LABEL = "microos-snapshot"  # As on kube-hetzner's snapshots, which work too.
ARCHITECTURES = {"x86": "amd64", "arm": "arm64"}


def _offer(server_type: Json, location: str) -> Json | None:
    return next((item for item in server_type["locations"] if item["name"] == location), None)


def last_day(server_type: Json, location: str) -> datetime | None:
    notice = (_offer(server_type, location) or {}).get("deprecation")
    return datetime.fromisoformat(notice["unavailable_after"]) if notice else None


def is_orderable(server_type: Json, location: str) -> bool:
    end = last_day(server_type, location)
    return bool((_offer(server_type, location) or {}).get("available")) and not (end and end < datetime.now(UTC))


def alternatives(project: Project, name: str, location: str, like: Json | None = None) -> str:
    """The cheapest that are as large there, and other places in the zone that have this one."""
    types = project.catalogue("server_types")
    places = project.catalogue("locations")
    like = like or types.get(name)

    def fits(other: Json) -> bool:
        is_as_large = not like or all(other[key] >= like[key] for key in ("cores", "memory"))
        return other["name"] != name and is_as_large and is_orderable(other, location) and not last_day(other, location)

    others = sorted(filter(fits, types.values()), key=lambda other: prices.monthly(other, location))[:4]
    near = (x for x, place in places.items() if place["network_zone"] == places[location]["network_zone"])
    elsewhere = [x for x in near if x != location and name in types and is_orderable(types[name], x)]
    listed = ", ".join(f"{other['name']} ({other['architecture']})" for other in others)
    sentences = [f"{location} has {listed}."] * bool(others) + [
        f"{name} is in stock in {', '.join(elsewhere)}."
    ] * bool(elsewhere)
    return " ".join(sentences) or "Try again later."


def stocked(project: Project, pool: str, name: str, locations: Sequence[str], like: Json | None) -> list[str]:
    """Those of the locations that have it. `like` is that type as a living server describes it."""
    types = project.catalogue("server_types")
    where = ", ".join(locations)
    if name not in types and not like:
        raise InputError(
            f"Hetzner has no server type {quoted(name)}, which the pool {pool} names.", fix=suggest(name, types)
        )
    if found := [x for x in locations if name in types and is_orderable(types[name], x)]:
        return found
    offered = [x for x in locations if name in types and _offer(types[name], x)]
    is_sold_out = any(not (end := last_day(types[name], x)) or end > datetime.now(UTC) for x in offered)
    state = (
        "is out of stock" if is_sold_out else "is no longer sold" if offered or name not in types else "is not offered"
    )
    kind = KubewrightError if is_sold_out else InputError
    raise kind(
        f"The pool {pool} needs a server, and {name} {state} in {where}.",
        fix=alternatives(project, name, locations[0], like),
    )


def image(project: Project, pool: str, name: str, server_type: Json) -> Json | None:
    """None for MicroOS, while there is no snapshot of it."""

    def matches(item: Json) -> bool:
        if name == MICROOS:
            return bool(item["labels"].get(MICROOS_LABEL) == "yes")
        return name in (item["name"], str(item["id"]), item["description"] if item["type"] == "snapshot" else None)

    usable = [item for item in project.items["images"] if item["status"] == "available"]
    found = [item for item in usable if matches(item)]
    fitting = [item for item in found if item["architecture"] == server_type["architecture"]]
    if newest := max(fitting, key=lambda item: (item["created"], item["id"]), default=None):
        if newest["disk_size"] > server_type["disk"]:
            what = f"The image {quoted(name)} needs {newest['disk_size']:g} GB, more than {server_type['name']} has."
            raise InputError(what, fix=f"Give the pool {pool} a larger machine.")
        return newest
    if name == MICROOS:
        return None
    if found:
        what = f"The image {quoted(name)} is for {found[0]['architecture']}, and {server_type['name']} is not."
        raise InputError(what, fix=f"Give the pool {pool} an image and a machine that go together.")
    names = sorted({item["name"] or item["description"] for item in usable} | {MICROOS})
    raise InputError(f"The project has no image {quoted(name)}, which the pool {pool} names.", fix=suggest(name, names))


def is_microos(name: str, item: Json | None) -> bool:
    return item is None or MICROOS_LABEL in item["labels"] or MICROOS in f"{name} {item['description']}".lower()
