"""What there is in the project, as the API tells it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from kubewright.engine.gathering import all_of
from kubewright.errors import InputError
from kubewright.providers import base
from kubewright.providers.hetzner.api import Api, Json
from kubewright.spec.cloud_values import name_tag
from kubewright.spec.model import ClusterSpec
from kubewright.spec.node_groups import pool_of_group
from kubewright.spec.nodes import provider_of

ROLE_LABEL, IMAGE_LABEL, GROUP_LABEL = "kubewright-role", "kubewright-image", "kubewright-group"
DIRECT_LABEL = "kubewright-direct"  # On a server that was made with IPv6 alone, and no NAT router before it.
BUILDER_LABEL = "kubewright-builder"  # On a server that is there to make a snapshot.
FOUND_LABEL = "kubewright-found"  # On what the cluster's controllers made, once destroy has begun.
NODE_GROUP_LABEL = "hcloud/node-group"  # The autoscaler's.

WITH_ADDRESSES = ("servers", "load_balancers", "volumes", "floating_ips")
LABELLED = (*WITH_ADDRESSES, "networks", "firewalls")
# Their limit and their uniqueness hold for the whole project.
WHOLE = ("placement_groups", "ssh_keys", "images")
# Unfiltered: what the cluster's controllers made has none of its labels.
_OF_CONTROLLERS: dict[str, Json] = {kind: {} for kind in ("servers", "load_balancers", "volumes")}


def is_regular(item: Json) -> bool:
    return not item["labels"].keys() & {FOUND_LABEL, BUILDER_LABEL}


@dataclass(frozen=True)
class Project:
    cluster: str
    items: dict[str, list[Json]] = field(default_factory=dict)  # By kind. Some lists have strangers too.
    brought: dict[str, Json] = field(default_factory=dict)  # `network`, `firewall` and `balancer`, by the file's ids.
    pricing: Json = field(default_factory=dict)
    in_node_groups: list[Json] = field(default_factory=list)  # The servers of any cluster's autoscaler.
    scope: str = ""  # In a mesh, the provider's key. Others of the cluster may be in the same project.

    @property
    def prefix(self) -> str:
        return f"{self.cluster}-{self.scope}" if self.scope else self.cluster

    def of_any_provider(self, kind: str) -> list[Json]:
        """All that carry the cluster's name, whatever their id."""
        return [item for item in self.items.get(kind, ()) if item["labels"].get(base.CLUSTER_LABEL) == self.cluster]

    def named(self, kind: str) -> list[Json]:
        """Without those of another provider. What names none is a namesake's, which each has to report."""
        items = self.of_any_provider(kind)
        return [x for x in items if not self.scope or x["labels"].get(base.PROVIDER_LABEL, self.scope) == self.scope]

    def site(self, location: str) -> dict[str, str]:
        return {"location": location} | ({"region": location} if self.scope else {})

    def own(self, kind: str) -> dict[str, Json]:
        return {item["name"]: item for item in self.named(kind) if is_regular(item)}

    def scaled(self) -> dict[str, Json]:
        return {item["name"]: item for item in self.in_node_groups if self.scaled_pool(item)}

    def scaled_pool(self, server: Json) -> str | None:
        """The cluster's pool that the autoscaler made it for, if any."""
        return pool_of_group(self.cluster, server["labels"].get(NODE_GROUP_LABEL, ""), server["location"]["name"])

    def catalogue(self, kind: str) -> dict[str, Json]:
        return {item["name"]: item for item in self.items.get(kind, ())}


async def _lists(api: Api, queries: dict[str, Json]) -> dict[str, list[Json]]:
    lists = await all_of({kind: api.listing(kind, **query) for kind, query in queries.items()})
    for kind, items in lists.items():
        api.note(kind, items)
    return lists


def _labelled(cluster: str, kinds: Iterable[str]) -> dict[str, Json]:
    return {kind: {"label_selector": f"{base.CLUSTER_LABEL}={cluster}"} for kind in kinds}


async def read(api: Api, cluster: str, scope: str, spec: ClusterSpec | None, *, strangers: bool = False) -> Project:
    pricing = (await api.request("GET", "/pricing"))["pricing"]  # Alone and first, so that a wrong token fails once.
    queries: dict[str, Json] = _labelled(cluster, LABELLED) | {kind: {} for kind in ("placement_groups", "ssh_keys")}
    queries["images"] = {"type": ["system", "snapshot"], "include_deprecated": "true"}
    if strangers:
        queries |= _OF_CONTROLLERS
    if spec:
        queries |= {kind: {} for kind in ("server_types", "locations", *["load_balancer_types"] * bool(spec.balancers))}
    items = await _lists(api, queries)
    brought = await _brought(api, spec) if spec else {}
    grouped = await api.listing("servers", label_selector=NODE_GROUP_LABEL) if spec and not scope else []
    return Project(cluster, items, brought, pricing, grouped, scope)


async def existing(api: Api, kind: str, given: int | str) -> Json | None:
    if name := name_tag(given):
        return next(iter(await api.listing(kind, name=name)), None)
    return await api.get(kind, int(given))


async def _brought(api: Api, spec: ClusterSpec) -> dict[str, Json]:
    balancer = (spec.balancers or {}).get(spec.api.balancer or "")
    found: dict[str, Json] = {}
    for key, kind, section in (
        ("network", "networks", provider_of(spec).network),
        ("firewall", "firewalls", spec.firewall),
        ("balancer", "load_balancers", balancer),
    ):
        if section and section.existing:
            if (item := await existing(api, kind, section.existing)) is None:
                which = f"named {name}" if (name := name_tag(section.existing)) else f"with the id {section.existing}"
                what = f"The project has no {key} {which}."
                raise InputError(what, fix="Correct existing, or use that project's token.")
            if item["labels"].get(base.CLUSTER_LABEL) == spec.name:
                what = (
                    f"The {key} {section.existing} is this cluster's own, so it would be deleted as no longer needed."
                )
                raise InputError(what, fix="To take it over, remove its kubewright- labels in Hetzner's console.")
            api.note(kind, [found.setdefault(key, item)])
    return found


async def read_again(api: Api, project: Project, kinds: Iterable[str]) -> Project:
    return replace(project, items=project.items | await _lists(api, _labelled(project.cluster, kinds)))


async def with_strangers(api: Api, project: Project) -> Project:
    return replace(project, items=project.items | await _lists(api, _OF_CONTROLLERS))
