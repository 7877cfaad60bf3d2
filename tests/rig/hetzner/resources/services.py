"""A load balancer's services, with the API's defaults filled in."""

from tests.rig.hetzner.errors import ApiError, invalid, over_limit

HTTP = {"cookie_name": "HCLBSTICKY", "cookie_lifetime": 300, "timeout_idle": 50, "sticky_sessions": False}
HTTP_CHECK = {"domain": None, "path": "/", "response": "", "status_codes": ["2??", "3??"], "tls": False}
CHECK_BOUNDS = {"port": (1, 65535), "interval": (3, 60), "timeout": (1, 60), "retries": (1, 5)}


def added(balancer, body):
    service = _complete(body, {})
    if any(each["listen_port"] == service["listen_port"] for each in balancer["services"]):
        raise ApiError("source_port_already_used", "the source port is already in use")
    if len(balancer["services"]) >= balancer["load_balancer_type"]["max_services"]:
        raise over_limit("services_per_load_balancer")
    return [*balancer["services"], service]


def updated(balancer, body):
    old = _find(balancer, body)
    return [_complete(body, old) if each is old else each for each in balancer["services"]]


def without(balancer, body):
    old = _find(balancer, body)
    return [each for each in balancer["services"] if each is not old]


def _find(balancer, body):
    for service in balancer["services"]:
        if service["listen_port"] == body["listen_port"]:
            return service
    raise ApiError("not_found", "service not found")


def _complete(body, old):
    protocol = body.get("protocol") or old.get("protocol") or body["protocol"]
    if protocol == "https":
        raise invalid("http.certificates", "https needs a certificate, and the project has none")
    defaults = {"listen_port": 80, "destination_port": 80} if protocol == "http" else {}
    service = {"proxyprotocol": False} | defaults | old | body
    for field in ("listen_port", "destination_port"):
        if not 1 <= service.get(field, 0) <= 65535:
            raise invalid(field, "must be between 1 and 65535")
    usual = {"protocol": protocol, "port": service["destination_port"], "interval": 15, "timeout": 10, "retries": 3}
    service["health_check"] = _health_check(body.get("health_check", {}), old.get("health_check", usual))
    service.pop("http", None)
    return service | ({"http": HTTP | old.get("http", {}) | body.get("http", {})} if protocol == "http" else {})


def _health_check(body, old):
    check = old | body
    for field, (least, most) in CHECK_BOUNDS.items():
        if not least <= check[field] <= most:
            raise invalid(f"health_check.{field}", f"must be between {least} and {most}")
    if check["timeout"] > check["interval"]:
        raise invalid("health_check.timeout", "must not be longer than the interval")
    check.pop("http", None)
    if check["protocol"] == "http":
        check["http"] = HTTP_CHECK | old.get("http", {}) | body.get("http", {})
    return check
