"""Looks up and checks what the file names for plain machines, before anything is made."""

import asyncio
from collections.abc import Mapping

from kubewright.errors import InputError
from kubewright.providers.azure import catalogue, kinds
from kubewright.providers.azure.account import Account, properties
from kubewright.providers.azure.catalogue import Size
from kubewright.providers.tofu_machines.sight import Offer
from kubewright.spec import azure_machines as azure
from kubewright.spec.cloud_keys import Provider
from kubewright.spec.machine_ranges import node_range
from kubewright.spec.managed.aks_keys import NO_ZONE
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import Node, mesh_of, providers_in_use, templates
from kubewright.spec.problems import dotted

_GALLERY_API = "2023-07-03"


def imagined(spec: ClusterSpec, settings: Provider) -> Offer:
    """With no zones but those that the file names, since not every region has any."""
    return Offer(
        range="10.0.0.0/8" if azure.subnet_of(settings) else node_range(settings),
        locations={stem: node.server.location or (NO_ZONE,) for stem, node in templates(spec).items()},
        details={},
    )


def size_of(node: Node, sizes: Mapping[str, Size | None]) -> Size:
    """Its name stands in for what Azure has not said."""
    name = node.server.machine or ""
    features = azure.features_of(name)
    return sizes.get(name.lower()) or Size(name, (), "arm64" if "p" in features else "amd64", "s" in features)


async def look_up(account: Account, spec: ClusterSpec, settings: Provider) -> Offer:
    """Its details are the region's sizes."""
    await catalogue.require_registered(account, ("Compute", "Network"))
    region, wanted, (key,) = settings.region or "", templates(spec), providers_in_use(spec)
    if not (sizes := await catalogue.sizes_in(account, region)):
        raise InputError(f"Azure has no machines in a region {region}.", fix=f"Correct providers.{key}.region.")
    scope = key if mesh_of(spec) else ""
    group = kinds.group_name(settings, spec.name, scope)
    # Two providers that named the same new group would both make it.
    if scope and group != kinds.group_name(Provider(type="azure"), spec.name, scope):
        fix = f"Make it yourself, or remove providers.{key}.resource_group and kubewright makes one."
        if await account.get(f"{await account.root()}/resourceGroups/{group}", kinds.GROUP_API) is None:
            raise InputError(
                f"In a mesh, a resource group that the file names has to exist, and {group} does not.", fix=fix
            )
    if spec.firewall and spec.firewall.existing:
        await _require_near(account, str(spec.firewall.existing), region, "firewall.existing")
    obstacles = await asyncio.gather(*(_obstacle(account, region, sizes, node) for node in wanted.values()))
    return Offer(
        range=await _range(account, settings, key),
        locations={stem: x.server.location or size_of(x, sizes).zones or (NO_ZONE,) for stem, x in wanted.items()},
        architectures=frozenset(size_of(node, sizes).architecture for node in wanted.values()),
        obstacles={stem: [error] for stem, error in zip(wanted, obstacles, strict=True) if error},
        access={"subscription": await account.subscription(), "resource_group": group},
        details=sizes,
    )


async def _require_near(account: Account, path: str, region: str, key: str) -> None:
    if not path.startswith(f"{await account.root()}/"):
        raise InputError(f"{path} is not in the provider's subscription.", fix=f"Correct {key}.")
    if (item := await account.get(path, kinds.NETWORK_API)) is None:
        raise InputError(f"Azure does not have {path}.", fix=f"Correct {key}.")
    if item["location"] != region:
        raise InputError(f"{path} is in {item['location']}, not in {region}.", fix=f"Correct {key}, or the region.")


async def _range(account: Account, settings: Provider, name: str) -> str:
    if not (path := azure.subnet_of(settings)):
        return node_range(settings)
    key = f"providers.{name}.network.existing"
    await _require_near(account, path.rpartition("/subnets/")[0], settings.region or "", key)
    said = properties(await account.get(path, kinds.NETWORK_API))
    ranges = [x for x in said.get("addressPrefixes") or [said.get("addressPrefix")] if x and ":" not in x]
    if not ranges:
        raise InputError(f"Azure has no subnet {path} with an IPv4 range.", fix=f"Correct {key}.")
    return str(ranges[0])


async def _obstacle(account: Account, region: str, sizes: Mapping[str, Size | None], node: Node) -> InputError | None:
    server = node.server
    size = size_of(node, sizes)
    key = dotted(node.path)
    if error := catalogue.unavailable(sizes, region, key, server):
        return error
    if server.disk and server.disk.type == "premium-ssd" and not size.takes_premium:
        return InputError(f"{size.name} takes no premium disk.", fix=f"Set {key}.disk.type to standard-ssd.")
    image = azure.image_of(server, size.architecture)
    if image != server.image and "V2" not in size.generations:
        what = f"{size.name} boots only images of the first generation."
        return InputError(what, fix=f"Choose a newer {key}.machine, or give such an image's URN as {key}.image.")
    if not await _has_image(account, region, image):
        return InputError(f"Azure has no image {image} in {region}.", fix=f"Correct {key}.image.")
    return None


async def _has_image(account: Account, region: str, image: str) -> bool:
    if image.startswith("/subscriptions/"):
        return await account.get(image, _GALLERY_API if "/galleries/" in image else kinds.MACHINE_API) is not None
    place = f"{await account.root()}/providers/Microsoft.Compute/locations/{region}"
    if image.startswith("/"):  # In a gallery that others share.
        return await account.get(place + image, _GALLERY_API) is not None
    publisher, offer, sku, version = image.split(":")
    path = f"{place}/publishers/{publisher}/artifacttypes/vmimage/offers/{offer}/skus/{sku}/versions"
    if version == "latest":
        return bool(await account.all(path, kinds.MACHINE_API, **{"$top": "1"}))
    return await account.get(f"{path}/{version}", kinds.MACHINE_API) is not None
