"""The add-ons that scale, reboot and upgrade the nodes."""

import re

from kubewright.importers.chart_values import with_secrets_apart
from kubewright.importers.kube_hetzner.charts import switch_off, version
from kubewright.importers.kube_hetzner.flags import arguments
from kubewright.importers.kube_hetzner.module import Module, filled
from kubewright.importers.kube_hetzner.sizes import Sizes
from kubewright.importers.source import Document

_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_UPSTREAM_IMAGE = "registry.k8s.io/autoscaling/cluster-autoscaler"
_RETIRED_FORKS = ("ghcr.io/kube-hetzner/", "docker.io/hetznercloud/")
_OLDEST_AUTOSCALER = 33
_WEBHOOKS = ("notify-url", "slack-hook-url")


def addons_of(module: Module, sizes: Sizes, kubernetes: Document) -> Document:
    return {
        "cluster-autoscaler": _autoscaler(module, sizes) or None,
        "kured": _kured(module),
        "system-upgrade-controller": _upgrades(module, sizes, kubernetes),
    }


def _autoscaler(module: Module, sizes: Sizes) -> Document:
    settings = module.settings
    if not sizes.is_autoscaled:
        switch_off(module, "No pool is autoscaled.", "cluster_autoscaler_")
        return {}
    image = settings.text("cluster_autoscaler_image")
    tag = settings.text("cluster_autoscaler_version")
    too_old = f"kubewright needs the autoscaler of 1.{_OLDEST_AUTOSCALER} or newer, and takes the one for the cluster."
    if tag and not ((named := re.match(r"v1\.(\d\d)\.\d", tag)) and int(named[1]) >= _OLDEST_AUTOSCALER):
        settings.unsupported("cluster_autoscaler_version", too_old)
        tag = None
    if image and image.startswith(_RETIRED_FORKS):
        settings.unsupported("cluster_autoscaler_image", too_old)
    own = {
        "image": None if not image or image.startswith((_UPSTREAM_IMAGE, *_RETIRED_FORKS)) else image,
        "image_tag": tag,
        "log_level": settings.number("cluster_autoscaler_log_level"),
        "log_to_stderr": settings.flag("cluster_autoscaler_log_to_stderr"),
        "stderr_threshold": settings.text("cluster_autoscaler_stderr_threshold", "").lower() or None,
        "server_creation_timeout": settings.number("cluster_autoscaler_server_creation_timeout"),
        "extra_args": arguments(settings, "cluster_autoscaler_extra_args"),
        "values": filled({"replicaCount": settings.number("cluster_autoscaler_replicas")}),
    }
    return filled(own)


def _kured(module: Module) -> Document | None:
    settings = module.settings
    options = settings.pairs("kured_options")
    tag = settings.text("kured_version", "latest").removeprefix("v")
    has_work = settings.flag("automatically_upgrade_os", True) or options or tag != "latest"
    if not (settings.flag("enable_kured", True) and has_work):
        switch_off(module, "kured is off.", "kured_")
        return None
    module.source.secrets |= {options[name] for name in _WEBHOOKS if name in options}
    days, start, end, zone = (options.pop(name, "") for name in ("reboot-days", "start-time", "end-time", "time-zone"))
    own = {
        "window": _window(days.split(","), start, end, zone),
        "sentinel_command": options.pop("reboot-sentinel-command", None),
    }
    values = filled({"image": {} if tag == "latest" else {"tag": tag}, "extraArgs": options})
    return filled(own) | with_secrets_apart(module.source, values, f"{module.prefix}kured")


def _upgrades(module: Module, sizes: Sizes, kubernetes: Document) -> Document | None:
    settings = module.settings
    switches = [settings.flag(key, True) for key in ("automatically_upgrade_k3s", "enable_system_upgrade_controller")]
    if not all(switches):
        switch_off(module, "k3s is not upgraded by itself.", "system_upgrade_", "sys_upgrade_")
        return None
    drains, evicts = (settings.flag(f"system_upgrade_{key}", True) for key in ("use_drain", "enable_eviction"))
    if not drains:
        settings.idle("Nodes are not drained.", "system_upgrade_enable_eviction")
    release = kubernetes.get("version", "")
    window = settings.section("system_upgrade_schedule_window")
    own = {
        "version": version(module, "sys_upgrade_controller_version", has_v=True),
        "follow": kubernetes.get("channel") or (release if release.count(".") == 2 else None),
        "window": _window(
            window.texts("days", []), *(window.text(key, "") for key in ("startTime", "endTime", "timeZone"))
        ),
        "drain": None if drains and sizes.untainted > 1 else drains,
        "override_budgets": drains and not evicts,
    }
    return filled(own)


def _window(days: list[str], start: str, end: str, zone: str) -> Document:
    """kured's container has no zone, so its `Local` is UTC."""
    named = [_day(day.strip().lower()) for day in days if day.strip()]
    own = {"days": named, "start": _time(start), "end": _time(end), "time_zone": zone.replace("Local", "UTC") or None}
    return filled(own)


def _day(text: str) -> str:
    return next((day for number, day in enumerate(_DAYS) if text == str(number) or text[:2] == day[:2]), text)


def _time(text: str) -> str | None:
    if not (parts := re.fullmatch(r"(\d\d?)(?::(\d\d))?(?::\d\d)? ?([ap]m)?", text.strip().lower())):
        return text or None
    hour = int(parts[1]) % 12 + 12 * (parts[3] == "pm") if parts[3] else int(parts[1])
    return f"{hour:02}:{parts[2] or '00'}"
