"""The load-balancer clusters of one cluster, as `balancers`, `api` and `dns`."""

from kubewright.importers.claudie import ports
from kubewright.importers.claudie.autoscaling import most_nodes
from kubewright.importers.claudie.fleet import Fleet
from kubewright.importers.claudie.records import record_of, zones_of
from kubewright.importers.naming import free_name
from kubewright.importers.settings import Settings
from kubewright.importers.source import Document
from kubewright.importers.tables import not_needed, not_supported

# Hetzner's types, with the most ports and targets of each.
_TYPES = {"lb11": (5, 25), "lb21": (15, 75)}
_LARGEST_TYPE = "lb31"
_REPLACED = "A balancer of Hetzner's serves the same ports, and follows the autoscaled nodes."


def balancing(given: dict[str, Settings], fleet: Fleet) -> Document:
    balancers: Document = {}
    api: Document = {}
    records = []
    for name, settings in given.items():
        key = free_name(name, balancers, "front")
        roles = ports.roles_of(settings, fleet.manifest)
        for_api = [] if api else [role for role in roles.values() if ports.is_for_the_api(role)]
        if (balancer := _balancer(settings, roles, for_api, fleet)) is None:
            why = (
                "It is left out: it needs a role and a pool with machines that can be imported. Add it under balancers."
            )
            fleet.manifest.leave_out(settings, not_supported(why))
            continue
        fleet.manifest.use(settings)
        balancers[key], record = balancer, record_of(settings, key, fleet)
        records += [record] if record else []
        if for_api:
            ports.take_for_the_api(for_api[0], fleet)
            api = {"address": record.whole_name if record else None, "balancer": key}
    if fleet.autoscales and not api:
        api = {"balancer": free_name("api", balancers, "api")}
        balancers[api["balancer"]] = {}
    return {"api": api or None, "balancers": balancers or None, "dns": zones_of(records, fleet) or None}


def _balancer(settings: Settings, roles: dict[str, Settings], for_api: list[Settings], fleet: Fleet) -> Document | None:
    manifest = fleet.manifest
    served = dict[str, Document]()
    pools = [pool for pool in manifest.pools_in(settings, "pools") if pool.is_static or most_nodes(pool)]
    if not (pools or fleet.autoscales):
        for role in roles.values():
            manifest.leave_out(role, not_supported("It is left out with its balancer."))
        return None
    for name, role in roles.items():
        if role not in for_api and (port := ports.port_of(role, fleet)):
            served[free_name(name, served, "port")] = port
    if not (served or for_api):
        return None
    if not fleet.autoscales:
        keys = [fleet.add(pool, "balancer") for pool in pools]
        return {"pool": keys if keys[1:] else keys[0], "ports": served}
    settings.idle(_REPLACED, "pools")
    for pool in pools:
        manifest.leave_out(pool.settings, not_needed(_REPLACED))
    count = len(served) + bool(for_api)
    targets = sum(most_nodes(pool) for pool, _ in fleet.nodes().values())
    fitting = (name for name, most in _TYPES.items() if count <= most[0] and targets <= most[1])
    return {"machine": next(fitting, _LARGEST_TYPE), "ports": served}
