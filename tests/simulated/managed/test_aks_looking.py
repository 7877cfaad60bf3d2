"""What kubewright sees at AKS, and what it then designs. No OpenTofu runs."""

import asyncio
import base64
import json
from dataclasses import replace
from pathlib import Path

import pytest

from kubewright.errors import InputError, KubewrightError, RefusedError
from kubewright.masking import Masker
from kubewright.providers.aks.kinds import CLUSTER, GROUP, POOL, ROLE
from kubewright.providers.aks.service import Aks
from kubewright.providers.managed import Wishes
from kubewright.spec.managed.naming import site_of
from kubewright.spec.model import ClusterSpec
from kubewright.spec.secrets import SecretReader
from tests.rig.azure.fixtures import IDENTITY, SUBNET, document
from tests.rig.azure.manager import CLIENT, ROOT
from tests.simulated.managed.settings import with_settings

ID, WORK = "0123456789abcdef", "work9404b"
TAGS = {"kubewright-cluster": "shop", "kubewright-cluster-id": ID}
OWN = f"{ROOT}/resourceGroups/shop"
PLANE = f"{OWN}/providers/Microsoft.ContainerService/managedClusters/shop"
NODES = f"{ROOT}/resourceGroups/MC_shop"


class Shop:
    def __init__(self, azure):
        self.azure, self.sight, self.known = azure, None, {}

    def exists(self, pool=None, **cluster):
        self.azure.add(OWN, tags=TAGS)
        self.azure.add(NODES)
        self.azure.add(
            PLANE, {"currentKubernetesVersion": "1.34.1", "nodeResourceGroup": "MC_shop"} | cluster, tags=TAGS
        )
        labels = TAGS | {"kubewright-pool": "work"}
        self.azure.add(
            f"{PLANE}/agentPools/{WORK}", {"nodeLabels": labels, "mode": "System", "count": 2} | (pool or {})
        )

    def spec(self, settings):
        return ClusterSpec.model_validate(with_settings(document(self.azure), settings or {}))

    def look(self, settings=None):
        self.service = Aks(site_of(spec := self.spec(settings)), SecretReader(Path(), Masker()))
        self.sight = asyncio.run(self.service.observe(spec, self.known))
        return self.sight

    def design(self, settings=None, **upgrades):
        """For what was last seen."""
        sight, spec = self.sight or self.look(settings), self.spec(settings)
        wishes = Wishes(spec=spec, site=site_of(spec), cluster_id=ID, sight=sight, version="1.34")
        return self.service.design(replace(wishes, **upgrades))

    def pool(self, settings=None, name="work", **upgrades):
        design = self.design(settings, **upgrades)
        return design.config.blocks[design.groups[name].address]


@pytest.fixture
def shop(azure_api):
    return Shop(azure_api)


def test_a_pools_name_is_the_same_in_every_release(shop):
    pools = {f"pools.{name}": {"machine": "Standard_D2s_v5"} for name in ("1-long-name-a", "1-long-name-b", "42")}
    names = [group.name for group in shop.design(pools).groups.values()]
    assert names[0] == WORK
    assert ([name[:-5] for name in names[1:]], len({*names})) == (["longnam", "longnam", "pool"], 4)


def test_only_what_cannot_change_in_place_renames_a_pool_and_nothing_touches_the_cluster(shop):
    """F32."""
    shop.exists()
    in_place = {"count": 5, "labels": {"a": "b"}, "taints": ["a:NoSchedule"], "max_surge": 3, "aks.mode": "user"}
    in_place |= {"machine": "standard_d2s_v5", "public_ipv4": False, "aks.upgrade.drain_minutes": 5}
    fixed = {"machine": "Standard_D4s_v5", "location": ["1"], "image": "ubuntu-24", "disk": 64, "spot": True}
    fixed |= {"public_ipv4": True, "aks.max_pods": 50, "extra.fips_enabled": True}
    before = shop.design().config.blocks[f"{CLUSTER}.main"]
    for is_same, changes in ((True, in_place), (False, fixed)):
        for key, value in changes.items():
            design = shop.design({f"pools.work.{key}": value, "pools.spare.machine": "Standard_D2s_v5"})
            assert (design.groups["work"].name == WORK, design.outgrown) == (is_same, ()), key
            after = design.config.blocks[before.address].arguments
            assert {key for key in after if after[key] != before.arguments[key]} <= {*before.keeps}


