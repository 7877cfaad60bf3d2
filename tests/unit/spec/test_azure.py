import pytest

from tests.rig.azure.fixtures import SUBNET
from tests.unit.spec.samples import loaded, refusal

AZURE = """\
version: 1
name: shop
providers:
  cloud: {type: azure, region: westeurope}
pools:
  control: {role: control-plane, machine: Standard_D2s_v5}
  work:
    machine: Standard_D4s_v5
"""
DUAL = "network: {pods: [10.244.0.0/16, 'fd00:1::/56'], services: [10.96.0.0/16, 'fd00:2::/112']}"


def with_provider(settings):
    return AZURE.replace("westeurope", f"westeurope, {settings}")


@pytest.mark.parametrize(
    ("text", "key", "words"),
    [
        (AZURE.replace(", region: westeurope", ""), "providers.cloud", "needs a region"),
        (with_provider("project: a"), "providers.cloud.project", "on azure"),
        (with_provider("network: false"), "providers.cloud.network", "always in a network"),
        (with_provider("network: {existing: 7}"), "providers.cloud.network.existing", "id of a subnet"),
        (
            with_provider(f"network: {{existing: {SUBNET}, range: 10.1.0.0/24}}"),
            "providers.cloud.network.range",
            "has its",
        ),
        (with_provider("network: {range: 10.1.0.0/29}") + "    count: 2", "providers.cloud.network.range", "too small"),
        (AZURE + "    gpu: {type: t4}", "pools.work.gpu", "come with the machine's size"),
        (AZURE + "    nodes: {a: {gpu: {type: t4}}}", "pools.work.nodes.a.gpu", "come with the machine's size"),
        (AZURE + "    floating_ip: true", "pools.work.floating_ip", "on azure"),
        (AZURE + "    location: westeurope", "pools.work.location", "zones are numbers"),
        (AZURE + "    image: ubuntu-24", "pools.work.image", "no known system"),
        (AZURE + "    public_ipv4: false", "pools.work.public_ipv4", "no way out"),
        (AZURE + "    disk: 20", "pools.work.disk", "30 to 4095"),
        (AZURE + "    disk: {type: gp3}", "pools.work.disk.type", "no such disk"),
        (AZURE + "    disk: {iops: 5000}", "pools.work.disk.iops", "on azure"),
        (AZURE + "    extra: {admin_password: a}", "pools.work.extra.admin_password", "sets admin_password itself"),
        (AZURE + "    extra: {max_bid_price: 1}", "pools.work.extra.max_bid_price", "for spot"),
        (AZURE + "    max_surge: 1\n    volumes: {a: {size: 10, mount: /data}}", "pools.work.max_surge", "leave first"),
        (
            AZURE + "    volumes: {a: {size: 10, mount: /data}, b: {size: 10, mount: /data}}",
            "pools.work.volumes",
            "its own",
        ),
        (AZURE + "balancers: {front: {ports: {a: {port: 80}}}}", "balancers.front", "no load balancers"),
        (AZURE + "firewall: false", "firewall", "lets nobody in"),
        (AZURE + "firewall: {existing: 7}", "firewall.existing", "not the id"),
        (AZURE + "firewall: {rules: {a: {protocol: gre}}}", "firewall.rules.a.protocol", "GRE"),
        (AZURE + "ssh: {allow: ['2001:db8::/32']}", "ssh.allow", "only IPv4"),
        (AZURE + DUAL, "network.pods", "only IPv4"),
        (AZURE + "network: {pods: 10.0.0.0/16}", "network.pods", "overlaps the machines'"),
        (AZURE + "network: {plugin: routes}", "network.plugin", "does not route"),
        (AZURE + "addons: {cilium: {routing: native}}", "addons.cilium.routing", "does not route"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_what_azure_cannot_do_is_refused_by_name(tmp_path, text, key, words):
    assert [(x.key, words in x.message) for x in refusal(tmp_path, text).problems] == [(key, True)]


def test_a_mesh_carries_what_azures_network_does_not(tmp_path):
    (variant,) = loaded(tmp_path, AZURE + DUAL.replace("{", "{mesh: true, plugin: routes, ")).variants
    assert len(variant.spec.network.pods) == 2
