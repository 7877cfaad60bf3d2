"""Who reaches the cluster: SSH, the API and the firewall."""

from collections.abc import Iterable
from ipaddress import ip_network
from typing import Any

from kubewright.importers.kube_hetzner.module import Module, filled, is_on
from kubewright.importers.kube_hetzner.sizes import Sizes
from kubewright.importers.naming import free_name
from kubewright.importers.source import Document
from kubewright.importers.values import unknown_in
from kubewright.spec.rancher_config import one_or_more

_ANYWHERE = {"0.0.0.0/0", "::/0"}
_RULES = "extra_firewall_rules"
_OF_THE_BALANCER = ("control_plane_lb_type", "control_plane_lb_enable_public_interface")


def ways_in(module: Module, sizes: Sizes) -> Document:
    settings = module.settings
    allow = _allowed(module, "firewall_kube_api_source")
    address = settings.text("kubeconfig_server_address")
    balancer = _api_balancer(module, sizes, allow is not None)
    if address:
        module.note("api.address leads to the running cluster. Point it at the new one, or use another at first.")
    api = filled({"address": address, "balancer": None if balancer is None else "api"})
    return filled(
        {
            "ssh": _ssh(module),
            "api": api if allow is None else api | {"allow": allow},
            "balancers": None if balancer is None else {"api": balancer},
            "firewall": _firewall(module, sizes),
        }
    )


def balancer_location(module: Module, sizes: Sizes) -> str | None:
    """None where kubewright chooses the same, or where the old default is in another zone."""
    default = "fsn1" if module.release < (2, 18, 5) else "nbg1"
    is_european = sizes.home in ("fsn1", "nbg1", "hel1")
    location = module.settings.text("load_balancer_location", default if is_european else sizes.home)
    return None if location == sizes.home else location


def _ssh(module: Module) -> Document:
    settings = module.settings
    allow = _allowed(module, "firewall_ssh_source")
    if allow == []:
        module.note("SSH is open to all, since kubewright needs it. Set ssh.allow to where you run it from.")
        why = "It lets in no known address, and kubewright needs SSH. Set ssh.allow."
        settings.unsupported("firewall_ssh_source", why)
    key = settings.take("ssh_private_key")
    reference = module.secret(key, "SSH_PRIVATE_KEY", "the private key for SSH") if key else None
    if path := settings.text("private_key"):
        is_path = "PRIVATE KEY" not in path
        reference = {"file": module.source.path_in_result(path)} if is_path else module.secret(path, "SSH_KEY", "a key")
    return filled({"port": settings.number("ssh_port"), "private_key": reference, "allow": allow})


def _allowed(module: Module, key: str) -> list[str] | None:
    """None for everyone. What cannot be known lets nobody in."""
    settings = module.settings
    if not settings.has(key):
        return [] if key in module.nulls else None
    ranges = _ranges(module, key, settings.texts(key, []))
    return None if set(ranges) >= _ANYWHERE else ranges


def _ranges(module: Module, key: str, texts: Iterable[Any]) -> list[str]:
    ranges = []
    for text in texts:
        try:
            ranges.append(str(ip_network(str(text).strip(), strict=False)))
        except ValueError:
            module.settings.unsupported(key, "An entry that is no address range is left out. Write the range itself.")
    return list(dict.fromkeys(ranges))


def _api_balancer(module: Module, sizes: Sizes, is_restricted: bool) -> Document | None:
    settings = module.settings
    if settings.flag("use_control_plane_lb"):
        is_public = settings.flag(_OF_THE_BALANCER[1], True)
        if is_public and is_restricted:
            module.note("As in kube-hetzner, the API's balancer has no firewall, so api.allow does not cover it.")
        machine = settings.text(_OF_THE_BALANCER[0])
        location = balancer_location(module, sizes)
        return filled({"machine": machine, "location": location, "public": is_public})
    settings.idle("use_control_plane_lb is off.", *_OF_THE_BALANCER)
    if not sizes.is_autoscaled:
        return None
    module.note("The file adds a balancer for the API, which Hetzner bills: autoscaled nodes join through it.")
    if is_restricted:
        module.note(
            "That balancer is private, since it has no firewall, and the kubeconfig has its address. To reach the API"
            " from outside, set api.address to a name that you point at the control planes."
        )
    return {"public": not is_restricted}


def _firewall(module: Module, sizes: Sizes) -> Document:
    settings = module.settings
    rules = dict[str, Document]()
    for name, rule in _rules(module, sizes):
        rules[free_name(name, rules, "rule")] = rule
    is_restricted = settings.flag("restrict_outbound_traffic", True)
    if not is_restricted and any(rule.get("direction") == "out" for rule in rules.values()):
        is_restricted = True
        why = "With any outgoing rule, Hetzner drops all else. For an open way out, remove those and firewall.egress."
        settings.unsupported("restrict_outbound_traffic", why)
    answers = is_on(settings, "allow_inbound_icmp", "block_icmp_ping_in", default=module.release < (3,))
    return filled(
        {"egress": "restricted" if is_restricted else None, "icmp": None if answers else False, "rules": rules}
    )


def _rules(module: Module, sizes: Sizes) -> Iterable[tuple[str, Document]]:
    """Of those for the same traffic, the last counts."""
    settings = module.settings
    found = dict[object, tuple[str, Document]]()
    if sizes.has_klipper and settings.text("ingress_controller") == "none":
        found = {("in", "tcp", str(x)): (name, {"port": x}) for name, x in (("http", 80), ("https", 443))}
    settings.value(_RULES)
    for given in one_or_more(settings.peek(_RULES) or []):
        if not isinstance(given, dict) or unknown_in([given.get(key) for key in ("direction", "protocol", "port")]):
            settings.unsupported(_RULES, "A rule that is no map is left out. Add it under firewall.rules.")
            continue
        direction = str(given.get("direction"))
        protocol = str(given.get("protocol"))
        port = str(given.get("port") or "any").replace("any", "1-65535") if protocol in ("tcp", "udp") else None
        texts = one_or_more(given.get("source_ips" if direction == "in" else "destination_ips") or [])
        ranges = _ranges(module, _RULES, texts)
        rule = filled(
            {"direction": direction, "protocol": protocol, "port": int(port) if port and port.isdecimal() else port}
        )
        description = given.get("description")
        name = description if isinstance(description, str) and description else f"{protocol}-{port or direction}"
        found[direction, protocol, port] = name, rule | ({} if set(ranges) >= _ANYWHERE else {"ranges": ranges})
    return found.values()