def test_the_first_pool_comes_with_the_cluster_and_is_then_like_any_other(shop):
    blocks = shop.design().config.blocks
    assert list(blocks) == [f"{GROUP}.main", f"{CLUSTER}.main"]
    assert blocks[f"{CLUSTER}.main"].arguments["default_node_pool"]["zones"] == ("1", "2", "3")
    shop.exists()
    shop.azure.add(f"{PLANE}/agentPools/byhand", {"mode": "User"})
    assert [group.address for group in shop.look().groups] == [shop.pool().address] == [f"{POOL}.{WORK}"]


def test_what_the_cloud_decides_is_no_drift(shop):
    """F33."""
    shop.exists({"count": 7, "nodeTaints": ["b:NoSchedule", "a:NoSchedule"]})
    scaled = {"pools.work.count": None, "pools.work.autoscale": {"min": 2, "max": 9}}
    scaled |= {"pools.work.taints": ["a:NoSchedule", "b:NoSchedule"], "pools.spare.machine": "Standard_D2s_v5"}
    pool = shop.pool(scaled)
    assert "node_count" in pool.keeps and "node_count" not in shop.pool().keeps
    assert (pool.arguments["node_taints"], pool.arguments.get("orchestrator_version")) == (
        ["b:NoSchedule", "a:NoSchedule"],
        None,
    )
    assert "orchestrator_version" in shop.pool(upgrades_pools=frozenset({"work"})).arguments
    for upgrades in (True, False):
        keeps = shop.design(upgrades_control_plane=upgrades).config.blocks[f"{CLUSTER}.main"].keeps
        assert ("kubernetes_version" in keeps) != upgrades
    assert shop.pool(scaled | {"pools.work.machine": "Standard_D4s_v5"}).arguments["node_count"] == 7


def test_a_system_pool_steps_down_only_after_its_successor_is_there(shop):
    shop.exists()
    settings = {"pools.own": {"machine": "Standard_D2s_v5", "aks": {"mode": "system"}}}
    work = shop.pool(settings)
    assert (work.arguments["mode"], work.after) == ("User", (shop.pool(settings, "own").address,))


@pytest.mark.parametrize(
    ("cluster", "settings", "why"),
    [
        ({}, {"providers.cloud.network.range": "10.1.0.0/16"}, "another network"),
        ({"aadProfile": {"managed": True}}, {}, "Entra ID"),
        ({"networkProfile": {"networkPolicy": "calico"}}, {"kubernetes.aks.network_policy": "none"}, "policy, calico"),
    ],
)
def test_what_the_provider_would_not_notice_needs_a_new_cluster(shop, cluster, settings, why):
    shop.exists(**cluster)
    (reason,) = shop.design(settings).outgrown
    assert why in reason


def test_what_is_anothers_is_not_found(shop):
    """F28."""
    shop.azure.add(OWN)
    shop.azure.add(f"{OWN}/providers/Microsoft.Network/virtualNetworks/shop", tags=TAGS | {"kubewright-cluster": "b"})
    shop.azure.add(f"{OWN}/providers/Microsoft.Network/dnsZones/example.com")
    assert f"{GROUP}.main" not in shop.design().config.blocks
    shop.azure.add(PLANE, {"currentKubernetesVersion": "1.34.1"})
    assert (shop.look().found, shop.look().control_plane.cluster_id) == ((), "")
    shop.known = {f"{GROUP}.main": {"id": OWN}}
    with pytest.raises(RefusedError, match="no longer has the tags of shop"):
        shop.look()


def test_volumes_in_the_node_group_are_data_that_would_be_lost(shop):
    """F28."""
    shop.exists()
    for path in ("Compute/disks/pvc-1", "Storage/storageAccounts/files", "Network/loadBalancers/kubernetes"):
        shop.azure.add(f"{NODES}/providers/Microsoft.{path}")
    sight = shop.look()
    sweep = asyncio.run(shop.service.sweep(sight, ()))
    assert sweep.lost_data == ("files", "pvc-1")
    assert "To keep a disk" in sweep.rescue


