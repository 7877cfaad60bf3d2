"""What planning needs that is neither in the file nor in the world: random secrets, and versions looked up."""

import os
import secrets as randomness
from dataclasses import dataclass, field
from urllib.parse import quote

from kubewright.airgap.contents import Contents
from kubewright.cluster import offline
from kubewright.cluster.observation import Observation
from kubewright.cluster.stored_backups import passphrases_of
from kubewright.cluster.workspace import AUTOSCALER_TOKEN, SSH_KEY, Workspace, distribution_for, provider_for
from kubewright.distros import proxy
from kubewright.distros.authorities import bootstrap_token
from kubewright.distros.rancher import pki
from kubewright.errors import InputError, KubewrightError, RefusedError
from kubewright.hosts.keys import generate_key
from kubewright.hosts.ssh import Target
from kubewright.spec.base import Secret
from kubewright.spec.model import Backups, ClusterSpec
from kubewright.spec.nodes import autoscaled_nodes, nodes_of, providers_in_use
from kubewright.spec.values import version_numbers
from kubewright.tools import upstream
from kubewright.tools.upstream import Release

ARCHITECTURES = {"amd64", "arm64"}
_USUAL_KEYS = {"access_key": "AWS_ACCESS_KEY_ID", "secret_key": "AWS_SECRET_ACCESS_KEY"}
_BORROWED_KEY = (
    "The control planes get the key in $AWS_ACCESS_KEY_ID, to write backups with. "
    "To give them one that can do no more than that, set backups.access_key and backups.secret_key."
)


@dataclass(frozen=True, kw_only=True)
class Supplies:
    file: str
    cluster_id: str
    secrets: dict[str, str] = field(repr=False)
    release: Release  # What the cluster runs, or is made with.
    wanted: Release  # What the file asks for. Its Kubernetes may lack its last number.
    hops: tuple[Release, ...] = ()  # The way from one to the other, a minor release at a time.
    lookup_failure: KubewrightError | None = None  # Reported together with whatever is wrong with the hosts.
    public_keys: dict[str, str] = field(default_factory=dict)  # By pool, where kubewright makes the machines.
    backup_secrets: dict[str, str] = field(default_factory=dict, repr=False)
    registry_secrets: dict[str, str] = field(default_factory=dict, repr=False)
    bundle: Contents | None = field(default=None, repr=False)
    has_new_secrets: bool = False
    warnings: tuple[str, ...] = ()


def wanted_release(spec: ClusterSpec, workspace: Workspace) -> Release:
    record = workspace.record()
    prepared = workspace.store.prepared()
    wanted = upstream.wanted_release(spec.kubernetes, record.release if record else prepared)
    checksums = (prepared.checksums if prepared else {}) | wanted.checksums
    built_in = provider_for(spec).built_in_release(wanted.kubernetes)
    return built_in or wanted.model_copy(update={"checksums": checksums})


def versions_between(current: str, wanted: str) -> list[str]:
    """Empty for a downgrade, which the planner refuses."""
    if upstream.satisfies(current, wanted) or upstream.is_ahead(current, wanted):
        return []
    # Before 1.34's etcd 3.6, k3s and RKE2 must pass etcd 3.5.26, or members that were removed come back as voters.
    needs_patch = "+" in current and (1, 33) <= version_numbers(current) < (1, 33, 7, 3)
    first = version_numbers(current)[1] + (not needs_patch)
    return [*(f"1.{minor}" for minor in range(first, version_numbers(wanted)[1])), wanted]


def _backup_secrets(workspace: Workspace, settings: Backups | None, secrets: dict[str, str]) -> dict[str, str]:
    """What the control planes' timers need. Adds to `secrets`, so that a colleague's own key does not replace it."""
    takes_default = bool(
        settings and settings.schedule and (settings.url or "").startswith("s3:") and not settings.access_key
    )
    found = {}
    for key, variable in _USUAL_KEYS.items():
        if not takes_default:
            secrets.pop(f"backups-{key}", None)
            continue
        if f"backups-{key}" not in secrets:
            if not os.environ.get(variable) or os.environ.get("AWS_SESSION_TOKEN"):
                what = "The control planes need a lasting key to write to backups.url, and the environment has none."
                raise InputError(what, fix="Set backups.access_key and backups.secret_key, like {env: NAME}.")
            secrets[f"backups-{key}"] = workspace.reader.read(Secret(env=variable))
        found[key] = secrets[f"backups-{key}"]
    if settings and settings.schedule:
        named = {key: getattr(settings, key) for key in (*_USUAL_KEYS, "sas_token")}
        found |= {key: workspace.reader.read(secret) for key, secret in named.items() if secret}
        if passphrases := passphrases_of(workspace):
            found["passphrase"] = passphrases[0]
    return found


