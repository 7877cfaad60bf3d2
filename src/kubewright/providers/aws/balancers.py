"""Network load balancers, with their listeners and targets."""

from collections.abc import Iterator

from kubewright.providers.aws import firewall, names
from kubewright.providers.aws.network import Network
from kubewright.providers.aws.wishes import Wishes, machine_part
from kubewright.providers.firewall_rules import ANYWHERE
from kubewright.spec.cloud_keys import Balancer, BalancerPort
from kubewright.spec.nodes import Node, role_count
from kubewright.spec.values import API_PORT
from kubewright.tofu.config import Block, Expression, Part

_KUBELET = 10250  # A UDP port cannot be tried, so this one stands for it.


def balancers(wishes: Wishes, network: Network, nodes_group: Block | None) -> Iterator[Block]:
    for key, balancer in (wishes.spec.balancers or {}).items():
        if not balancer.existing:
            yield from _balancer(wishes, network, nodes_group, key, balancer)
    for node in wishes.nodes.values():
        arns = {wishes.holdings.region.target_groups[given] for given in node.server.target_groups or ()}
        yield from (_target(node, names.short(arn), arn) for arn in sorted(arns))


def _ports(wishes: Wishes, key: str, balancer: Balancer) -> Iterator[BalancerPort]:
    spec = wishes.spec
    planes, workers = (
        tuple(name for name, x in spec.pools.items() if x.role == role) for role in ("control-plane", "worker")
    )
    if key == spec.api.balancer:
        yield BalancerPort.model_construct(port=API_PORT, pools=planes, allow=spec.api.allow)
    for port in balancer.ports.values():
        yield port.model_copy(update={"pools": port.pools or (workers if role_count(spec, "worker") else planes)})


def _balancer(
    wishes: Wishes, network: Network, nodes_group: Block | None, key: str, balancer: Balancer
) -> Iterator[Block]:
    step = "balancer" if key == wishes.spec.api.balancer else f"balancer:{key}"
    part = Part(step, f"the balancer {key}", ("balancers", key))
    check = balancer.health_check
    yield (group := firewall.group(wishes, network, f"balancer-{key}", part))
    arguments = {
        "name": balancer.name or wishes.name(key, 32),
        "load_balancer_type": "network",
        "internal": not balancer.public,
        "ip_address_type": "ipv4" if wishes.stack == "ipv4" else "dualstack",
        "subnets": balancer.subnets or [subnet for _, subnet in sorted(network.subnets.items())],
        "security_groups": [group["id"]],
        "enable_cross_zone_load_balancing": True,  # Or a zone with no healthy target would answer nobody.
    }
    yield (
        front := wishes.tagged(
            "aws_lb", key, arguments | (balancer.extra or {}), part, balancer.name, after=network.way_out
        )
    )
    for port in _ports(wishes, key, balancer):
        target = port.target_port or port.port
        tried = target if port.protocol == "tcp" else _KUBELET
        yield from firewall.rules(
            wishes, group, ("in", port.protocol, str(port.port)), ANYWHERE if port.allow is None else port.allow, part
        )
        for traffic in ((port.protocol, str(target)), ("tcp", str(tried))):
            yield from firewall.rules(
                wishes, group, ("out", *traffic), [nodes_group] if nodes_group else ANYWHERE, part
            )
            yield from firewall.rules(wishes, nodes_group, ("in", *traffic), [group], part) if nodes_group else ()
        # What a group cannot change is in its name, so that the listener moves to a new one before the old one goes.
        name = f"{key}-{port.port}-{port.protocol}-{target}"
        settings = {
            "name": wishes.name(name, 32),
            "vpc_id": network.vpc,
            "port": target,
            "protocol": port.protocol.upper(),
            # By its id, an instance would need a primary IPv6 address, which the provider cannot give it at launch.
            **({"ip_address_type": "ipv6", "target_type": "ip"} if wishes.stack == "ipv6" else {}),
            "proxy_protocol_v2": port.proxy_protocol,
            "deregistration_delay": "30",
            "health_check": {
                "protocol": "TCP",
                "port": str(tried),
                "interval": check.interval,
                "timeout": check.timeout,
                "healthy_threshold": 2,
                "unhealthy_threshold": check.retries,
            },
        }
        yield (targets := wishes.tagged("aws_lb_target_group", name, settings, part))
        listener = {
            "load_balancer_arn": front["arn"],
            "port": port.port,
            "protocol": port.protocol.upper(),
            "default_action": {"type": "forward", "target_group_arn": targets["arn"]},
        }
        yield wishes.tagged("aws_lb_listener", f"{key}-{port.port}", listener, part)
        yield from (
            _target(x, targets.name, targets["arn"], "ipv6_addresses[0]" if wishes.stack == "ipv6" else "id")
            for x in wishes.nodes.values()
            if x.pool in (port.pools or ())
        )


def _target(node: Node, group: str, arn: str, by: str = "id") -> Block:
    arguments = {"target_group_arn": arn, "target_id": Expression(f"aws_instance.{names.block_name(node.name)}.{by}")}
    return Block("aws_lb_target_group_attachment", names.block_name(node.name, group), arguments, machine_part(node))
