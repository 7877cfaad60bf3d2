"""Chooses each new machine's location and slot, and refuses what the cloud would, before anything is made."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

from kubewright.errors import InputError, KubewrightError, combined
from kubewright.providers.base import Placement, unknown
from kubewright.providers.tofu_machines.sight import Holdings
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import Node, stem_of, templates
from kubewright.store.records import ClusterRecord

Site = dict[str, str]


def place(spec: ClusterSpec, staying: Collection[str], record: ClusterRecord | None, holdings: Holdings) -> Placement:
    offer = holdings.offer
    wanted = templates(spec)
    known = record.nodes if record else {}
    new = sorted({stem_of(name) for name in staying if name not in holdings.machines})
    obstacles = (error for stem in new for error in offer.obstacles.get(stem, ()))
    if problems := [*(offer.problems or obstacles), *_shrunk(wanted, holdings)]:
        raise combined(f"Nothing was changed in {spec.name}.", problems)
    # A machine that is off tells no address.
    nodes: dict[str, dict[str, Any]] = {name: {"address": x.address, "site": {}} for name, x in known.items()}
    addresses = {name: node.node_addresses for name, node in known.items()}
    for name, site in sites(spec, staying, holdings).items():
        node = wanted[stem_of(name)]
        machine = holdings.machines.get(name)
        devices = machine.disks if machine else {}
        disks = {key: devices.get(key) or unknown(f"device of {key}") for key in node.server.volumes or ()}
        nodes[name] = nodes.get(name, {}) | {"site": site, "disks": disks}
        if not (machine and name in known):
            addresses[name] = (address := unknown(f"address of {name}"),)
            nodes[name] |= {"address": address, "api_host": address if node.is_control_plane else None}
            nodes[name] |= {"public_addresses": (address,) * (node.server.public_ipv4 is not False)}
    warnings = offer.warnings
    if any(node.is_control_plane and node.server.spot for node in wanted.values()):
        warnings += ("The cloud can stop all spot control planes at once, and the cluster with them.",)
    return Placement(
        ranges=(offer.range,), addresses=addresses, nodes=nodes, access=dict(offer.access), warnings=warnings
    )


def sites(spec: ClusterSpec, staying: Collection[str], holdings: Holdings) -> dict[str, Site]:
    """Only a node with volumes has a slot. One that no staying node holds goes to a new node, with its location."""
    wanted = templates(spec)
    machines = holdings.machines
    chosen = dict[str, Site]()
    waiting = {x.slot: x.location for x in sorted(holdings.sight.volumes, key=lambda x: (len(x.slot), x.slot))}
    taken = {*waiting, *(machine.site.get("slot") for machine in machines.values())}
    for name in sorted(staying, key=lambda name: (name not in machines, len(name), name)):
        stem = stem_of(name)
        node = wanted[stem_of(name)]
        siblings = [site for other, site in chosen.items() if stem_of(other) == stem]
        held = {site.get("slot") for site in siblings}
        if name in machines:
            site = machines[name].site
        else:
            crowds = Counter(site["location"] for site in siblings)
            locations = holdings.offer.locations[stem]
            free = [x for x in waiting if stem_of(x) == stem and x not in held and node.server.volumes]
            heirs = [{"location": waiting[x], "slot": x} for x in free if waiting[x] in locations]
            site = min(heirs or [{"location": x} for x in locations], key=lambda site: crowds[site["location"]])
        if not node.server.volumes:
            site = {"location": site["location"]}
        elif "slot" not in site or site["slot"] in held:
            slot = next(x for number in itertools.count(1) if (x := f"{stem}-{number}") not in taken)
            taken.add(slot)
            site = site | {"slot": slot}
        chosen[name] = site
    return chosen


def _shrunk(wanted: dict[str, Node], holdings: Holdings) -> Iterator[KubewrightError]:
    for volume in holdings.sight.volumes:
        node = wanted.get(stem_of(volume.slot))
        if node and (own := (node.server.volumes or {}).get(volume.key)) and own.size < volume.size:
            what = f"The volume {volume.name} has {volume.size} GB, and cannot shrink to {own.size}."
            yield InputError(what, fix="Put its size back.")
