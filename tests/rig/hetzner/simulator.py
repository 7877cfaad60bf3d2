"""What a test holds: the endpoint, the knobs, and the record of what was asked."""

import json
import threading
import traceback
from operator import attrgetter
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

from tests.rig.hetzner import contract, controllers, faults, listing, routes
from tests.rig.hetzner.clock import Clock
from tests.rig.hetzner.errors import ApiError, Fields, invalid
from tests.rig.hetzner.machines import Machines
from tests.rig.hetzner.project import Project
from tests.rig.hetzner.rate_limit import RateLimit
from tests.rig.hetzner.resources import KINDS, images, load_balancers
from tests.rig.hetzner.transport import Listener


class Request(NamedTuple):
    """`path` has no /v1, and `query` maps each name to a list. `status` is None if there was no reply."""

    method: str
    path: str
    query: dict
    body: dict | None
    status: int | None = None


def _kept_by(owner, name):
    return property(attrgetter(f"{owner}.{name}"), lambda self, value: setattr(attrgetter(owner)(self), name, value))


class Simulator:
    # Hetzner's tokens have 64 characters, and its CLI insists on that.
    token = "MARKERhetznerToken".ljust(64, "0")
    read_only_token = "MARKERhetznerReadOnlyToken".ljust(64, "0")

    limits = _kept_by("_project", "limits")
    durations = _kept_by("_project.actions", "durations")
    public_range = _kept_by("_project.addresses", "range")
    balancer_deletion_is_action = _kept_by("_project", "balancer_deletion_is_action")
    machines = _kept_by("_machines", "hooks")

    def __init__(self):
        self.requests, self.violations, self.faults, self.page_size = [], [], [], listing.LARGEST_PAGE
        self.clock, self.contract = Clock(self._catch_up), contract.load()
        self._lock, self._machines = threading.RLock(), Machines(self.violations)
        self._project, self._rate_limit = Project(self.clock, self._machines), RateLimit(self.clock)
        images.add_system_images(self._project)
        self._listener = Listener(self._respond, self._settle)
        self.endpoint = f"http://127.0.0.1:{self._listener.server_address[1]}/v1"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._listener.close()
        self._machines.close()

    @property
    def remaining(self):
        return int(self._rate_limit.remaining())

    @remaining.setter
    def remaining(self, count):
        self._rate_limit.set(count)

    def sell_out(self, server_type, location=None, advertised=True):
        """Orders are refused. Unless it is `advertised`, the catalogue still says that the type is available."""
        self._project.catalogue.sell_out(server_type, location, advertised)

    def restock(self, server_type, location=None):
        self._project.catalogue.restock(server_type, location)

    def retire(self, server_type, location=None, in_days=-1):
        self._project.catalogue.retire(server_type, location, in_days)

    def drop(self, server_type):
        self._project.catalogue.drop(server_type)

    def fail(self, nth=None, when=None, how="502-before", times=1, command=None):
        """`nth` counts from 1, among the requests that `when` accepts. `command` picks the action that is to fail."""
        self.faults.append(faults.Fault(nth, when, how, times, command))
        return self.faults[-1]

    def clear_faults(self):
        self.faults.clear()

    def all(self):
        """Every resource that a user made, by kind, as the API shows it."""
        with self._lock:
            self._settle()
            return _copy(
                {
                    name: [kind.view(self._project, item) for item in self._project.all(name) if not _is_stock(item)]
                    for name, kind in KINDS.items()
                }
            )

    def call(self, method, path, body=None):
        """Acts as someone else in the project: uncounted, never faulted, and finished on return. Raises ApiError."""
        with self._lock:
            self._settle()
            durations, self.durations = self.durations, _Instant()
            try:
                url = urlsplit(path)
                body = json.loads(json.dumps(body or {}), object_hook=Fields)
                reply = _copy(routes.answer(self._project, method, url.path, parse_qs(url.query), body)[1])
                self._settle(changed=True)
            finally:
                self.durations = durations
        self._catch_up()
        return reply

    def add(self, kind, **fields):
        """Creates a resource with `call`, and gives it as it then is."""
        number = self.call("POST", f"/{kind}", fields)[kind[:-1]]["id"]
        return self.call("GET", f"/{kind}/{number}")[kind[:-1]]

    add_controller_load_balancer = controllers.add_load_balancer
    add_csi_volume = controllers.add_volume
    add_autoscaled_server = controllers.add_server

    def _settle(self, changed=False):
        with self._lock:
            if self._project.actions.settle() or changed:
                load_balancers.tell_machines(self._project)

    def _catch_up(self):
        # Real hosts take real time. A test that skips time would reach its deadlines before they are up.
        self._settle()
        while self._machines.wait():
            self._settle()
        self._settle()

    def _respond(self, method, target, headers, sent):
        url = urlsplit(target)
        path = url.path.removeprefix("/v1") if url.path.startswith("/v1/") else f"/..{url.path}"
        request = Request(method, path, parse_qs(url.query, keep_blank_values=True), _parse(sent))
        with self._lock:
            try:
                status, body = self._answer_or_fail(request, headers, sent)
            except Exception:
                self._note(request, [f"the simulator broke: {traceback.format_exc()}"])
                status, body = 500, ApiError("server_error", "the simulator broke").body
            self.requests.append(request._replace(status=status))
            if isinstance(body, str):
                return status, {"Content-Type": "text/html"}, body.encode()
            if status and self.contract and not _newer_than_contract(request, status):
                self._note(request, self.contract.bad_reply(request, status, body))
            headers = self._rate_limit.headers() | ({"Content-Type": "application/json"} if body else {})
            content = json.dumps(body).encode() if body else b""
        self._machines.wait_for_balancers()
        return status, headers, content

    def _answer_or_fail(self, request, headers, sent):
        self._settle()
        malformed = self.contract.malformed(request) if self.contract else []
        self._note(request, self.contract.misuse(request) + malformed if self.contract else [])
        if request.path == "/actions" and len(request.query.get("id", [])) > routes.ACTIONS_AT_ONCE:
            self._note(request, [f"more than {routes.ACTIONS_AT_ONCE} ids, of which the rest get no answer"])
        aimed = [fault for fault in self.faults if fault.aims_at(request)]
        fault = aimed[0] if aimed else None
        if fault and fault.how in faults.BEFORE:
            if fault.how == "429":
                self.remaining = 0
            return fault.fire()
        if fault and fault.how == "action":
            self._project.actions.doomed = fault.dooms_one_action()
        try:
            self._admit(request, headers, sent, malformed)
            body = _parse(sent, Fields) or Fields()
            reply = routes.answer(self._project, *request[:3], body, min(self.page_size, listing.LARGEST_PAGE))
        except ApiError as error:
            reply = error.status, error.body
        finally:
            self._project.actions.doomed = lambda command: False
        if request.method != "GET":
            load_balancers.tell_machines(self._project)
        return fault.fire() if fault and fault.how in faults.AFTER else reply

    def _admit(self, request, headers, sent, malformed):
        if not self._rate_limit.take():
            raise faults.rate_limited()
        if headers.get("Authorization") not in (f"Bearer {self.token}", f"Bearer {self.read_only_token}"):
            raise ApiError("unauthorized", "unable to authenticate")
        if request.method != "GET" and headers["Authorization"] != f"Bearer {self.token}":
            raise ApiError("token_readonly", "not allowed because token is readonly")
        if sent and not isinstance(request.body, dict):
            raise ApiError("json_error", "invalid JSON")
        if malformed:
            raise invalid("request", malformed[0])

    def _note(self, request, problems):
        self.violations.extend(f"{request.method} {request.path}: {problem}" for problem in problems)


class _Instant:
    def get(self, command, default):
        return 0


def _parse(sent, objects=dict):
    try:
        return json.loads(sent, object_hook=objects)
    except ValueError:
        return None


def _copy(value):
    return json.loads(json.dumps(value))


def _newer_than_contract(request, status):
    return (request.method, status) == ("DELETE", 200) and request.path.startswith("/load_balancers/")


def _is_stock(item):
    return item.kind == "images" and item["type"] == "system"
