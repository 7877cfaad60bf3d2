"""What Hetzner sells, and where. Names and sizes follow the real offer; ids and prices are made up."""

from tests.rig.hetzner.clock import timestamp
from tests.rig.hetzner.errors import ApiError, invalid

LOCATIONS = {
    "fsn1": ("Falkenstein", "DE", "eu-central", 50.48, 12.37),
    "nbg1": ("Nuremberg", "DE", "eu-central", 49.45, 11.08),
    "hel1": ("Helsinki", "FI", "eu-central", 60.17, 24.94),
    "ash": ("Ashburn, VA", "US", "us-east", 39.05, -77.49),
    "hil": ("Hillsboro, OR", "US", "us-west", 45.54, -122.95),
    "sin": ("Singapore", "SG", "ap-southeast", 1.28, 103.83),
}
ZONES = {zone for _, _, zone, _, _ in LOCATIONS.values()}
EUROPE, AMERICA = ("fsn1", "nbg1", "hel1"), ("ash", "hil")
SURCHARGES = {"ash": 1.2, "hil": 1.2, "sin": 1.5}

# By where they are sold: name, cores, memory, disk, and monthly price in Europe.
SERVER_TYPES = {
    AMERICA: [
        ("cpx11", 2, 2, 40, 4.49),
        ("cpx21", 3, 4, 80, 8.99),
        ("cpx31", 4, 8, 160, 15.99),
        ("cpx41", 8, 16, 240, 29.99),
        ("cpx51", 16, 32, 360, 59.99),
    ],
    tuple(LOCATIONS): [
        ("ccx13", 2, 8, 80, 11.99),
        ("ccx23", 4, 16, 160, 23.99),
        ("ccx33", 8, 32, 240, 47.99),
        ("ccx43", 16, 64, 360, 95.99),
        ("ccx53", 32, 128, 600, 191.99),
        ("ccx63", 48, 192, 960, 287.99),
    ],
    (*EUROPE, "sin"): [
        ("cpx12", 1, 2, 40, 4.49),
        ("cpx22", 2, 4, 80, 5.99),
        ("cpx32", 4, 8, 160, 10.49),
        ("cpx42", 8, 16, 320, 19.49),
        ("cpx52", 12, 24, 480, 27.99),
        ("cpx62", 16, 32, 640, 38.49),
    ],
    EUROPE: [
        ("cx22", 2, 4, 40, 3.29),
        ("cx32", 4, 8, 80, 6.29),
        ("cx42", 8, 16, 160, 15.89),
        ("cx52", 16, 32, 320, 31.89),
        ("cax11", 2, 4, 40, 3.29),
        ("cax21", 4, 8, 80, 5.99),
        ("cax31", 8, 16, 160, 11.99),
        ("cax41", 16, 32, 320, 23.99),
        ("cx23", 2, 4, 40, 2.99),
        ("cx33", 4, 8, 80, 4.99),
        ("cx43", 8, 16, 160, 8.99),
        ("cx53", 16, 32, 320, 16.99),
    ],
}
RETIRED = ("cx22", "cx32", "cx42", "cx52")
# Name, services, targets, certificates, connections, monthly price.
BALANCER_TYPES = [
    ("lb11", 5, 25, 10, 10_000, 5.39),
    ("lb21", 15, 75, 25, 20_000, 16.4),
    ("lb31", 30, 150, 50, 40_000, 32.9),
]
VAT, TRAFFIC, DAY = 19, 20 * 2**40, 86_400


def money(net):
    return {"net": f"{net:.10f}", "gross": f"{net * (1 + VAT / 100):.16f}"}


def price(location, monthly):
    return {"location": location, "price_hourly": money(round(monthly / 624, 4)), "price_monthly": money(monthly)}


def prices_with_traffic(locations, monthly):
    traffic = {"included_traffic": TRAFFIC, "price_per_tb_traffic": money(1)}
    return [price(name, round(monthly * SURCHARGES.get(name, 1), 2)) | traffic for name in locations]


def find(items, id_or_name, field):
    for item in items:
        if str(id_or_name) in (str(item["id"]), item["name"]):
            return item
    raise invalid(field, f"unknown {field.replace('_', ' ')} {id_or_name}")


