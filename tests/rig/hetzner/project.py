"""Everything that one Hetzner project holds, and the rules that all kinds of resource share."""

import itertools
from collections import defaultdict

from tests.rig.hetzner import labels
from tests.rig.hetzner.actions import Actions
from tests.rig.hetzner.addresses import PublicAddresses
from tests.rig.hetzner.catalogue import Catalogue
from tests.rig.hetzner.clock import timestamp
from tests.rig.hetzner.errors import ApiError, invalid, not_unique, over_limit

# None is no limit. Real projects start with far lower quotas, which differ by account.
LIMITS = {"firewalls": 50, "networks": 50, "placement_groups": 50} | dict.fromkeys(
    ("servers", "cores", "floating_ips", "images", "load_balancers", "primary_ips", "ssh_keys", "volumes")
)


class Resource(dict):
    """Its items are fields that the API shows. Its attributes are what the API keeps to itself."""

    kind = None
    __eq__, __ne__, __hash__ = object.__eq__, object.__ne__, object.__hash__


class Project:
    def __init__(self, clock, machines):
        self.clock, self.machines, self.limits = clock, machines, dict(LIMITS)
        self.catalogue, self.actions, self.addresses = Catalogue(clock), Actions(clock), PublicAddresses()
        # The OpenAPI file says 204, but hcloud 2.27 expects an action. A client has to cope with both.
        self.balancer_deletion_is_action = False
        self._held, self._numbers = defaultdict(dict), itertools.count(1001)

    def all(self, kind):
        return list(self._held[kind].values())

    def holds(self, item):
        return item["id"] in self._held[item.kind]

    def get(self, kind, number):
        if number not in self._held[kind]:
            raise ApiError("not_found", f"{kind.removesuffix('s')} with ID '{number}' not found")
        return self._held[kind][number]

    def matching(self, kind, selector):
        matches = labels.selector(selector)
        return [item for item in self._held[kind].values() if matches(item["labels"])]

    def check_name(self, kind, name, but=None):
        if not isinstance(name, str) or not name.strip():
            raise invalid("name", "must not be empty")
        if any(item["name"] == name and item is not but for item in self._held[kind].values()):
            raise not_unique("name", f"{kind.removesuffix('s').replace('_', ' ')} name is already used")

    def check_quota(self, name, more=1, used=None):
        used = len(self._held[name]) if used is None else used
        if more and self.limits.get(name) is not None and used + more > self.limits[name]:
            raise over_limit(name.removesuffix("s"))

    def check_idle(self, item):
        if not self.actions.locked(item):
            return
        if item.kind in ("networks", "firewalls"):
            raise ApiError("conflict", "the resource has changed during the request, please retry")
        raise ApiError("locked", f"cannot perform operation because {item.kind.removesuffix('s')} is locked")

    def draft(self, kind, body, **fields):
        """A resource that passed the common checks. It does not exist until it is added."""
        if "name" not in fields:
            self.check_name(kind, body["name"])
            self.check_quota(kind)
            fields["name"] = body["name"]
        item = Resource(id=next(self._numbers), created=timestamp(self.clock.now()), **fields)
        item.kind, item["labels"] = kind, labels.checked(body.get("labels", {}))
        return item

    def add(self, item):
        self._held[item.kind][item["id"]] = item
        return item

    def remove(self, item):
        self._held[item.kind].pop(item["id"], None)

    def change(self, command, item, **fields):
        """The reply to a request whose action only sets some fields."""
        return {"action": self.actions.start(command, [item], lambda: item.update(fields))}
