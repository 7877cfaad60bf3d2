"""The private network, and the firewall on the public addresses."""

from collections.abc import Iterable, Iterator
from ipaddress import ip_network

from kubewright.engine.steps import Step
from kubewright.providers.base import LEARN, POOL_LABEL, is_unknown
from kubewright.providers.firewall_rules import ANYWHERE, Traffic, of_balancer_pools, of_every_machine
from kubewright.providers.hetzner.actions import Call, Ensure
from kubewright.providers.hetzner.api import Json
from kubewright.providers.hetzner.placement import zone_of
from kubewright.providers.hetzner.wishes import Steps, Wishes, gateway_name, subnets_for
from kubewright.spec.nodes import autoscaled_nodes, mesh_of, templates
from kubewright.spec.values import API_PORT
from kubewright.spec.wiring import wiring_of

# Both let in only who has the cluster's keys. A list of all nodes would not fit into a firewall.
_FLANNEL, _KUBELET = ("udp", "51820-51821"), ("tcp", "10250")
_ETCD = "2379-2380"


def subnets(wishes: Wishes) -> list[str]:
    """Those that the network will have."""
    present = wishes.project.brought.get("network") or wishes.project.own("networks").get(wishes.record.prefix, {})
    wanted = subnets_for(wishes.settings, (*wishes.nodes.values(), *autoscaled_nodes(wishes.spec)))
    return sorted({*(item["ip_range"] for item in present.get("subnets", ())), *wanted})


def network(wishes: Wishes) -> Steps:
    if wishes.network is None or "network" in wishes.project.brought:
        return
    name = wishes.record.prefix
    zone = zone_of(wishes.spec, wishes.project)
    wanted = [{"type": "cloud", "ip_range": text, "network_zone": zone} for text in subnets(wishes)]
    item = wishes.project.own("networks").get(name)
    present = {subnet["ip_range"] for subnet in item["subnets"]} if item else None
    calls = [
        Call("add_subnet", subnet) for subnet in wanted if present is not None and subnet["ip_range"] not in present
    ]
    body = {"ip_range": wishes.record.machine_ranges[0], "subnets": wanted, "labels": wishes.labels()}
    yield from wishes.ensure("network", "networks", name, f"the network {wishes.record.machine_ranges[0]}", body, calls)


def default_route(wishes: Wishes) -> Steps:
    """The one change that kubewright makes to a network that was brought."""
    if not (wishes.settings.nat and wishes.network and (gateway := wishes.record.gateway)):
        return
    item = wishes.project.brought.get("network") or wishes.project.own("networks").get(wishes.record.prefix, {})
    route = {"destination": ANYWHERE[0], "gateway": gateway.node_addresses[0]}
    old = [x for x in item.get("routes", ()) if x["destination"] == route["destination"]]
    if old != [route] or gateway_name(wishes.record.name) not in wishes.servers:
        calls = (*(Call("delete_route", x) for x in old), Call("add_route", route))
        yield Step(
            id="route",
            title=f"route the network's way out through {gateway_name(wishes.record.name)}",
            reason="nodes with no public address need one",
            destroys=f"the route through {old[0]['gateway']}" if old else None,
            action=Ensure(wishes.cloud, "networks", wishes.network.name, calls=calls),
            needs=(LEARN,),
        )


def rules(wishes: Wishes) -> list[Json]:
    spec = wishes.spec
    record = wishes.record
    wiring = wiring_of(wishes.spec)
    # A port stays open until the last node has left it.
    ports = {node.ssh.port for node in templates(spec).values()} | {node.ssh.port for node in record.machines.values()}
    ports |= {spec.ssh.port} if record.gateway else set()
    more: dict[Traffic, Iterable[str]] = {}
    egress = [("tcp", str(API_PORT))] * bool(autoscaled_nodes(spec))  # Their API address may be a public one.
    if egress and wiring.supervisor_port:
        more["in", "tcp", str(wiring.supervisor_port)] = ANYWHERE if spec.api.allow is None else spec.api.allow
        egress.append(("tcp", str(wiring.supervisor_port)))
    if wishes.network is None:
        more |= {("in", *pair): ANYWHERE for pair in _target_ports(wishes)}
    if _talks_in_public(wishes):
        planes = (node.node_addresses[0] for node in record.control_planes.values())
        more["in", "tcp", _ETCD] = [f"{address}/32" for address in planes if not is_unknown(address)]
        between = [*[_FLANNEL] * wiring.has_built_in_flannel, _KUBELET]
        between += ((protocol, str(port)) for protocol, port in wiring.node_ports)
        more |= {("in", *pair): ANYWHERE for pair in between}
        egress += [*between, ("tcp", _ETCD), ("tcp", str(API_PORT))]
    more |= {("out", *pair): ANYWHERE for pair in egress}
    return [_rule(*traffic, ranges) for traffic, ranges in of_every_machine(spec, record, ports, more).items()]


