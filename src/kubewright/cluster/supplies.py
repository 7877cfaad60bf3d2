"""What planning needs that is neither in the file nor in the world: random secrets, and versions looked up."""

import secrets as randomness
from dataclasses import dataclass, field

from kubewright.cluster.observation import Observation
from kubewright.cluster.workspace import SSH_KEY, Workspace, provider_for, stored_secrets
from kubewright.errors import KubewrightError
from kubewright.hosts.keys import generate_key
from kubewright.hosts.ssh import Target
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import nodes_of, provider_of
from kubewright.store.disk import Store
from kubewright.tools import upstream
from kubewright.tools.upstream import Release

ARCHITECTURES = {"amd64", "arm64"}


@dataclass(frozen=True, kw_only=True)
class Supplies:
    file: str
    cluster_id: str
    secrets: dict[str, str] = field(repr=False)
    release: Release
    lookup_failure: KubewrightError | None = None  # Reported together with whatever is wrong with the hosts.
    public_keys: dict[str, str] = field(default_factory=dict)  # For each machine that kubewright makes.


def wanted_release(spec: ClusterSpec, store: Store) -> Release:
    record, prepared = store.record(), store.prepared()
    wanted = upstream.wanted_release(spec.kubernetes, record.release if record else prepared)
    checksums = (prepared.checksums if prepared else {}) | wanted.checksums
    built_in = provider_for(provider_of(spec).type).built_in_release(wanted.kubernetes)
    return built_in or wanted.model_copy(update={"checksums": checksums})


async def gather_supplies(workspace: Workspace, spec: ClusterSpec, seen: Observation, file: str) -> Supplies:
    record, provider = seen.record, provider_for(provider_of(spec).type)
    secrets = stored_secrets(workspace.store) if record else workspace.distribution.new_secrets()
    if provider.makes_machines and SSH_KEY not in secrets:
        secrets[SSH_KEY] = generate_key()
    workspace.use_secrets(secrets)
    release, failure, public_keys = wanted_release(spec, workspace.store), None, {}
    if provider.makes_machines:
        for node in nodes_of(spec):
            offer = await workspace.connections.unlock_keys(Target(node.name, "", node.ssh, made_by_us=True))
            public_keys[node.name] = offer.public_key
    if provider.traits.built_in is None and seen.facts:
        architectures = {facts.architecture for facts in seen.facts.values()} & ARCHITECTURES
        try:
            release = await upstream.complete(release, architectures, spec.kubernetes.install.mirror)
        except KubewrightError as error:
            failure = error
    cluster_id = record.id if record else randomness.token_hex(8)
    return Supplies(
        file=file,
        cluster_id=cluster_id,
        secrets=secrets,
        release=release,
        lookup_failure=failure,
        public_keys=public_keys,
    )
