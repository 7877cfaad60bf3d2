"""k3s's registries.yaml, as `kubernetes.registries`."""

from typing import Any

from kubewright.importers.chart_values import yaml_map
from kubewright.importers.settings import Settings
from kubewright.importers.source import Document, Source
from kubewright.importers.values import leaves


def registries_of(old: Settings, key: str, source: Source, *, is_autoscaled: bool, prefix: str = "") -> Document:
    """`prefix` keeps the variables of several clusters apart."""
    given = yaml_map(old, key)
    registries = dict[str, Document]()
    lost = list[str]()
    for host, mirror in _map(given.get("mirrors")).items():
        addresses = [str(x) if "://" in str(x) else f"https://{x}" for x in leaves(_map(mirror).get("endpoint")) if x]
        if addresses and (host == "*" or any("@" in x for x in addresses)):
            lost.append(f"The mirror of {host} is left out: name each registry, and an address with no login.")
        elif addresses:
            registries[host] = {"mirrors": addresses, "rewrites": mirror.get("rewrite")}
    for host, access in _map(given.get("configs")).items():
        login = _map(_map(access).get("auth"))
        source.secrets |= {str(value) for name, value in login.items() if name != "username"}
        if _map(access).get("tls"):
            lost.append(f"tls of {host} is left out: give its certificate as kubernetes.registries.NAME.authority.")
        if login and is_autoscaled:
            lost.append(f"The login of {host} would be in autoscaled nodes' cloud-init data: use imagePullSecrets.")
        elif login.get("username") and login.get("password"):
            variable, what = f"{prefix}REGISTRY_PASSWORD_{host}", f"the password for {host}"
            own = {"username": login["username"], "password": source.secret(login["password"], variable, what)}
            registries[host] = registries.get(host, {}) | own
        elif login:
            lost.append(f"The login of {host} is left out: give it a username and a password.")
    if given.keys() - {"mirrors", "configs"}:
        lost.append("k3s knows only mirrors and configs here.")
    if lost:
        old.unsupported(key, " ".join(lost))
    return registries


def _map(value: Any) -> Document:
    return value if isinstance(value, dict) else {}
