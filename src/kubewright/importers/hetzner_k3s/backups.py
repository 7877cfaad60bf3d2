"""etcd's snapshots, as kubewright's backups."""

from kubewright.importers.hetzner_k3s.layouts import Config
from kubewright.importers.settings import Settings
from kubewright.importers.source import Document, Source

_OF_S3 = tuple(f"s3_{x}" for x in ("endpoint", "region", "bucket", "folder", "access_key", "secret_key"))


def backups(old: Config) -> Document | None:
    """Before 2.0 there were only k3s's own snapshots, which it takes here too."""
    datastore = old.root.section("datastore")
    etcd = datastore.section("etcd")
    if datastore.text("mode", "etcd") == "etcd":
        datastore.idle("It is not used with etcd.", "external_datastore_endpoint")
    else:
        datastore.unsupported("mode", "The control planes run etcd. Have three, and set backups.url.")
    if old.is_flat:
        return None
    schedule = etcd.text("snapshot_schedule_cron", "0 * * * *")
    keep = etcd.number("snapshot_retention", 24)
    return {"schedule": schedule, "keep": keep if keep > 0 else None, **_bucket(etcd, old.source)}


def _bucket(etcd: Settings, source: Source) -> Document:
    if not etcd.flag("s3_enabled"):
        etcd.idle("S3 is off.", *_OF_S3)
        return {}
    bucket = etcd.text("s3_bucket")
    endpoint = etcd.text("s3_endpoint")
    if not (bucket and endpoint):
        for key in ("s3_enabled", *_OF_S3):
            etcd.unsupported(key, "The input does not name both bucket and endpoint. Set backups.url and its keys.")
        source.note("Backups stay on the control planes until you set backups.url.")
        return {}
    return {
        "url": f"s3://{bucket}/{etcd.text('s3_folder', '').strip('/')}".rstrip("/"),
        "endpoint": endpoint.rstrip("/") if "://" in endpoint else f"https://{endpoint}",
        "region": etcd.text("s3_region"),
        **{
            key: source.secret(etcd.take(f"s3_{key}"), f"ETCD_S3_{key}", f"The bucket's {key.replace('_', ' ')}")
            for key in ("access_key", "secret_key")
        },
        "passphrase": source.secret(None, "BACKUP_PASSPHRASE", "A new passphrase, which encrypts the backups"),
    }