def _registry_secrets(workspace: Workspace, spec: ClusterSpec) -> dict[str, str]:
    registries = spec.kubernetes.registries.items()
    named = {f"{name} {key}": value for name, registry in registries for key, value in registry}
    found = {name: workspace.reader.read(value) for name, value in named.items() if isinstance(value, Secret)}
    if authority := offline.authority_of(spec, workspace.reader):
        found[proxy.AUTHORITY] = authority
    if (settings := spec.kubernetes.install.proxy) and settings.password:
        found[proxy.PASSWORD] = workspace.reader.read(settings.password)
        workspace.masker.learn(quote(found[proxy.PASSWORD], safe=""))
    return found


def _settle_autoscaler_token(spec: ClusterSpec, secrets: dict[str, str], *, rotates: bool) -> None:
    old = secrets.pop(AUTOSCALER_TOKEN, None)
    if autoscaled_nodes(spec):
        secrets[AUTOSCALER_TOKEN] = old if old and not rotates else bootstrap_token()
    elif rotates:
        raise InputError(f"No pool of {spec.name} has autoscale, so there is no such token.", fix="Run apply instead.")


def _server_password(workspace: Workspace, token: Secret, stored: dict[str, str]) -> str:
    source = workspace.reader.source(token)
    password = pki.password_in(workspace.reader.read(token), source)
    if stored.get("server-password", password) != password:
        raise RefusedError(
            f"kubernetes.token is fixed at creation, and {source} holds another.",
            cause="The cluster's keys in etcd and in every snapshot are sealed with it.",
            fix="Remove the key, or put the cluster's own there: kubewright output server-token",
        )
    return password


async def gather_supplies(
    workspace: Workspace, spec: ClusterSpec, seen: Observation, file: str, *, rotates_token: bool = False
) -> Supplies:
    record = seen.record
    provider = provider_for(spec)
    stored = workspace.secrets() if record else {}
    secrets = dict(stored)
    distribution = distribution_for(spec)
    if distribution.placeholder_secrets().keys() - secrets.keys():  # Also for a record of another that built nothing.
        secrets |= distribution.new_secrets()
    if spec.kubernetes.token:
        secrets["server-password"] = _server_password(workspace, spec.kubernetes.token, stored)
    backup_secrets = _backup_secrets(workspace, spec.backups, secrets)
    if provider.makes_machines and SSH_KEY not in secrets:
        secrets[SSH_KEY] = generate_key()
    _settle_autoscaler_token(spec, secrets, rotates=rotates_token)
    if spec.kubernetes.rke2 and spec.kubernetes.rke2.join:
        secrets["join-token"] = workspace.reader.read(spec.kubernetes.rke2.join.token).strip()
    workspace.use_secrets(secrets)
    public_keys = {}
    for node in (node for node in (*nodes_of(spec), *autoscaled_nodes(spec)) if node.address is None):
        offer = await workspace.connections.unlock_keys(Target(node.name, "", node.ssh, made_by_us=True))
        public_keys[node.pool] = offer.public_key
    if any(x.nat for x in providers_in_use(spec).values()) or (record and record.gateway):  # It is in no pool.
        public_keys[""] = (
            await workspace.connections.unlock_keys(Target("", "", spec.ssh, made_by_us=True))
        ).public_key
    wanted = wanted_release(spec, workspace)
    failure = None
    bundle = await workspace.checked_bundle()
    if not version_numbers(wanted.kubernetes):  # Only the channel can tell which versions lie on the way.
        wanted = await offline.looked_up(workspace, spec, wanted, set())
    releases = [wanted]
    if record and record.established:
        # The cluster is ahead if a run died before noting an upgrade, and behind if it was restored to before one.
        known = filter(None, [record.release.kubernetes, seen.api.version if seen.api else ""])
        current = max(known, key=version_numbers)
        versions = [current, *versions_between(current, wanted.kubernetes)]
        base = record.release.model_copy(update={"checksums": wanted.checksums})
        releases = [provider.built_in_release(x) or base.model_copy(update={"kubernetes": x}) for x in versions]
        # On the last only: the record follows the new channel once the cluster has got there.
        releases[-1] = releases[-1].model_copy(update={"channel": wanted.channel})
    architectures = {facts.architecture for facts in seen.facts.values()} & ARCHITECTURES | seen.inventory.architectures
    try:
        for index, release in enumerate(releases if provider.traits.built_in is None and architectures else ()):
            releases[index] = await offline.looked_up(workspace, spec, release, architectures)
        # Only an upgrade may leave behind a release that the bundle no longer has.
        for architecture in sorted(architectures):
            for lack in bundle.contents.lacks_of(releases[-1], architecture) if bundle else ():
                raise lack
    except KubewrightError as error:
        failure = error
    return Supplies(
        file=file,
        cluster_id=record.id if record else randomness.token_hex(8),
        secrets=secrets,
        release=releases[0],
        wanted=wanted,
        hops=tuple(hop for hop in releases[1:] if hop.kubernetes != releases[0].kubernetes),
        lookup_failure=failure,
        public_keys=public_keys,
        backup_secrets=backup_secrets,
        registry_secrets=_registry_secrets(workspace, spec),
        bundle=bundle.contents if bundle else None,
        has_new_secrets=secrets != stored,
        warnings=(_BORROWED_KEY,) * ("backups-access_key" in secrets.keys() - stored.keys()),
    )
