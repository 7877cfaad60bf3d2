"""What a cloud's firewall lets through between the nodes and the outside."""

from collections.abc import Iterable, Mapping

from kubewright.hosts.api_address import API_PORT
from kubewright.spec.cloud_keys import Firewall
from kubewright.spec.model import ClusterSpec
from kubewright.spec.wiring import wiring_of

ANYWHERE = ("0.0.0.0/0", "::/0")
Traffic = tuple[str, str, str | None]  # The direction, the protocol, and the port or ports.
_RESTRICTED = (("icmp", None), ("tcp", "53"), ("udp", "53"), ("tcp", "80"), ("tcp", "443"), ("udp", "123"))


def open_ranges(
    spec: ClusterSpec, ssh_ports: Iterable[int], more: Mapping[Traffic, Iterable[str]]
) -> dict[Traffic, list[str]]:
    """With `egress: open` there is no rule for the way out. The file's own rules replace all others."""
    settings = spec.firewall or Firewall()
    found: dict[Traffic, Iterable[str]] = {("in", "tcp", str(x)): spec.ssh.allow or ANYWHERE for x in sorted(ssh_ports)}
    found["in", "tcp", str(API_PORT)] = ANYWHERE if spec.api.allow is None else spec.api.allow
    found["in", "icmp", None] = ANYWHERE * settings.icmp
    found |= {("out", protocol, port): ANYWHERE for protocol, port in _RESTRICTED}
    found |= more
    for rule in wiring_of(spec).firewall:
        key = rule.direction, rule.protocol, rule.port
        found[key] = (*found.get(key, ()), *rule.ranges)
    found = {key: ranges for key, ranges in found.items() if key[0] == "in" or settings.egress == "restricted"}
    own: dict[Traffic, list[str]] = {}
    for rule in settings.rules.values():
        own.setdefault((rule.direction, rule.protocol, rule.port), []).extend(rule.ranges)
    return {key: sorted(set(ranges)) for key, ranges in (found | own).items() if ranges}