def test_a_group_that_holds_anothers_stays(shop):
    """F29."""
    shop.exists()
    sight = shop.look()
    check = asyncio.run(shop.service.sweep(sight, ())).before[f"{GROUP}.main"].action
    asyncio.run(check.run(None, print))
    disk = shop.azure.add(f"{OWN}/providers/Microsoft.Compute/disks/kept")["id"]
    with pytest.raises(KubewrightError, match=f"so it stays:\n{disk}\n"):
        asyncio.run(check.run(None, print))


def test_states_are_told_in_the_clouds_words(shop):
    shop.exists({"provisioningState": "Creating"})
    assert shop.look().unsettled == f"the pool {WORK}"
    error = {"provisioningError": {"message": "No quota."}}
    shop.exists({"provisioningState": "Failed", "status": error}, powerState={"code": "Stopped"})
    sight = shop.look()
    assert (sight.unsettled, sight.groups[0].failure) == ("", "No quota.")
    assert "az aks start" in sight.control_plane.failure


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"pools.work.machine": "Standard_D2s_v55"}, "no Standard_D2s_v55 in westeurope.\n.*Standard_D2s_v5"),
        ({"pools.work.machine": "Standard_A2_v2", "pools.work.location": "1"}, r"zone 1 .*\n.*location to \[none\]"),
        ({"providers.cloud.network.existing": SUBNET}, f"does not have {SUBNET}"),
        ({"kubernetes.aks.identity.existing": IDENTITY}, "Correct kubernetes.aks.identity.existing"),
        ({"kubernetes.aks.logs": True}, "az provider register --namespace Microsoft.Insights"),
    ],
)
def test_what_azure_lacks_is_told_before_anything_is_made(shop, settings, complaint):
    shop.azure.unregistered = {"microsoft.insights"}
    with pytest.raises(InputError, match=complaint):
        shop.look(settings)


def test_the_identity_gets_its_roles_unless_both_it_and_the_scope_are_the_users(shop):
    def scopes(settings):
        blocks = shop.design(settings | {"domain": "example.com"}).config.blocks.values()
        return [block.name for block in blocks if block.type == ROLE]

    shop.azure.add(SUBNET)
    shop.azure.add(IDENTITY, {"principalId": CLIENT})
    shop.azure.add(OWN)
    brought = {"providers.cloud.network.existing": SUBNET}
    assert scopes(brought) == ["subnet", "address", "group"]
    assert scopes(brought | {"kubernetes.aks.identity.existing": IDENTITY}) == ["address"]


def test_a_service_takes_the_address_by_its_group_and_name(shop):
    shop.exists()
    shop.azure.add(f"{OWN}/providers/Microsoft.Network/publicIPAddresses/shop-ingress", tags=TAGS)
    assert shop.look().ingress.annotations == {
        "service.beta.kubernetes.io/azure-load-balancer-resource-group": "shop",
        "service.beta.kubernetes.io/azure-pip-name": "shop-ingress",
    }


def test_nobody_is_not_written_as_no_range_and_long_names_still_fit(shop):
    cluster = shop.design({"api.allow": [], "name": "a" * 54}).config.blocks[f"{CLUSTER}.main"].arguments
    assert cluster["api_server_access_profile"] == {"authorized_ip_ranges": ("0.0.0.0/32",)}
    assert len(cluster["node_resource_group"]) <= 80


def test_the_admins_certificate_is_the_credential(shop, monkeypatch):
    def giving(config):
        answer = {"kubeconfigs": [{"value": base64.b64encode(json.dumps(config).encode()).decode()}]}
        monkeypatch.setattr(shop.azure, "post", lambda *_: answer)
        return asyncio.run(shop.service.credential())

    shop.exists()
    shop.look()
    user = {"client-certificate-data": "Y2VydA==", "client-key-data": "a2V5", "token": "also"}
    credential = giving({"clusters": [{"cluster": {"server": "https://api.invalid"}}], "users": [{"user": user}]})
    assert (credential.certificate, credential.key, credential.token) == ("cert", "key", "")
    with pytest.raises(KubewrightError, match="no valid kubeconfig"):
        giving([])
