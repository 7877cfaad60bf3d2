"""The systemd timer that takes backups on a control plane, and what it has done."""

from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from kubewright.backups import archive, names
from kubewright.backups.cipher import Keys
from kubewright.backups.names import Entry
from kubewright.hosts.batch import STATE, Batch, Component, File, sh
from kubewright.hosts.session import script
from kubewright.hosts.store_copy import PATH as STORE_COPY
from kubewright.spec import schedules
from kubewright.spec.model import Backups

NAME = "backups"
UNIT = "kubewright-backup"
FOLDER = "/var/lib/kubewright/backups"
_HOME = f"{STATE}/backups"
_FAILURE_NOTE, _UPLOAD_NOTE = f"{FOLDER}/.failure", f"{FOLDER}/.uploaded"
_SERVICE, _TIMER = (f"/etc/systemd/system/{UNIT}.{kind}" for kind in ("service", "timer"))
_PACKAGE_LOCK_SECONDS = 300

# Nice, because a cgroup's CPU setting would switch that controller on for the unit's neighbours too.
_SERVICE_TEXT = f"""\
[Unit]
Description=Backup of etcd
Wants=network-online.target
After=network-online.target

[Service]
Type=oneshot
ExecStart=/bin/bash {_HOME}/backup.sh
TimeoutStartSec=1h
Nice=10
IOSchedulingClass=best-effort
IOSchedulingPriority=7
"""

FACTS = f"""\
section backups; ls {FOLDER} 2>/dev/null || true
section backup_uploaded; cat {_UPLOAD_NOTE} 2>/dev/null || true
section backup_failure; cat {_FAILURE_NOTE} 2>/dev/null || true
"""


@dataclass(frozen=True)
class Timer:
    entries: tuple[Entry, ...] = ()  # On this host's disk, oldest first.
    uploaded: Entry | None = None  # The newest that this host knows to be in the bucket.
    failure: str | None = None  # Of the last run.


def read(sections: Mapping[str, str]) -> Timer:
    entries = map(names.parse, sorted(sections.get("backups", "").splitlines()))
    uploaded = names.parse(sections.get("backup_uploaded", "").rpartition("/")[2])
    return Timer(tuple(entry for entry in entries if entry), uploaded, sections.get("backup_failure") or None)


def component(
    settings: Backups,
    *,
    cluster: str,
    cluster_id: str,
    seed_secret: str,
    passphrase: str | None,
    credentials: Mapping[str, str],
    snapshot_command: str,
    proxy: Mapping[str, str] | None = None,
) -> Component:
    assert settings.schedule, "only a schedule needs a timer"
    url = f"{settings.url}/{cluster}" if settings.url else ""
    variables = {
        "FOLDER": FOLDER,
        "STORE_COPY": STORE_COPY,
        "FAILURE_NOTE": _FAILURE_NOTE,
        "UPLOAD_NOTE": _UPLOAD_NOTE,
        "ID_PREFIX": cluster_id[: names.ID_LENGTH],
        "KEEP": str(settings.keep),
        "SEALED": "no" if passphrase is None else "yes",
        "URL": url,
        **(_bucket(settings, url, credentials) if url else {}),
    }
    lines = [f"{name}={sh(value)}\n" for name, value in variables.items()]
    if proxy and url:  # Only for the upload: etcd's tools have to reach this node directly.
        lines.append(f'curl() {{ {" ".join(f"{name}={sh(x)}" for name, x in proxy.items())} command curl "$@"; }}\n')
    files = [
        *(File(f"{_HOME}/{name}", script(name, "kubewright.backups")) for name in ("backup.sh", "bucket.sh")),
        File(f"{_HOME}/snapshot.sh", snapshot_command + "\n", 0o600),
        File(f"{_HOME}/settings", "".join(lines), 0o600),
        File(_SERVICE, _SERVICE_TEXT),
        File(_TIMER, _timer_text(settings.schedule)),
    ]
    # What reached an earlier bucket says nothing about this one.
    same_bucket = sh("grep", "-qsF", f"{url}/", _UPLOAD_NOTE) if url else "false"
    activate = [f"{same_bucket} || rm -f {_UPLOAD_NOTE}", f"start_unit {UNIT}.timer"]
    packages = ("openssl:openssl",) * (passphrase is not None)
    if passphrase is not None:
        files += _key_files(Keys.of_cluster(seed_secret), passphrase, cluster_id)
        activate.insert(0, f"{script('install.sh')}\ninstall_packages {_PACKAGE_LOCK_SECONDS} {sh(*packages)}")
    return Component(NAME, tuple(files), "\n".join(activate), f"systemctl -q is-active {UNIT}.timer", packages=packages)


def removal() -> Batch:
    """The backups stay."""
    return Batch(f"""\
systemctl -q disable --now {UNIT}.timer 2>/dev/null || true
systemctl stop {UNIT}.service 2>/dev/null || true
systemctl reset-failed {UNIT}.service 2>/dev/null || true
rm -rf {_SERVICE} {_TIMER} {_HOME} {_FAILURE_NOTE} {_UPLOAD_NOTE} $STATE/checks/{NAME}
systemctl daemon-reload
rm -f $STATE/applied/{NAME}""")


def _timer_text(schedule: str) -> str:
    times = "".join(f"OnCalendar={line}\n" for line in schedules.on_calendar(schedule))
    # By default systemd may be a minute late, and the control planes would then name one slot differently.
    return f"""\
[Unit]
Description=Scheduled backups of etcd

[Timer]
{times}AccuracySec=1s

[Install]
WantedBy=timers.target
"""


def _key_files(keys: Keys, passphrase: str, cluster_id: str) -> list[File]:
    return [
        File(f"{_HOME}/sealed.json", archive.SEALED_HEADER, 0o600),
        File(f"{_HOME}/seed.json", archive.sealed_seed(keys, passphrase, cluster_id).decode(), 0o600),
        File(f"{_HOME}/signing.pem", keys.signing_pem, 0o600),
        File(f"{_HOME}/key", keys.password + "\n", 0o600),
    ]


def _bucket(settings: Backups, url: str, credentials: Mapping[str, str]) -> dict[str, str]:
    place = urlsplit(url)
    origin, region = {
        "s3": ("https://s3.{region}.amazonaws.com", "us-east-1"),
        "gs": ("https://storage.googleapis.com", "auto"),
        "az": (f"https://{settings.account}.blob.core.windows.net", ""),
    }[place.scheme]
    endpoint = urlsplit(settings.endpoint or origin)
    return {
        "API": "azure" if place.scheme == "az" else "s3",
        "ORIGIN": f"{endpoint.scheme}://{endpoint.netloc}",
        "BUCKET_PATH": f"{endpoint.path}/{place.netloc}",
        "PREFIX": f"{place.path.removeprefix('/')}/",
        "REGION": settings.region or region,
        "ACCESS_KEY": credentials.get("access_key", "").strip(),
        "SECRET_KEY": credentials.get("secret_key", "").strip(),
        "SAS_TOKEN": credentials.get("sas_token", "").strip().removeprefix("?"),
    }
