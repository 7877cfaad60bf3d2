"""Reboots and upgrades that the cluster does by itself."""

import zoneinfo
from collections.abc import Iterator
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from kubewright.spec.base import Section
from kubewright.spec.catalogue.entry import Addon, Chart, Manifests, Object, Surroundings
from kubewright.spec.catalogue.fitting import any_taint
from kubewright.spec.chart_values import Values
from kubewright.spec.problems import Fault, quoted
from kubewright.spec.values import as_list, invalid, matching, titled, version_numbers

_CHANNELS = ("stable", "latest")
_RELEASES = "https://github.com/rancher/system-upgrade-controller/releases/download/{version}"
_CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
_UPGRADE_IMAGE = "rancher/k3s-upgrade"


def _time_zone(text: str) -> str:
    known = zoneinfo.available_timezones()  # Empty on a system with no list of them.
    if known and text not in known:
        raise invalid(f"{quoted(text)} is not a time zone.", "Write one like Europe/Berlin or UTC.")
    return text


_time = matching(r"([01]\d|2[0-3]):[0-5]\d", "a time of day", "Write one like 02:30 or 23:00.")
_release = matching(
    r"stable|latest|1\.[1-9]\d(\.(0|[1-9]\d?)(\+k3s[1-9]\d?)?)?",
    "a channel or a release of k3s",
    "Write stable, latest, 1.34, 1.34.3 or 1.34.3+k3s1.",
)

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
Days = Annotated[tuple[Day, ...], BeforeValidator(as_list), titled("day or list", "string", "array")]
TimeOfDay = Annotated[str, AfterValidator(_time), titled("time", "string")]
Release = Annotated[str, AfterValidator(_release), titled("channel or version", "string", "number")]


class Window(Section):
    """When work on a node may begin. It may end later."""

    days: Days = Field(get_args(Day), description="From `mon` to `sun`.")
    start: TimeOfDay = Field("00:00", description="Like `02:30`.")
    end: TimeOfDay = Field("23:59", description="If it is before `start`, the window spans midnight.")
    time_zone: Annotated[str, AfterValidator(_time_zone)] = Field("UTC", description="Like `Europe/Berlin`.")

    @model_validator(mode="after")
    def _opens(self) -> Self:
        if not self.days or self.start == self.end:
            raise invalid("This window never opens.", "Give at least one day, and an end that is not its start.")
        return self

    def times(self) -> Values:
        return {"startTime": self.start, "endTime": self.end, "timeZone": self.time_zone}


class Kured(Addon):
    """Drains and reboots the nodes whose updates ask for it, one at a time."""

    name = "kured"
    suits_managed = False
    role = "platform"
    namespace = "kube-system"
    origin = Chart("kured", "https://kubereboot.github.io/charts", "6.1.0")

    window: Window | None = Field(None, description="When nodes may reboot. Without it, at any time.")
    sentinel_command: str | None = Field(
        None, description="Runs on the host, and exits 0 if a reboot is due. In place of `/var/run/reboot-required`."
    )

    def derive(self, cluster: Surroundings) -> Values:
        settings: Values = {
            "period": "5m",  # Its own hour can miss a short window.
            "preRebootNodeLabels": ["kured=rebooting"],
            "postRebootNodeLabels": ["kured=done"],
        }
        if self.window:
            settings |= {"rebootDays": list(self.window.days), **self.window.times()}
        if self.sentinel_command:
            # The chart drops the command while the sentinel's folder is mounted.
            settings |= {"rebootSentinelCommand": self.sentinel_command, "useRebootSentinelHostPath": False}
        return {"configuration": settings, "tolerations": any_taint()}

    def warnings(self, cluster: Surroundings) -> Iterator[str]:
        if cluster.control_planes < 3:
            yield "With fewer than 3 control planes, the API is down while kured reboots one."