def _talks_in_public(wishes: Wishes) -> bool:
    return wishes.network is None and mesh_of(wishes.spec) is None


def _target_ports(wishes: Wishes) -> Iterator[tuple[str, str]]:
    for balancer in (wishes.spec.balancers or {}).values():
        yield from (("tcp", str(port.target_port or port.port)) for port in balancer.ports.values())


def _rule(direction: str, protocol: str, port: str | None, ranges: list[str]) -> Json:
    ends = {"source_ips" if direction == "in" else "destination_ips": ranges}
    return {"direction": direction, "protocol": protocol} | ({"port": port} if port else {}) | ends


def same_rules(one: list[Json], other: list[Json]) -> bool:
    def essence(rule: Json) -> object:
        ranges = (*rule.get("source_ips", ()), *rule.get("destination_ips", ()))
        return rule["direction"], rule["protocol"], rule.get("port"), frozenset(map(ip_network, ranges))

    return set(map(essence, one)) == set(map(essence, other))


def firewall(wishes: Wishes, newcomers: Iterable[str]) -> Steps:
    if wishes.firewall is None:
        return
    name = wishes.firewall.name
    brought = wishes.project.brought.get("firewall")
    item = brought or wishes.project.own("firewalls").get(name)
    bare = [
        {"type": "server", "server": {"id": server["id"]}}
        for server in wishes.servers.values()
        if (server["public_net"]["ipv4"] or server["public_net"]["ipv6"])
        and not any(item and x["id"] == item["id"] for x in server["public_net"].get("firewalls", ()))
    ]
    calls = [Call("apply_to_resources", {"apply_to": bare})] * bool(bare)
    if brought:
        action = Ensure(wishes.cloud, "firewalls", name, calls=tuple(calls))
        step = Step(id="firewall", title=f"apply the firewall {name}", reason="some servers lack it", action=action)
        yield from [step] * bool(calls)
        return
    wanted = rules(wishes)
    calls += [Call("set_rules", {"rules": wanted})] * bool(item and not same_rules(item["rules"], wanted))
    body = {"rules": wanted, "labels": wishes.labels()}
    # After the network, whose unique name decides between two first runs.
    yield from wishes.ensure("firewall", "firewalls", name, "the firewall", body, calls, needs=("network",))
    if _talks_in_public(wishes) and not wishes.record.control_planes.keys().isdisjoint(newcomers):
        yield set_rules(wishes, "firewall-peers", "let the new control planes reach etcd", needs=(LEARN,))


def pool_rules(wishes: Wishes) -> dict[str, tuple[str, list[Json]]]:
    """The name and the rules of each balancer pool's own firewall, which adds to that of all."""
    has_own = wishes.firewall and "firewall" not in wishes.project.brought
    return {
        pool: (f"{wishes.record.prefix}.{pool}", [_rule(*traffic, ranges) for traffic, ranges in opened.items()])
        for pool, opened in (of_balancer_pools(wishes.spec) if has_own else {}).items()
    }


def pool_firewalls(wishes: Wishes) -> Steps:
    """They only open here. A port may be in use until the run's end."""
    for pool, (name, wanted) in pool_rules(wishes).items():
        item = wishes.project.own("firewalls").get(name)
        place = {"type": "label_selector", "label_selector": {"selector": wishes.selector(POOL_LABEL, pool)}}
        lacking = [rule for rule in wanted if item and not any(same_rules([rule], [x]) for x in item["rules"])]
        calls = [Call("set_rules", {"rules": [*item["rules"], *lacking]})] if item and lacking else []
        calls += [Call("apply_to_resources", {"apply_to": [place]})] * bool(item and not item["applied_to"])
        body = {"rules": wanted, "labels": wishes.labels(), "apply_to": [place]}
        what = f"the firewall of {pool}"
        yield from wishes.ensure(f"firewall:{pool}", "firewalls", name, what, body, calls, needs=("firewall",))


def closing_pools(wishes: Wishes) -> Steps:
    for pool, (name, wanted) in pool_rules(wishes).items():
        item = wishes.project.own("firewalls").get(name)
        if item and not same_rules([*item["rules"], *wanted], wanted):
            action = Ensure(wishes.cloud, "firewalls", name, calls=(Call("set_rules", {"rules": wanted}),))
            title = f"close what the firewall of {pool} no longer needs open"
            yield Step(id=f"firewall-close:{pool}", title=title, reason="its balancers change", action=action)


def set_rules(wishes: Wishes, step_id: str, title: str, needs: tuple[str, ...] = ()) -> Step[object]:
    call = Call("set_rules", {"rules": rules(wishes)})
    action = Ensure(wishes.cloud, "firewalls", wishes.record.prefix, calls=(call,))
    return Step(id=step_id, title=title, reason="the nodes change", action=action, needs=needs)
