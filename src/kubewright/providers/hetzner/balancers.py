"""Load balancers. They find their targets by label, so nodes come and go without a change to them."""

from collections.abc import Iterator

from kubewright.errors import InputError, KubewrightError
from kubewright.providers import base
from kubewright.providers.hetzner import prices
from kubewright.providers.hetzner.actions import Call
from kubewright.providers.hetzner.api import Json
from kubewright.providers.hetzner.project import NODE_GROUP_LABEL, ROLE_LABEL
from kubewright.providers.hetzner.wishes import Steps, Wishes, home_location
from kubewright.spec.cloud_keys import Balancer, BalancerPort
from kubewright.spec.nodes import autoscaled_nodes, largest_size_of, node_groups_of, role_count
from kubewright.spec.problems import quoted, suggest
from kubewright.spec.values import API_PORT
from kubewright.spec.wiring import wiring_of


def steps(wishes: Wishes) -> Steps:
    for key, balancer in (wishes.spec.balancers or {}).items():
        if not balancer.existing:
            yield from _balancer(wishes, key, balancer)


def _ports(wishes: Wishes, key: str, balancer: Balancer) -> list[BalancerPort]:
    planes = tuple(name for name, pool in wishes.spec.pools.items() if pool.role == "control-plane")
    ours = [API_PORT] * (key == wishes.spec.api.balancer)
    if ours and autoscaled_nodes(wishes.spec) and (supervisor := wiring_of(wishes.spec).supervisor_port):
        ours += {supervisor} - {port.port for port in balancer.ports.values()}
    return [*(BalancerPort(port=port, pools=planes) for port in ours), *balancer.ports.values()]


def _service(port: BalancerPort, balancer: Balancer) -> Json:
    target = port.target_port or port.port
    return {
        "protocol": "tcp",
        "listen_port": port.port,
        "destination_port": target,
        "proxyprotocol": port.proxy_protocol,
        "health_check": {"protocol": "tcp", "port": target, **balancer.health_check.model_dump()},
    }


def _selectors(wishes: Wishes, ports: list[BalancerPort]) -> dict[str, set[str]]:
    """With the pools that each takes in. By role where it can, so that a new pool takes traffic before the old goes."""
    pools = wishes.spec.pools
    groups = list(node_groups_of(wishes.spec))
    found = {}
    scaled: dict[str, set[str]] = {}
    for port in ports:
        scaled |= {
            f"{NODE_GROUP_LABEL}={x.name}": {x.pool} for x in groups if port.pools is None or x.pool in port.pools
        }
        if port.pools is None or port.port == API_PORT:
            role = "worker" if port.pools is None and role_count(wishes.spec, "worker") else "control-plane"
            found[wishes.selector(ROLE_LABEL, role)] = {name for name, pool in pools.items() if pool.role == role}
        else:
            found |= {wishes.selector(base.POOL_LABEL, x): {x} for x in port.pools if not pools[x].autoscale}
    return found | scaled


def _target(wishes: Wishes, selector: str) -> Json:
    return {"type": "label_selector", "label_selector": {"selector": selector}, "use_private_ip": bool(wishes.network)}


def _balancer(wishes: Wishes, key: str, balancer: Balancer) -> Steps:
    name = f"{wishes.record.name}-{key}"
    ports = _ports(wishes, key, balancer)
    item = wishes.project.own("load_balancers").get(name)
    selectors = _selectors(wishes, ports)
    location = balancer.location or (item["location"]["name"] if item else home_location(wishes.spec))
    if item and item["location"]["name"] != location:
        fix = "Put its location back, or add a balancer of another name. That has another address."
        raise KubewrightError(f"The balancer {key} cannot move from {item['location']['name']}.", fix=fix)
    targets = sum(largest_size_of(wishes.spec.pools[pool]) for pool in set().union(*selectors.values()))
    kind = _checked_type(wishes, key, balancer, item, len(ports), targets)
    body = {
        "load_balancer_type": balancer.machine,
        "location": location,
        "algorithm": {"type": balancer.algorithm},
        "public_interface": balancer.public,
        "services": [_service(port, balancer) for port in ports],
        "targets": [_target(wishes, selector) for selector in selectors],
        "labels": wishes.labels(),
    } | ({"network": wishes.network} if wishes.network else {})
    cost = prices.monthly(kind, location) - (prices.of(wishes.project.pricing, "load_balancers", item) if item else 0)
    yield from wishes.ensure(
        "balancer" if key == wishes.spec.api.balancer else f"balancer:{key}",
        "load_balancers",
        name,
        f"the balancer {key} ({balancer.machine} in {location})",
        body,
        list(_changes(wishes, item, body)) if item else [],
        cost=cost or None,
        needs=("network", "firewall"),
    )


def _checked_type(wishes: Wishes, key: str, balancer: Balancer, item: Json | None, services: int, targets: int) -> Json:
    types = wishes.project.catalogue("load_balancer_types")
    known = ({item["load_balancer_type"]["name"]: item["load_balancer_type"]} if item else {}) | types
    if (kind := known.get(balancer.machine)) is None:
        raise InputError(
            f"Hetzner has no balancer type {quoted(balancer.machine)}.", fix=suggest(balancer.machine, types)
        )

    def fits(other: Json) -> bool:
        return bool(services <= other["max_services"] and targets <= other["max_targets"])

    if not fits(kind):
        what = f"The balancer {key} has {services} ports and {targets} targets, and {balancer.machine} takes"
        larger = " or ".join(name for name, other in types.items() if fits(other))
        fix = f"Set its machine to {larger}." if larger else "Give its ports fewer pools."
        raise InputError(f"{what} {kind['max_services']} and {kind['max_targets']}.", fix=fix)
    return dict(kind)


def _changes(wishes: Wishes, item: Json, wanted: Json) -> Iterator[Call]:
    if item["load_balancer_type"]["name"] != wanted["load_balancer_type"]:
        yield Call("change_type", {"load_balancer_type": wanted["load_balancer_type"]})
    if item["algorithm"] != wanted["algorithm"]:
        yield Call("change_algorithm", wanted["algorithm"])
    if wishes.network and not item["private_net"]:
        yield Call("attach_to_network", {"network": wishes.network})
    if item["public_net"]["enabled"] != wanted["public_interface"]:
        yield Call(f"{'enable' if wanted['public_interface'] else 'disable'}_public_interface")
    old, new = ({service["listen_port"]: service for service in side["services"]} for side in (item, wanted))
    yield from (Call("delete_service", {"listen_port": port}) for port in sorted(old.keys() - new.keys()))
    for port, service in new.items():
        if port not in old or not _contains(old[port], service):
            yield Call("update_service" if port in old else "add_service", service)
    old, new = (
        {x["label_selector"]["selector"]: x for x in side["targets"] if x["type"] == "label_selector"}
        for side in (item, wanted)
    )
    yield from (Call("add_target", target) for selector, target in new.items() if selector not in old)
    for selector in sorted(old.keys() - new.keys()):
        yield Call("remove_target", {"type": "label_selector", "label_selector": {"selector": selector}})


def _contains(whole: Json, part: Json) -> bool:
    return all(_contains(whole[key], x) if isinstance(x, dict) else whole[key] == x for key, x in part.items())
