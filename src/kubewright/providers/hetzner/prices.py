"""What things cost a month, without VAT, by the API's own prices."""

from decimal import Decimal

from kubewright.providers.hetzner.api import Json


def monthly(priced: Json, location: str) -> Decimal:
    prices = (Decimal(x["price_monthly"]["net"]) for x in priced["prices"] if x["location"] == location)
    return next(prices, Decimal(0))


def address(pricing: Json, kind: str, location: str) -> Decimal:
    return sum((monthly(item, location) for item in pricing[kind] if item["type"] == "ipv4"), Decimal(0))


def backups(pricing: Json, server_type: Json, location: str) -> Decimal:
    return monthly(server_type, location) * Decimal(pricing["server_backup"]["percentage"]) / 100


def server(pricing: Json, server_type: Json, location: str, *, has_ipv4: bool, has_backups: bool) -> Decimal:
    extras = (
        address(pricing, "primary_ips", location) * has_ipv4 + backups(pricing, server_type, location) * has_backups
    )
    return monthly(server_type, location) + extras


def storage(pricing: Json, kind: str, gigabytes: float) -> Decimal:
    return Decimal(pricing[kind]["price_per_gb_month"]["net"]) * Decimal(str(gigabytes))


def of(pricing: Json, kind: str, item: Json) -> Decimal:
    match kind:
        case "servers":
            extras = {"has_ipv4": bool(item["public_net"]["ipv4"]), "has_backups": bool(item["backup_window"])}
            return server(pricing, item["server_type"], item["location"]["name"], **extras)
        case "load_balancers":
            return monthly(item["load_balancer_type"], item["location"]["name"])
        case "volumes":
            return storage(pricing, "volume", item["size"])
        case "images":
            return storage(pricing, "image", item["image_size"] or 0)
        case "floating_ips":
            return address(pricing, "floating_ips", item["home_location"]["name"])
    return Decimal(0)