class SystemUpgradeController(Addon):
    """k3s: upgrades the nodes as releases come out, one at a time and control planes first."""

    name = "system-upgrade-controller"
    suits_managed = False
    role = "platform"
    namespace = "system-upgrade"
    origin = Manifests((f"{_RELEASES}/crd.yaml", f"{_RELEASES}/system-upgrade-controller.yaml"), "v0.20.1")

    follow: Release | None = Field(
        None, description="`stable`, `latest` or one release. Without it, the patches of `kubernetes.version`."
    )
    window: Window | None = Field(None, description="When nodes may be upgraded. Without it, at any time.")
    drain: bool | None = Field(None, description="Drains workers, or only cordons them. On if pods have another node.")
    override_budgets: bool = Field(False, description="A drain deletes pods whatever their disruption budgets say.")

    def _drains(self, cluster: Surroundings) -> bool:
        return cluster.schedulable > 1 if self.drain is None else self.drain

    def _target(self, cluster: Surroundings) -> Values:
        wanted = self.follow or ".".join(cluster.kubernetes.split(".")[:2])
        if wanted.count(".") == 2:
            return {"version": f"v{wanted}" if "+" in wanted else f"v{wanted}+k3s1"}
        return {"channel": f"https://update.k3s.io/v1-release/channels/{'v' * (wanted not in _CHANNELS)}{wanted}"}

    def companions(self, cluster: Surroundings) -> list[Object]:
        drain = {"force": True, "skipWaitForDeleteTimeout": 60, "disableEviction": self.override_budgets}
        agents = {
            "prepare": {"image": _UPGRADE_IMAGE, "args": ["prepare", "k3s-server"]},
            **({"drain": drain} if self._drains(cluster) else {"cordon": True}),
        }
        return [
            self._plan("k3s-server", "Exists", {"cordon": True} | self._target(cluster)),
            self._plan("k3s-agent", "DoesNotExist", agents | self._target(cluster)),
        ]

    def _plan(self, name: str, control_plane_label: str, own: Values) -> Object:
        nodes = [
            {"key": _CONTROL_PLANE, "operator": control_plane_label},
            {"key": "kured", "operator": "NotIn", "values": ["rebooting"]},
        ]
        spec = {
            "concurrency": 1,
            "nodeSelector": {"matchExpressions": nodes},
            "tolerations": any_taint(),
            "serviceAccountName": "system-upgrade",
            "upgrade": {"image": _UPGRADE_IMAGE},
            **({"window": {"days": list(self.window.days), **self.window.times()}} if self.window else {}),
        }
        metadata = {"name": name, "namespace": self.namespace}
        return {"apiVersion": "upgrade.cattle.io/v1", "kind": "Plan", "metadata": metadata, "spec": spec | own}

    def faults(self, cluster: Surroundings) -> Iterator[Fault]:
        if cluster.distribution != "k3s":
            yield Fault((), "This upgrades only k3s.", "Remove it. To upgrade, raise kubernetes.version and apply.")
            return
        if self.override_budgets and not self._drains(cluster):
            yield Fault(("override_budgets",), "Nodes are not drained.", "Remove it, or set drain to true.")
        if self.follow not in _CHANNELS:
            yield from self._stays_in_the_minor_release(cluster)

    def _stays_in_the_minor_release(self, cluster: Surroundings) -> Iterator[Fault]:
        own = version_numbers(cluster.kubernetes)
        wanted = version_numbers(self.follow or cluster.kubernetes)
        if cluster.channel:
            message = "With kubernetes.channel, the file does not say which minor release to stay in."
            fix = f"Use kubernetes.version, or set follow to {cluster.channel} to cross minor releases too."
            yield Fault(("follow",) if self.follow else (), message, fix)
        elif wanted[:2] != own[:2]:
            message = f"This is another minor release than kubernetes.version, {cluster.kubernetes}."
            yield Fault(("follow",), message, "Change minor releases there, and remove this.")
        elif len(wanted) > 2 and (*wanted, 1)[:4] < own:
            message = f"This is older than kubernetes.version, {cluster.kubernetes}, and k3s is never downgraded."
            yield Fault(("follow",), message, "Raise it, or remove it.")

    def warnings(self, cluster: Surroundings) -> Iterator[str]:
        if self.follow in _CHANNELS:
            yield f"Following {self.follow}, k3s moves to new minor releases by itself, and may skip one."