class Catalogue:
    def __init__(self, clock):
        self._clock, self._sold_out = clock, set()
        self.locations = [self._location(number, name) for number, name in enumerate(LOCATIONS, 1)]
        rows = [(where, *row) for where, rows in SERVER_TYPES.items() for row in rows]
        self.server_types = [self._server_type(number, *row) for number, row in enumerate(rows, 101)]
        self.load_balancer_types = [self._balancer_type(number, *row) for number, row in enumerate(BALANCER_TYPES, 1)]
        for name in RETIRED:
            self.retire(name)

    def location(self, id_or_name, field="location"):
        return find(self.locations, id_or_name, field)

    def server_type(self, id_or_name):
        return find(self.server_types, id_or_name, "server_type")

    def check_orderable(self, server_type, location):
        offer = next((offer for offer in server_type["locations"] if offer["name"] == location["name"]), None)
        if not offer:
            raise invalid("server_type", "unsupported location for server type")
        if offer["deprecation"] and offer["deprecation"]["unavailable_after"] <= timestamp(self._clock.now()):
            raise invalid("server_type", f"server type {server_type['id']} is deprecated")
        if (server_type["name"], location["name"]) in self._sold_out:
            raise ApiError("resource_unavailable", "error during placement")

    def sell_out(self, name, location, advertised):
        for offer in self._offers(name, location):
            self._sold_out.add((name, offer["name"]))
            offer["available"] = not advertised

    def restock(self, name, location):
        for offer in self._offers(name, location):
            self._sold_out.discard((name, offer["name"]))
            offer["available"] = True

    def retire(self, name, location=None, in_days=-1):
        end = self._clock.now() + in_days * DAY
        notice = {"announced": timestamp(min(end - 90 * DAY, self._clock.now())), "unavailable_after": timestamp(end)}
        for offer in self._offers(name, location):
            offer.update(deprecation=notice, recommended=False, available=offer["available"] and in_days > 0)
        server_type = self.server_type(name)
        if all(offer["deprecation"] for offer in server_type["locations"]):
            server_type.update(deprecated=True, deprecation=notice)

    def drop(self, name):
        self.retire(name)
        self.server_types.remove(self.server_type(name))

    @property
    def datacenters(self):
        return [self._datacenter(location) for location in self.locations]

    @property
    def pricing(self):
        def of(types):
            return [{key: each[key] for key in ("id", "name", "prices")} for each in types]

        def floating(monthly):
            return [{"location": name, "price_monthly": money(monthly)} for name in LOCATIONS]

        return {
            "currency": "EUR",
            "vat_rate": f"{VAT:.6f}",
            "primary_ips": [
                {"type": version, "prices": [price(name, monthly) for name in LOCATIONS]}
                for version, monthly in (("ipv4", 0.5), ("ipv6", 0))
            ],
            "floating_ips": [{"type": "ipv4", "prices": floating(3)}, {"type": "ipv6", "prices": floating(1)}],
            "floating_ip": {"price_monthly": money(3)},
            "image": {"price_per_gb_month": money(0.011)},
            "volume": {"price_per_gb_month": money(0.044)},
            "server_backup": {"percentage": "20.0000000000"},
            "server_types": of(self.server_types),
            "load_balancer_types": of(self.load_balancer_types),
        }

    def _offers(self, name, location):
        offers = self.server_type(name)["locations"]
        return [find(offers, location, "location")] if location else offers

    def _location(self, number, name):
        fields = dict(zip(("city", "country", "network_zone", "latitude", "longitude"), LOCATIONS[name], strict=True))
        return {"id": number, "name": name, "description": f"{fields['city']} DC Park 1"} | fields

    def _server_type(self, number, where, name, cores, memory, disk, monthly):
        offer = {"deprecation": None, "recommended": True, "available": True}
        return {
            "id": number,
            "name": name,
            "description": name.upper(),
            "cores": cores,
            "memory": memory,
            "disk": disk,
            "storage_type": "local",
            "cpu_type": "dedicated" if name.startswith("ccx") else "shared",
            "category": {"ccx": "general_purpose", "cpx": "regular_purpose"}.get(name[:3], "cost_optimized"),
            "architecture": "arm" if name.startswith("cax") else "x86",
            "deprecated": False,
            "deprecation": None,
            "prices": prices_with_traffic(where, monthly),
            "locations": [{"id": self.location(each)["id"], "name": each} | offer for each in where],
        }

    def _balancer_type(self, number, name, services, targets, certificates, connections, monthly):
        return {
            "id": number,
            "name": name,
            "description": name.upper(),
            "max_services": services,
            "max_targets": targets,
            "max_assigned_certificates": certificates,
            "max_connections": connections,
            "deprecated": None,
            "deprecation": None,
            "prices": prices_with_traffic(LOCATIONS, monthly),
        }

    def _datacenter(self, location):
        here = {
            server_type["id"]: offer["available"]
            for server_type in self.server_types
            for offer in server_type["locations"]
            if offer["id"] == location["id"]
        }
        available = [number for number in here if here[number]]
        return {
            "id": location["id"],
            "name": f"{location['name']}-dc1",
            "description": f"{location['city']} virtual DC 1",
            "location": location,
            "server_types": {"supported": list(here), "available": available, "available_for_migration": available},
        }
