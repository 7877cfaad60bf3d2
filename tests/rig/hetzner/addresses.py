"""Public addresses and their reverse DNS. No range here is routed on the internet."""

import ipaddress
import itertools
import re

from tests.rig.hetzner.errors import invalid
from tests.rig.hetzner.labels import HOSTNAME

RANGES = ("203.0.113.0/24", "198.51.100.0/24", "192.0.2.0/24", "198.18.0.0/15")


class PublicAddresses:
    def __init__(self):
        self.range, self._taken, self._prefixes = RANGES[0], set(), itertools.count(1)

    def take(self, version):
        """The lowest free IPv4 address, so that a new server gets a deleted one's, as it often does at Hetzner."""
        if version == "ipv6":
            return f"2001:db8:{next(self._prefixes):x}::/64"
        # A range's first host is left for the gateway of real hosts.
        ranges = map(ipaddress.ip_network, (self.range, *RANGES[1:]))
        numbers = itertools.chain.from_iterable(range(int(each[2]), int(each[-1])) for each in ranges)
        number = next(itertools.filterfalse(self._taken.__contains__, numbers))
        self._taken.add(number)
        return str(ipaddress.ip_address(number))

    def release(self, address):
        if ":" not in address:
            self._taken.discard(int(ipaddress.ip_address(address)))


def parse_range(text, field):
    try:
        if "/" in text:
            return ipaddress.ip_network(text)
    except (TypeError, ValueError):
        pass
    raise invalid(field, f"{text} is not a CIDR block with empty host bits")


def parse_address(text, field):
    try:
        return ipaddress.ip_address(str(text))
    except ValueError:
        raise invalid(field, f"{text} is not an IP address") from None


def default_pointers(address):
    if ":" in address:
        return []
    return [{"ip": address, "dns_ptr": f"static.{'.'.join(reversed(address.split('.')))}.clients.example.net"}]


def owns(block, address):
    return parse_address(address, "ip") in ipaddress.ip_network(block)


def requested_pointers(body):
    name = body.get("dns_ptr")
    if name is None:
        return default_pointers(body["ip"])
    if not re.fullmatch(HOSTNAME, name) or "." not in name:
        raise invalid("dns_ptr", "must be a fully qualified domain name")
    return [{"ip": body["ip"], "dns_ptr": name}]
