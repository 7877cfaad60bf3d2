"""containerd's configuration, for version 1 and for version 2."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

import tomli_w

from kubewright.errors import InputError
from kubewright.hosts.batch import Component, File, sh, unit
from kubewright.hosts.way_out import environment_file
from kubewright.spec.kubernetes_keys import Registry
from kubewright.spec.passthrough import overlay
from kubewright.spec.values import version_numbers

SOCKET = "unix:///run/containerd/containerd.sock"
CRI_1 = "io.containerd.grpc.v1.cri"
_CRI_RUNTIME, _CRI_IMAGES = "io.containerd.cri.v1.runtime", "io.containerd.cri.v1.images"
_REGISTRIES = "/etc/containerd/certs.d"
_ENVIRONMENT = "/etc/containerd/environment"


def config(version: str, pause_image: str, *, systemd_cgroups: bool) -> dict[str, Any]:
    runc = {"runtime_type": "io.containerd.runc.v2"} | ({"options": {"SystemdCgroup": True}} if systemd_cgroups else {})
    runtime, registry = {"containerd": {"runtimes": {"runc": runc}}}, {"registry": {"config_path": _REGISTRIES}}
    if version.startswith("1."):
        cri = {"sandbox_image": pause_image, "cni": {"bin_dir": "/opt/cni/bin"}, **runtime, **registry}
        return {"version": 2, "plugins": {CRI_1: cri}}
    images = {"pinned_images": {"sandbox": pause_image}, **registry}
    return {"version": 3, "plugins": {_CRI_RUNTIME: runtime, _CRI_IMAGES: images}}


def logins(version: str, registries: Mapping[str, Registry], secrets: Mapping[str, str]) -> dict[str, Any]:
    """Only here does containerd take a login that also serves for a token, and for the pause image."""
    configs = {}
    for name, registry in sorted(registries.items()):
        if registry.password:
            login = {"username": registry.username, "password": registry_secret(secrets, name, "password")}
            # A login belongs to the host that is asked, and Docker Hub's is not its name.
            configs["registry-1.docker.io" if name == "docker.io" else name] = {"auth": login}
    plugin = CRI_1 if version.startswith("1.") else _CRI_IMAGES
    return {"plugins": {plugin: {"registry": {"configs": configs}}}} if configs else {}


def registry_secret(secrets: Mapping[str, str], registry: str, key: str) -> str:
    return secrets.get(f"{registry} {key}", f"<secret {registry} {key}>")


def pins_images(version: str) -> bool:
    """Whether it tells the kubelet which images are not to be collected."""
    numbers = version_numbers(version)
    return numbers >= (1, 7, 3) or (1, 6, 22) <= numbers < (1, 7)


def service(
    version: str, settings: dict[str, Any], users_settings: dict[str, Any], variables: Mapping[str, str], *more: str
) -> Component:
    _refuse_other_versions_plugins(version, users_settings)
    lines = ("Type=notify", "ExecStart=/usr/local/bin/containerd", "Restart=always", "RestartSec=2")
    # KillMode keeps pods running while containerd restarts.
    limits = ("Delegate=yes", "KillMode=process", "TasksMax=infinity", "LimitNOFILE=1048576", "OOMScoreAdjust=-999")
    environment = [File(_ENVIRONMENT, environment_file(variables), 0o600)] * bool(variables)
    reading = (f"EnvironmentFile={file.path}" for file in environment)
    files = (
        File("/etc/containerd/config.toml", tomli_w.dumps(overlay(settings, users_settings)), 0o600),
        unit("containerd", "containerd", *reading, *more, *lines, *limits, after="kubewright-kernel.service"),
        *environment,
    )
    # containerd drops keys that it does not know without a word, and prints those that it does.
    commands = ["known=$(containerd config dump) || fail 'containerd rejects kubernetes.config.containerd.'"]
    for key in _leaf_keys(users_settings):
        pattern = rf"""^ *['"]?{re.escape(key)}['"]? = """.replace(r"\-", "-")
        refusal = sh("fail", f"containerd {version} has no setting {key}.", "Correct kubernetes.config.containerd.")
        commands.append(f'{sh("grep", "-qiE", pattern)} <<<"$known" || {refusal}')
    if variables or any("configs" in plugin.get("registry", {}) for plugin in settings["plugins"].values()):
        commands.append("install -d -m 700 $STATE/applied")  # A weak password could be guessed from a checksum there.
    activate = "\n".join([*commands, "start_unit containerd"])
    return Component("containerd", files, activate, "systemctl -q is-active containerd", disrupts=True)


def _refuse_other_versions_plugins(version: str, settings: dict[str, Any]) -> None:
    plugins = settings.get("plugins", {})
    if version.startswith("1."):
        wrong = sorted({_CRI_RUNTIME, _CRI_IMAGES} & plugins.keys())
        right = CRI_1
    else:
        moved = [key for key in plugins.get(CRI_1, {}) if not re.search("stream|tcp_service", key)]
        wrong = [CRI_1] * bool(moved)
        right = f"{_CRI_RUNTIME} or {_CRI_IMAGES}"
    if wrong:
        what = f"containerd {version} does not read kubernetes.config.containerd.plugins.{wrong[0]}."
        raise InputError(what, fix=f"Move those settings to {right}.")


def _leaf_keys(settings: Mapping[str, Any]) -> Iterator[str]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _leaf_keys(value)
        elif not (isinstance(value, list) and any(isinstance(item, dict) for item in value)):
            yield key


def registries(settings: Mapping[str, Registry], secrets: Mapping[str, str]) -> Component:
    """containerd reads these at each pull, so it needs no restart."""
    authorities = {
        name: File(f"{_REGISTRIES}/{name}/ca.crt", registry_secret(secrets, name, "authority") + "\n")
        for name, registry in sorted(settings.items())
        if registry.authority
    }

    def trust(host: str) -> dict[str, str]:
        return {"ca": authorities[host].path} if host in authorities else {}

    files = list(authorities.values())
    for name, registry in sorted(settings.items()):
        hosts = {x: {"capabilities": ["pull", "resolve"], **trust(urlsplit(x).netloc)} for x in registry.mirrors}
        files.append(File(f"{_REGISTRIES}/{name}/hosts.toml", tomli_w.dumps({**trust(name), "host": hosts})))
    return Component("registries", tuple(files))
