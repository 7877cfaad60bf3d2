"""Finds all that a cluster has at Azure. It asks by name, since Azure's lists of a group lag behind."""

import asyncio
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from kubewright.errors import RefusedError
from kubewright.providers.aks import kinds
from kubewright.providers.aks.kinds import ADDRESS, CLUSTER, GROUP, POOL, RECORD, ROLE, SUBNET, VNET, ZONE, Paths
from kubewright.providers.azure.account import Account, Json, properties
from kubewright.providers.base import CLUSTER_LABEL, ID_LABEL, POOL_LABEL
from kubewright.tofu.state import Found

Known = Mapping[str, Mapping[str, Any]]
# These take no tags, and are of whoever has their parent.
_PARENTS = {SUBNET: VNET, kinds.RULE_LINK: CLUSTER, kinds.DIAGNOSTICS: CLUSTER}


def pools_of(cluster: Json | None) -> list[Json]:
    return list(properties(cluster).get("agentPoolProfiles") or ())


def role_mark(cluster: str, cluster_id: str, name: str) -> str:
    """A role assignment takes no tags, so its description stands in."""
    return f"{CLUSTER_LABEL}={cluster} {ID_LABEL}={cluster_id} {name}"


@dataclass(frozen=True)
class Finder:
    account: Account
    paths: Paths
    known: Known

    def owner(self, tags: Mapping[str, str] | None) -> str:
        """The cluster's id, if they are a cluster's of this name."""
        return tags.get(ID_LABEL, "") if tags and tags.get(CLUSTER_LABEL) == self.paths.site.cluster else ""

    async def singles(self) -> dict[str, Json]:
        """By type: what has the name that kubewright would give it, whoever's it is."""
        items = await self._get({x: self.paths.of(x) for x in kinds.SINGLES if x not in _PARENTS})
        return items | await self._get({x: self.paths.of(x) for x, parent in _PARENTS.items() if parent in items})

    async def found(self, singles: Mapping[str, Json]) -> list[Found]:
        zones, roles = await asyncio.gather(self._zones(), self._roles(singles))
        return [*self._own(singles), *self._pools(singles.get(CLUSTER)), *zones, *roles]

    async def _get(self, paths: Mapping[str, str]) -> dict[str, Json]:
        """By type or by address."""
        asked = (self.account.get(path, kinds.API_VERSIONS[key.partition(".")[0]]) for key, path in paths.items())
        return {key: item for key, item in zip(paths, await asyncio.gather(*asked), strict=True) if item is not None}

    def _claim(self, address: str, path: str, item: Json, tags: Mapping[str, str] | None) -> Iterator[Found]:
        if cluster_id := self.owner(tags):
            yield Found(address, path, cluster_id, item=item)
        elif self.known.get(address, {}).get("id") == path:
            site = self.paths.site
            fix = f"If it is the cluster's, put back {CLUSTER_LABEL}={site.cluster} and its {ID_LABEL}."
            raise RefusedError(f"{path} no longer has the tags of {site.cluster}.", fix=fix)

    def _own(self, singles: Mapping[str, Json]) -> Iterator[Found]:
        for kind, item in singles.items():
            path = self.paths.of(kind)
            path = f"{self.paths.of(CLUSTER)}|{path.rpartition('/')[2]}" if kind == kinds.DIAGNOSTICS else path
            ranges = properties(item).get("addressPrefixes") or [properties(item).get("addressPrefix")]
            label = kinds.subnet_label(ranges) if kind == SUBNET else "main"
            yield from self._claim(f"{kind}.{label}", path, item, singles[_PARENTS.get(kind, kind)].get("tags"))

    def _pools(self, cluster: Json | None) -> Iterator[Found]:
        cluster_id = self.owner(cluster and cluster.get("tags"))
        for pool in pools_of(cluster):
            labels = pool.get("nodeLabels") or {}
            name = pool["name"]
            if cluster_id and labels.get(ID_LABEL) == cluster_id and POOL_LABEL in labels:
                yield Found(
                    f"{POOL}.{name}", f"{self.paths.of(CLUSTER)}/agentPools/{name}", cluster_id, name, item=pool
                )

    async def _zones(self) -> list[Found]:
        names = {
            zone["name"]
            for zone in await self.account.all(self.paths.zones, kinds.API_VERSIONS[ZONE])
            if self.owner(zone.get("tags"))
        }
        names |= {x["id"].rpartition("/")[2] for address, x in self.known.items() if address.startswith(f"{ZONE}.")}
        paths = {}
        for name in sorted(names):
            paths[f"{ZONE}.zone_{kinds.digest(name)}"] = zone = f"{self.paths.zones}/{name}"
            paths |= {f"{RECORD}.{key}_{kinds.digest(name)}": f"{zone}/A/{x}" for key, x in kinds.RECORDS.items()}
        return [
            found
            for address, item in (await self._get(paths)).items()
            for found in self._claim(
                address, paths[address], item, item.get("tags") or properties(item).get("metadata")
            )
        ]

    async def _roles(self, singles: Mapping[str, Json]) -> list[Found]:
        """A scope's list has those below it too. Only a subnet of the user's can lie outside the group."""
        scopes = {self.paths.of(GROUP)} if singles.keys() & {VNET, ADDRESS} or self._had_roles else set()
        scopes |= {x["vnetSubnetID"] for x in pools_of(singles.get(CLUSTER)) if x.get("vnetSubnetID")}
        mark = role_mark(re.escape(self.paths.site.cluster), r"(\w+)", r"(\w+)")
        found = {}
        for scope in sorted(scopes):
            collection = f"{scope}/providers/Microsoft.Authorization/roleAssignments"
            for role in await self.account.all(collection, kinds.API_VERSIONS[ROLE]):
                match = re.fullmatch(mark, properties(role).get("description") or "")
                if match and f"{properties(role)['scope']}/".lower().startswith(f"{scope}/".lower()):
                    # Azure may answer in another case than it was told.
                    had = self.known.get(address := f"{ROLE}.{match[2]}", {}).get("id", "")
                    found[address] = Found(address, had if had.lower() == role["id"].lower() else role["id"], match[1])
        return list(found.values())

    @property
    def _had_roles(self) -> bool:
        return any(address.startswith(f"{ROLE}.") for address in self.known)
