"""A cluster for each set of variables."""

from collections.abc import Collection

from kubewright.errors import InputError
from kubewright.importers.free_tier_gke.access import access
from kubewright.importers.free_tier_gke.choices import chosen
from kubewright.importers.free_tier_gke.features import features
from kubewright.importers.free_tier_gke.inputs import Input, inputs
from kubewright.importers.free_tier_gke.pool import pool
from kubewright.importers.free_tier_gke.table import TABLE
from kubewright.importers.naming import free_name
from kubewright.importers.settings import Settings
from kubewright.importers.source import Document, Draft, Source
from kubewright.importers.values import Unknown
from kubewright.spec.managed.gke_keys import NODE_ROLES

_CHANNELS = {"UNSPECIFIED": "none"} | {name.upper(): name for name in ("rapid", "regular", "stable", "extended")}
_LONGEST_NAME = 40


def convert(source: Source) -> list[Draft]:
    drafts: list[Draft] = []
    for given in inputs(source):
        drafts.append(Draft(_cluster(given, source, [draft.base["name"] for draft in drafts])))
    source.note("A cluster of the same name in the same place is never touched. While the old one runs, change name.")
    source.note("The VPC gets no peering for private services access. Add one if you use Cloud SQL or the like.")
    return drafts


def _cluster(given: Input, source: Source, taken: Collection[str]) -> Document:
    old = source.settings(TABLE, given.values, place=given.place)
    project, (region, zone) = _required(old, "project_id"), _place(old)
    reach, allowed = access(old, given.release, source)
    roles = old.texts("iam_roles_list")
    key = old.text("credentials_file_path")
    own = {
        "zone": zone,
        "channel": chosen(old, "release_channel", _CHANNELS, "UNSPECIFIED"),
        **reach,
        "proxy_range": old.text("proxy_only_ip_cidr", "192.168.254.0/23"),
        "psc_range": old.text("psc_ip_cidr", "192.168.253.0/26"),
        "max_pods": old.number("max_pods_per_node"),
        "service_account": None if roles is None or set(roles) == set(NODE_ROLES) else {"roles": roles},
        **features(old, given.release),
    }
    provider = {
        "type": "google",
        "project": project,
        "region": region,
        "credentials": {"file": source.path_in_result(key)} if key else None,
        "network": {"range": old.text("primary_ip_cidr", "192.168.0.0/24")},
    }
    pool_name = free_name(old.text("gke_nodepool_name", "work"), (), "work")
    return {
        "name": free_name(_required(old, "gke_cluster_name"), taken, "cluster", _LONGEST_NAME),
        "protect": old.flag("deletion_protection"),
        "kubernetes": {"distribution": "gke", "gke": own},
        "providers": {"cloud": provider},
        "network": {
            "pods": old.text("cluster_ipv4_cidr_block", "10.0.0.0/16"),
            "services": old.text("services_ipv4_cidr_block", "10.1.0.0/20"),
        },
        "api": {"allow": allowed},
        "pools": {pool_name: pool(old, given.release, own, project)},
    }


def _required(old: Settings, key: str, default: str | None = None) -> str:
    """No cluster can be described without it, and one that is unknown is not to be guessed."""
    if isinstance(value := old.peek(key), Unknown):
        raise InputError(f"The cluster needs {key}.", cause=value.why, fix="Or write the value in its place.")
    if text := old.text(key) or default:
        return text
    raise InputError(f"The cluster needs {key}.", fix=f"Add it as text, or give it with --var {key}=VALUE.")


def _place(old: Settings) -> tuple[str, str | None]:
    if old.flag("regional"):
        old.idle("A regional cluster has no zone. An IAP proxy goes into the region's zone b.", "zone")
        return _required(old, "region", "us-central1"), None
    zone = _required(old, "zone", "us-central1-c")
    region = _required(old, "region", zone.rpartition("-")[0])
    if not zone.startswith(f"{region}-"):
        raise InputError(f"The zone {zone} is not in {region}.", fix="Set both zone and region, or regional = true.")
    return region, zone
