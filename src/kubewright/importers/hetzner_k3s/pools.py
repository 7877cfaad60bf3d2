"""The masters, and the pools of workers."""

from collections.abc import Iterator

from kubewright.errors import InputError
from kubewright.importers.hetzner_k3s.layouts import Config
from kubewright.importers.hetzner_k3s.lines import os_of
from kubewright.importers.naming import free_name
from kubewright.importers.settings import Settings
from kubewright.importers.source import Document
from kubewright.spec.node_groups import LONGEST_NAME, group_name

OWN_HOSTS = "own"
_LONGEST_STEM = 48  # A node's name also has room for the machine's type and a number.


def pools(old: Config, cluster: str, addresses: Document) -> dict[str, Document]:
    workers = old.root.sections("worker_node_pools")
    is_autoscaled = any(map(_is_autoscaled, workers))
    image = old.text("image", "ubuntu-22.04" if old.is_flat else "ubuntu-24.04")
    scaled_image = old.text("autoscaling_image")
    at_once = old.number("k3s_upgrade_concurrency", 1)
    made = {"control": _masters(old, image) | addresses}
    for worker in workers:
        if worker.text("instance_type") != "external":
            pool = _servers(old, worker, image, scaled_image) | addresses
        elif is_autoscaled:
            _leave_out(worker, "Hosts of your own join by a mesh, which rules autoscale out. Keep one of the two.")
            continue
        else:
            pool = {"provider": OWN_HOSTS}
        room = LONGEST_NAME - len(group_name(cluster, "", pool["location"])) if "autoscale" in pool else None
        name = free_name(worker.text("name", ""), made, "work", room or _LONGEST_STEM - len(cluster))
        hosts = {"hosts": dict(_hosts(old, worker, f"{cluster}-{name}"))} if "provider" in pool else {}
        made[name] = pool | hosts | _nodes(old, worker) | {"max_unavailable": at_once}
    if old.text("snapshot_os") == "microos":
        old.source.note("If its description does not say MicroOS, label your snapshot microos-snapshot=yes.")
    if not is_autoscaled:
        old.idle("No pool is autoscaled.", "autoscaling_image")
    if old.flag("include_instance_type_in_instance_name", False):
        for name, pool in ((name, pool) for name, pool in made.items() if "count" in pool):
            pool["node_name"] = f"{cluster}-{pool['machine']}-{name}"
    return made


def _masters(old: Config, image: str) -> Document:
    masters = old.root.section("masters_pool")
    count = masters.number("instance_count", 1)
    if count < 1 or count % 2 == 0:
        raise InputError(f"masters_pool has {count} servers.", cause="etcd needs a majority.", fix="Use 1, 3 or 5.")
    everywhere = old.text("location", "fsn1") if old.is_flat else "fsn1"
    locations = list(dict.fromkeys((masters.texts("locations") or [everywhere])[:count]))
    return {
        "role": "control-plane",
        "count": count,
        "machine": _machine(masters),
        "location": locations if locations[1:] else locations[0],
        "image": masters.text("image", image),
        "schedulable": old.flag("schedule_workloads_on_masters", False),
        **_nodes(old, masters),
    }


def _machine(pool: Settings) -> str:
    if not (machine := pool.text("instance_type")):
        raise InputError(f"{pool.place or 'masters_pool'} has no instance_type.", fix="Add one, like cx23.")
    return machine.lower()


def _is_autoscaled(pool: Settings) -> bool:
    limits = pool.section("autoscaling")
    return limits.flag("enabled", False) and limits.number("max_instances", 0) > 0


def _servers(old: Config, pool: Settings, image: str, scaled_image: str) -> Document:
    limits = pool.section("autoscaling")
    image = pool.text("image", image)
    size: Document = {"count": 0}
    if not limits.flag("enabled", False):
        limits.idle("Autoscaling is off.", "min_instances", "max_instances")
        size = {"count": pool.number("instance_count", 1)}
    else:
        pool.idle("The autoscaler decides how many nodes there are.", "instance_count")
        least = limits.number("min_instances", 0)
        most = limits.number("max_instances", 0)
        if most > 0:
            size = {"autoscale": {"min": least, "max": most}}
            image = scaled_image or image
        if not pool.flag("include_cluster_name_as_prefix", True):
            pool.unsupported("include_cluster_name_as_prefix", "Groups begin with the cluster's name. Select by label.")
    location = pool.text("location", old.text("location", "fsn1") if old.is_flat else "fsn1")
    return size | {"machine": _machine(pool), "location": location, "image": image}


def _nodes(old: Config, pool: Settings) -> Document:
    taints = []
    for key, text in _pairs(pool, "taints"):
        value, _, effect = text.partition(":")
        taints.append(f"{key}{'=' * bool(value)}{value}:{effect or 'NoSchedule'}")
    return {"labels": dict(_pairs(pool, "labels")), "taints": taints, "os": os_of(pool, old.source)}


def _pairs(pool: Settings, key: str) -> Iterator[tuple[str, str]]:
    """Before 0.6 they were a map."""
    if isinstance(pool.peek(key), dict):
        yield from pool.pairs(key).items()
        return
    for pair in pool.sections(key):
        if (name := pair.text("key")) and pair.has("value"):
            yield name, pair.text("value", "")
        else:
            pair.idle("hetzner-k3s too skips one that lacks its key or its value.")


def _leave_out(pool: Settings, why: str) -> None:
    for key in ("name", "instance_type", "instance_count", "external", "labels", "taints"):
        pool.unsupported(key, why)


def _hosts(old: Config, pool: Settings, stem: str) -> Iterator[tuple[str, Document]]:
    external = pool.section("external")
    pool.idle("The pool has the hosts that it lists.", "instance_count", "location")
    if external.text("provider") == "robot":
        external.unsupported("provider", "Robot's servers join as any other host, and no cloud controller knows them.")
    taken: list[str] = []
    for number, node in enumerate(external.sections("nodes"), 1):
        path = node.text("ssh_private_key_path")
        key = {"file": old.source.path_in_result(path)} if path else None
        ssh = {"user": node.text("ssh_user"), "port": node.number("ssh_port", 22), "private_key": key}
        taken.append(free_name(f"{stem}-{node.number('index', number)}", taken, stem, 63))
        yield taken[-1], {"address": node.text("host"), "ssh": ssh}
