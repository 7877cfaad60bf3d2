"""Finds all that kubewright made for a cluster, by its names and marks."""

import asyncio
import base64
import itertools
from collections.abc import Collection, Iterator
from typing import Any

from kubewright.providers.base import CLUSTER_LABEL, ID_LABEL, POOL_LABEL
from kubewright.providers.gke import names
from kubewright.providers.gke.network import proxy_zone
from kubewright.providers.google.account import Account, GoogleError, Json
from kubewright.providers.google.finding import unread_labels
from kubewright.providers.managed import ControlPlane, Group, Sight
from kubewright.spec.catalogue.entry import ServiceAddress
from kubewright.spec.managed.gke_keys import NODE_ROLES
from kubewright.spec.managed.naming import Site
from kubewright.tofu.state import Found

_AT_WORK, _FAILED = ("PROVISIONING", "STOPPING"), ("ERROR", "RUNNING_WITH_ERROR", "DEGRADED")


class Finder:
    """`used` are the types that the file or the state has. An API that none of them needs may be switched off."""

    def __init__(self, account: Account, site: Site, used: Collection[str]) -> None:
        self._account, self._site, self._used = account, site, used
        self._project = site.provider.project or ""
        self._region = site.provider.region

    async def sight(self) -> Sight:
        site = self._site
        cluster, network, zones, account = await asyncio.gather(
            self._account.get("container", f"locations/{site.location}/clusters/{site.name}"),
            self._network(),
            self._if_permitted("google_dns_managed_zone", self._zones),
            self._if_permitted("google_service_account", self._service_account),
        )
        found = [*network, *zones, *account, *self._of_cluster(cluster)]
        items = {item.address: item.item for item in found}
        pools = [item for item in found if item.type == names.POOL]
        busy = [f"the pool {x.name}" for x in pools if x.item.get("status") in _AT_WORK]
        busy += ["the control plane" for x in found if x.type == names.CLUSTER and x.item.get("status") in _AT_WORK]
        ingress = items.get("google_compute_address.ingress", {}).get("address")
        return Sight(
            control_plane=self._control_plane(cluster, "google_compute_instance.iap" in items) if cluster else None,
            groups=tuple(map(_group, pools)),
            found=tuple(found),
            unsettled=busy[-1] if busy else "",
            ingress=ServiceAddress(ip=ingress) if ingress else None,
            outputs={key: value for key, value in self._outputs(found, ingress).items() if value},
        )

    async def _if_permitted(self, kind: str, search: Any) -> list[Found]:
        try:
            return list(await search())
        except GoogleError as error:
            if kind in self._used or error.status != 403:
                raise
            return []

    def _found(self, address: str, path: str, item: Json | None, **attributes: str) -> list[Found]:
        if not (item and (cluster_id := names.id_in(item, self._site.cluster))):
            return []
        known = {"name": item["name"], "project": self._project} | attributes
        unread = known | unread_labels("labels", item.get("labels"))
        return [Found(address, f"projects/{self._project}/{path}", cluster_id, unread=unread, item=item)]

    async def _compute(self, kind: str, block: str, collection: str, **attributes: str) -> list[Found]:
        path = f"{collection}/{self._site.name}{f'-{block}' * (block != 'main')}"
        return self._found(
            f"google_compute_{kind}.{block}", path, await self._account.get("compute", path), **attributes
        )

    async def _network(self) -> list[Found]:
        region = f"regions/{self._region}"
        zone = proxy_zone(self._site)
        groups = await asyncio.gather(
            self._compute("network", "main", "global/networks"),
            *(self._compute("subnetwork", name, f"{region}/subnetworks") for name in names.SUBNETS),
            self._compute("firewall", "iap", "global/firewalls"),
            self._compute("instance", "iap", f"zones/{zone}/instances", zone=zone),
            self._compute("router", "main", f"{region}/routers"),
            self._addresses(),
        )
        found = list(itertools.chain(*groups))
        for router in [item for item in found if item.type == "google_compute_router"]:
            if any(nat["name"] == self._site.name for nat in router.item.get("nats", ())):
                unread = {"name": self._site.name, "router": self._site.name}
                nat_id = f"{self._project}/{self._region}/{self._site.name}/{self._site.name}"
                found.append(Found("google_compute_router_nat.main", nat_id, router.cluster_id, unread=unread))
        return found

    async def _addresses(self) -> list[Found]:
        path, start = f"regions/{self._region}/addresses", f"{self._site.name}-"
        return [
            found
            for x in await self._account.all("compute", path)
            if (block := x["name"].removeprefix(start)) == "ingress" or block.startswith("nat-")
            for found in self._found(f"google_compute_address.{block}", f"{path}/{x['name']}", x)
        ]

    async def _zones(self) -> list[Found]:
        found = []
        for item in await self._account.all("dns", "managedZones", "managedZones"):
            key = f"zone-{names.short(item['dnsName'].removesuffix('.'))}"
            path = f"managedZones/{item['name']}"
            is_here = item["name"] == f"{self._site.name}-{key}"
            for zone in self._found(f"google_dns_managed_zone.{key}", path, item) if is_here else ():
                found.append(zone)
                suffixes = {item["dnsName"]: "apex", f"*.{item['dnsName']}": "all"}
                for record in await self._account.all("dns", f"{path}/rrsets", "rrsets"):
                    if record["type"] == "A" and (suffix := suffixes.get(record["name"])):
                        unread = {"managed_zone": item["name"], "name": record["name"], "type": "A"}
                        address = f"google_dns_record_set.{key}-{suffix}"
                        record_id = f"{zone.id}/rrsets/{record['name']}/A"
                        found.append(Found(address, record_id, zone.cluster_id, unread=unread))
        return found

    async def _service_account(self) -> list[Found]:
        email = names.account_email(self._site.name, self._site.location, self._project)
        found = self._found(
            "google_service_account.nodes", path := f"serviceAccounts/{email}", await self._account.get("iam", path)
        )
        # A role carries no mark. One that the state has lost is taken to be among the usual, or else granted again.
        for role in NODE_ROLES if found and "google_project_iam_member" not in self._used else ():
            member = {"project": self._project, "role": role, "member": f"serviceAccount:{email}"}
            address = f"google_project_iam_member.{names.role_block(role)}"
            found.append(Found(address, "/".join(member.values()), found[0].cluster_id, unread=member))
        return found

    def _id_of(self, labels: Json | None) -> str:
        return str(labels.get(ID_LABEL, "")) if labels and labels.get(CLUSTER_LABEL) == self._site.cluster else ""

    def _of_cluster(self, cluster: Json | None) -> Iterator[Found]:
        if not (cluster and (cluster_id := self._id_of(cluster.get("resourceLabels")))):
            return
        site = self._site
        pools = cluster.get("nodePools", ())
        path = f"projects/{self._project}/locations/{site.location}/clusters/{site.name}"
        unread = {
            "name": site.name,
            "location": site.location,
            "deletion_protection": False,
            # A killed run may have left it, and then the next one still removes it.
            "remove_default_node_pool": all(pool["name"] != "default-pool" for pool in pools),
            **unread_labels("resource_labels", cluster["resourceLabels"]),
        }
        yield Found(f"{names.CLUSTER}.main", path, cluster_id, unread=unread, item=cluster)
        for pool in pools:
            # Not those that GKE provisions by itself, nor a copy that someone made by hand.
            config = pool.get("config", {})
            if self._id_of(config.get("labels")) == cluster_id and _is_named_after(pool):
                own = (
                    x
                    for x in config.get("taints", ())
                    if not x["key"].endswith(("nvidia.com/gpu", "kubernetes.io/arch"))
                )
                taints = [{"key": x["key"], "value": x.get("value", ""), "effect": x["effect"]} for x in own]
                unread = {"name": pool["name"], "cluster": path, "node_config": [{"taint": taints}]}
                pool_id = f"{path}/nodePools/{pool['name']}"
                yield Found(f"{names.POOL}.{pool['name']}", pool_id, cluster_id, pool["name"], unread=unread, item=pool)

    def _control_plane(self, cluster: Json, has_proxy: bool) -> ControlPlane:
        by_name = cluster.get("controlPlaneEndpointsConfig", {}).get("dnsEndpointConfig", {})
        name = by_name.get("allowExternalTraffic") and by_name.get("endpoint")
        authority = base64.b64decode(cluster.get("masterAuth", {}).get("clusterCaCertificate", ""))
        return ControlPlane(
            cluster_id=self._id_of(cluster.get("resourceLabels")),
            version=cluster.get("currentMasterVersion") or cluster.get("initialClusterVersion", ""),
            endpoint=f"https://{host}" if (host := name or cluster.get("endpoint")) else "",
            authority="" if name else authority.decode(errors="replace"),
            proxy=f"http://127.0.0.1:{names.PROXY_PORT}" if has_proxy and not name else None,
            failure=_failure(cluster),
        )

    def _outputs(self, found: list[Found], ingress: str | None) -> Json:
        def each(kind: str, key: str, start: str = "") -> list[Any]:
            return [x.item[key] for x in found if x.type == kind and x.name.startswith(start) and key in x.item]

        zones = sorted((x.item for x in found if x.type == "google_dns_managed_zone"), key=lambda x: x["creationTime"])
        tunnel = (
            f"gcloud compute start-iap-tunnel {self._site.name}-iap {names.PROXY_PORT} --zone {proxy_zone(self._site)} "
            f"--local-host-port=127.0.0.1:{names.PROXY_PORT} --project {self._project}"
        )
        return {
            "domain": zones and zones[-1]["dnsName"].removesuffix("."),
            "name-servers": zones and zones[-1]["nameServers"],
            "ingress-address": ingress,
            "nat-addresses": sorted(each("google_compute_address", "address", "nat-")),
            "service-account": next(iter(each("google_service_account", "email")), None),
            "tunnel": each("google_compute_instance", "name") and tunnel,
        }


def _is_named_after(pool: Json) -> bool:
    start, _, ending = pool["name"].rpartition("-")
    return len(ending) == 6 and bool(start) and pool["config"]["labels"].get(POOL_LABEL, "").startswith(start)


def _failure(item: Json) -> str:
    said = " ".join(condition.get("message", "") for condition in item.get("conditions", ()))
    return str(said or item.get("statusMessage") or item["status"]) if item.get("status") in _FAILED else ""


def _group(found: Found) -> Group:
    pool = found.item["config"]["labels"][POOL_LABEL]
    version = found.item.get("version", "")
    return Group(name=found.name, pool=pool, address=found.address, version=version, failure=_failure(found.item))
