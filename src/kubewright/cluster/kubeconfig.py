"""The administrator's kubeconfig, and adding it to the one that the user has."""

import base64
import contextlib
import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from kubewright import files
from kubewright.distros.base import Credentials
from kubewright.errors import InputError, RefusedError
from kubewright.spec.values import API_PORT, with_port
from kubewright.store.records import ClusterRecord

SERVER_NAME = "kubernetes"  # Every API server's certificate has it.
_KINDS = {"clusters": "cluster", "users": "user", "contexts": "context"}


def api_urls(record: ClusterRecord) -> dict[str, str]:
    """By the name of their context. Without one address for all, each balancer node or control plane gets one."""
    planes = {name: node.api_host or "" for name, node in sorted(record.control_planes.items())}
    hosts = {f"{record.name}@{name}": host for name, host in (record.api_fronts or planes).items()}
    if record.api_address or len(hosts) == 1:
        hosts = {record.name: record.api_address or next(iter(hosts.values()))}
    return {context: f"https://{with_port(host, API_PORT)}" for context, host in hosts.items()}


def server_name(record: ClusterRecord) -> str | None:
    """With it an old balancer node and its successor both work, whichever of them the certificates name just now."""
    return SERVER_NAME if record.api_fronts and not record.api_address else None


def build(record: ClusterRecord, admin: Credentials) -> dict[str, Any]:
    def encoded(text: str) -> str:
        return base64.b64encode(text.encode()).decode()

    urls = api_urls(record)
    user = f"{record.name}-admin"
    authority = {"certificate-authority-data": encoded(admin.authority)}
    authority |= {"tls-server-name": SERVER_NAME} if server_name(record) else {}
    login = {"client-certificate-data": encoded(admin.certificate), "client-key-data": encoded(admin.key)}
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": next(iter(urls)),
        "clusters": [{"name": name, "cluster": {"server": url, **authority}} for name, url in urls.items()],
        "users": [{"name": user, "user": login}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": user}} for name in urls],
    }


def users_path() -> Path:
    first = next(filter(None, os.environ.get("KUBECONFIG", "").split(os.pathsep)), None)
    return Path(first) if first else files.home() / ".kube" / "config"


def merge(ours: dict[str, Any], path: Path, origin: str) -> None:
    """Entries carry their `origin`. Only those with the same one are ever replaced or removed."""
    path = path.resolve()  # A link stays a link.
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 100_000
    with _kubectl_lock(path):
        theirs = _read(yaml, path)
        _drop_old_addresses(theirs, {entry["name"] for entry in ours["clusters"]}, origin)
        for section, kind in _KINDS.items():
            entries = theirs[section] = theirs.get(section) or []
            for name, settings in ((entry["name"], entry[kind]) for entry in ours[section]):
                old = next((item for item in entries if item.get("name") == name), None)
                if old is None:
                    mark = {"name": "kubewright", "extension": {"origin": origin, "keys": list(settings)}}
                    entries.append({"name": name, kind: settings | {"extensions": [mark]}})
                elif own := _mark_in(old, kind, origin):
                    _renew(old[kind], settings, own)
                else:
                    fix = f"Rename or delete that {kind}, or keep this cluster apart: kubewright kubeconfig > FILE"
                    raise RefusedError(f"{path} already has another {kind} {name}. It is unchanged.", fix=fix)
        theirs["current-context"] = theirs.get("current-context") or ours["current-context"]
        text = io.StringIO()
        yaml.dump(theirs, text)
        files.write(path, text.getvalue())


def _drop_old_addresses(theirs: Any, wanted: set[str], origin: str) -> None:
    """With the contexts that lead to them. The address of a node that has left may be a stranger's by now."""
    cluster = min(wanted).partition("@")[0]
    for entry in list(theirs.get("clusters") or ()):
        name = str(entry.get("name"))
        if name in wanted or name.partition("@")[0] != cluster or not _mark_in(entry, "cluster", origin):
            continue
        theirs["clusters"].remove(entry)
        for context in list(theirs.get("contexts") or ()):
            if _mark_in(context, "context", origin) and context["context"].get("cluster") == name:
                theirs["contexts"].remove(context)
                if theirs.get("current-context") == context["name"]:
                    theirs["current-context"] = ""


def _mark_in(entry: Any, kind: str, origin: str) -> Any:
    marks = (item.get("extension") or {} for item in (entry.get(kind) or {}).get("extensions") or ())
    return next((mark for mark in marks if mark.get("origin") == origin), None)


def _renew(old: dict[str, Any], new: dict[str, Any], mark: dict[str, Any]) -> None:
    """What the user added stays, such as a context's namespace."""
    for key in set(mark.get("keys", ())) - new.keys():
        old.pop(key, None)
    old.update(new)
    mark["keys"] = list(new)


def _read(yaml: YAML, path: Path) -> Any:
    with contextlib.suppress(YAMLError, UnicodeDecodeError):
        document = yaml.load(path.read_text("utf-8-sig")) if path.exists() else None
        if document is None:
            return {"apiVersion": "v1", "kind": "Config"}
        sections = [document.get(section) or [] for section in _KINDS] if isinstance(document, dict) else [None]
        if all(isinstance(entries, list) and all(isinstance(x, dict) for x in entries) for entries in sections):
            return document
    raise InputError(
        f"{path} is not a valid kubeconfig. It is unchanged.", fix="Mend it, or set KUBECONFIG to another."
    )


@contextlib.contextmanager
def _kubectl_lock(path: Path) -> Iterator[None]:
    lock = path.with_name(f"{path.name}.lock")
    try:
        os.close(files.open_private(lock, os.O_EXCL | os.O_WRONLY))
    except FileExistsError:
        raise RefusedError(f"Another program is writing {path}.", fix=f"If none is, delete {lock}.") from None
    try:
        yield
    finally:
        lock.unlink()
