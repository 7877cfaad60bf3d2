"""What a subscription can have: services, and sizes of machine."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from kubewright.errors import InputError
from kubewright.providers.azure.account import Account, Json
from kubewright.spec.cloud_keys import Server
from kubewright.spec.managed.aks_keys import NO_ZONE
from kubewright.spec.problems import listed, suggest


@dataclass(frozen=True)
class Size:
    name: str
    zones: tuple[str, ...] = ()
    architecture: str = "amd64"
    takes_premium: bool = True
    generations: str = "V1,V2"  # Of the images that it boots.


async def require_registered(account: Account, services: Iterable[str]) -> None:
    root = await account.root()
    lacking = []
    for name in (f"Microsoft.{name}" for name in services):
        service = await account.get(f"{root}/providers/{name}", "2021-04-01") or {}
        lacking += [name] * (service.get("registrationState") in ("NotRegistered", "Unregistered"))
    if lacking:
        fix = f"Run az provider register --namespace {lacking[0]}{', and so for the others' * bool(lacking[1:])}."
        raise InputError(f"The subscription is not registered for {listed(lacking)}.", fix=fix)


async def sizes_in(account: Account, region: str) -> dict[str, Size | None]:
    """By their names in lower case. None where the whole region is closed to the subscription."""
    only = {"$filter": f"location eq '{region}'"}
    skus = await account.all(f"{await account.root()}/providers/Microsoft.Compute/skus", "2021-07-01", **only)
    return {sku["name"].lower(): _size(sku) for sku in skus if sku["resourceType"] == "virtualMachines"}


def unavailable(sizes: Mapping[str, Size | None], region: str, key: str, server: Server) -> InputError | None:
    if (size := sizes.get((server.machine or "").lower())) is None:
        near = suggest(server.machine or "", [x.name for x in sizes.values() if x])
        what = f"Azure offers this subscription no {server.machine} in {region}."
        return InputError(what, cause=near if len(near) < 120 else "", fix=f"Correct {key}.machine.")
    if lacking := sorted({*(server.location or ())} - {NO_ZONE, *size.zones}):
        what = f"Azure offers this subscription no {server.machine} in the zone {lacking[0]} of {region}."
        return InputError(what, fix=f"Set {key}.location to [{', '.join(size.zones) or NO_ZONE}].")
    return None


def _size(sku: Json) -> Size | None:
    limits = sku.get("restrictions") or ()
    if any(limit["type"] == "Location" for limit in limits):
        return None
    closed = {zone for limit in limits for zone in limit["restrictionInfo"].get("zones") or ()}
    zones = {zone for place in sku.get("locationInfo") or () for zone in place.get("zones") or ()}
    able = {item["name"]: item["value"] for item in sku.get("capabilities") or ()}
    return Size(
        name=sku["name"],
        zones=tuple(sorted(zones - closed)),
        architecture="arm64" if able.get("CpuArchitectureType") == "Arm64" else "amd64",
        takes_premium=able.get("PremiumIO") == "True",
        generations=able.get("HyperVGenerations", "V1"),
    )
