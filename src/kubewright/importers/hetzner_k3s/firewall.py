"""Who reaches the servers."""

from collections.abc import Iterator
from ipaddress import ip_network

from kubewright.importers.hetzner_k3s.layouts import Config
from kubewright.importers.naming import free_name
from kubewright.importers.settings import Settings
from kubewright.importers.source import Document

Ranges = list[str] | None  # None is anyone.
_ALLOWED = "networking.allowed_networks"
_ALL_PORTS = "1-65535"


def allowed(old: Config, what: str) -> Ranges:
    ranges = _ranges(*old.at(f"{_ALLOWED}.{what}"))
    if ranges == [] and what == "ssh":
        old.unsupported(f"{_ALLOWED}.ssh", "It has no range, and kubewright needs SSH. Write yours into ssh.allow.")
        old.source.note("SSH is open to the whole internet until you set ssh.allow.")
        return None
    return None if ranges and "0.0.0.0/0" in ranges else ranges


def _ranges(old: Settings, key: str) -> Ranges:
    if not old.has(key):
        return None
    kept = []
    for text in old.texts(key, []):
        try:
            kept.append(str(ip_network(text.strip(), strict=False)))
        except ValueError:
            old.unsupported(key, "An entry is no range, and is left out. Write it like 203.0.113.0/24.")
    return list(dict.fromkeys(kept))


def firewall(old: Config, built_in: dict[str, Ranges], shares_images: bool) -> Document | None:
    """`built_in` has who may reach each TCP port that kubewright opens itself."""
    rules = dict(_node_ports(old))
    if shares_images:
        rules["registry-mirror"] = {"port": 5001}
    for rule in old.root.section("networking").section("allowed_networks").sections("custom_firewall_rules"):
        if made := _rule(rule, built_in):
            unnamed = "-".join(filter(None, (made["protocol"], made["port"])))
            rules[free_name(rule.text("description", unnamed), rules, "rule")] = made
    if is_restricted := any(rule.get("direction") == "out" for rule in rules.values()):
        old.source.note("Beside your outgoing rules, firewall.egress lets DNS, HTTP, HTTPS, NTP and ICMP out.")
    return {"egress": "restricted" if is_restricted else None, "rules": rules} if rules else None


def _node_ports(old: Config) -> Iterator[tuple[str, Document]]:
    if not old.flag("networking.node_port_firewall_enabled", not old.is_flat):
        old.idle("The firewall opens no node ports.", "networking.node_port_range")
        return
    ports = old.text("networking.node_port_range", "30000-32767")
    yield from ((f"node-ports-{protocol}", {"protocol": protocol, "port": ports}) for protocol in ("tcp", "udp"))


def _rule(old: Settings, built_in: dict[str, Ranges]) -> Document | None:
    direction = old.text("direction", "in").lower()
    protocol = old.text("protocol", "tcp").lower()
    key, other = ("destination_ips", "source_ips") if direction == "out" else ("source_ips", "destination_ips")
    port = old.text("port", "any").replace("any", _ALL_PORTS) if protocol in ("tcp", "udp") else None
    old.idle("It has no effect in this rule.", other, *["port"] * (port is None))
    if not (ranges := _ranges(old, key)):
        old.idle("The rule has no range, so it lets nothing through.", "description", "direction", "protocol", "port")
        return None
    # A rule here takes the place of a built-in one for the same port, where there it added to it.
    others: Ranges = []
    if direction == "in":
        others = None if protocol == "icmp" else built_in.get(port or "", []) if protocol == "tcp" else []
    if others is None:
        old.idle("This is open to anyone already.")
        return None
    return {"direction": direction, "protocol": protocol, "port": port, "ranges": [*dict.fromkeys(others + ranges)]}
