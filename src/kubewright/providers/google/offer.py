"""Asks Google for what the file names, so that no machine is deleted for a successor that cannot be made."""

import asyncio
import itertools
from collections.abc import Iterator, Mapping, Sequence

from kubewright.errors import InputError, KubewrightError
from kubewright.providers.google.account import Account, Json
from kubewright.providers.google.finding import zones_of
from kubewright.providers.tofu_machines.sight import Offer
from kubewright.spec.cloud_keys import Server
from kubewright.spec.google_machines import architecture_of, image_of
from kubewright.spec.machine_keys import Disk
from kubewright.spec.machine_ranges import node_range
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import Node, provider_of, templates
from kubewright.spec.problems import dotted

_USUAL_ZONES = 3
Answers = Mapping[str, Json | None]


def usual_zones(region: str) -> tuple[str, ...]:
    """Three that the region has. The two oldest have lost their first."""
    return tuple(f"{region}-{letter}" for letter in ("bcd" if region in ("europe-west1", "us-east1") else "abc"))


def imagined(spec: ClusterSpec) -> Offer:
    settings = provider_of(spec)
    locations = {stem: x.server.location or usual_zones(settings.region or "") for stem, x in templates(spec).items()}
    return Offer(range=node_range(settings), locations=locations)


async def look_up(account: Account, spec: ClusterSpec) -> Offer:
    settings = provider_of(spec)
    wanted = templates(spec)
    zones = await zones_of(account, settings)
    network = settings.network and settings.network.existing
    paths = {image_of(node.server) for node in wanted.values()} | ({str(network)} if network else set())
    paths.update(*(_needs(node.server, zone) for node, zone in itertools.product(wanted.values(), zones)))
    answers = dict(zip(paths, await asyncio.gather(*(account.get("compute", path) for path in paths)), strict=True))
    offered = {stem: [x for x in zones if all(map(answers.get, _needs(n.server, x)))] for stem, n in wanted.items()}
    lost = InputError(f"Google has no network {network}.", fix="Correct the provider's network.existing.")
    return Offer(
        range=node_range(settings),
        locations={stem: node.server.location or offered[stem][:_USUAL_ZONES] for stem, node in wanted.items()},
        architectures=frozenset(architecture_of(node.server) for node in wanted.values()),
        obstacles={stem: list(_obstacles(node, offered[stem], answers)) for stem, node in wanted.items()},
        problems=[lost] if network and not answers[str(network)] else [],
    )


def _needs(server: Server, zone: str) -> list[str]:
    gpus = [f"zones/{zone}/acceleratorTypes/{server.gpu.type}"] if server.gpu else []
    return [f"zones/{zone}/machineTypes/{server.machine}", *gpus]


def _obstacles(node: Node, offered: Sequence[str], answers: Answers) -> Iterator[KubewrightError]:
    server = node.server
    key = dotted(node.path)
    kind = f"{server.machine} with {server.gpu.type}" if server.gpu else server.machine
    if not offered:
        yield InputError(f"Google offers no {kind} in the region of {key}.", fix="Correct it, or use another region.")
    elif lacking := [zone for zone in server.location or () if zone not in offered]:
        fix = f"Set {key}.location from {', '.join(offered)}."
        yield InputError(f"Google offers no {kind} in {', '.join(lacking)}.", fix=fix)
    if (image := answers[name := image_of(server)]) is None:
        yield InputError(f"Google has no image {name}.", fix=f"Correct {key}.image.")
    elif {"X86_64": "amd64", "ARM64": "arm64"}.get(image.get("architecture", "")) not in (
        None,
        architecture_of(server),
    ):
        what = f"The image {name} is not for {server.machine}, which is {architecture_of(server)}."
        yield InputError(what, fix=f"Correct {key}.image.")
    elif (least := int(image.get("diskSizeGb", 0))) > (server.disk or Disk()).size:
        yield InputError(f"The image {name} needs a disk of {least} GB.", fix=f"Set {key}.disk.")
