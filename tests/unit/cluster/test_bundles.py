"""Planning with a bundle."""

from dataclasses import replace

import pytest

from kubewright.airgap.contents import Contents, Image, Packages
from kubewright.digests import digest
from kubewright.errors import RefusedError
from kubewright.hosts.facts import System
from tests.unit.cluster.world import World, static

NAMES = ("ca-certificates", "curl", "gzip", "haproxy", "iptables", "nftables", "tar")
EVERYTHING = "curl tar gzip haproxy iptables nft /etc/ssl/certs/ca-certificates.crt"


def contents(world, *versions):
    def image(name, **more):
        return Image(name=name, architecture="amd64", checksum=digest(name), **more)

    own = (
        image(f"{x}:{v}", kubernetes=v, is_for_control_planes=x == "api") for v in versions for x in ("api", "proxy")
    )
    return Contents(
        architectures=["amd64"],
        releases=[world.release(version) for version in versions],
        images=[image("web:1"), *own],
        packages=[Packages(system="debian 12", architecture="amd64", names=NAMES, files={"a.deb": "1" * 64})],
    )


def gapped(version="1.34"):
    world = World(static(1, 1) | {"kubernetes": {"version": version, "install": {"bundle": "b"}}})
    world.bundle = contents(world, f"{version}.3")
    world.observe()
    return world


def tell(world, name, **sections):
    world.hosts[name] = replace(world.hosts[name], sections=world.hosts[name].sections | sections)


def applied(world):
    """Hosts then have the images that were sent."""
    steps = {step.id: step for step in world.apply().steps}
    for step in (x for x in steps.values() if x.id.startswith("images:")):
        tell(world, step.node, held_images=" ".join(image.checksum for image in step.action.images))
    return steps


def test_a_host_gets_what_it_needs_before_it_needs_it_and_only_once():
    world = gapped()
    tell(world, "cp1", installed=EVERYTHING)
    steps = applied(world)
    assert "packages/a.deb" in steps["supply:w1"].action.files.keys() - steps["supply:cp1"].action.files.keys()
    assert [image.name for image in steps["images:w1"].action.images] == ["web:1", "proxy:1.34.3"]
    assert "supply:w1" in steps["install:w1"].needs and "configure:w1" in steps["images:w1"].needs
    assert "images:w1" in steps["join:w1"].needs and "images:cp1" in steps["rehearse:cp1"].needs
    assert "download https:" not in steps["install:w1"].action.batch.script
    assert world.plan().steps == ()


def test_all_that_hosts_lack_and_the_bundle_too_is_named_at_once():
    world = gapped()
    world.document["os"] = {"packages": ["jq"]}
    world.hosts["w1"] = replace(world.hosts["w1"], system=System("rocky", ("rhel",), "9.4", "Rocky"))
    with pytest.raises(RefusedError, match=r"(?s)lacks jq for debian 12.*lacks packages for rocky 9 on amd64"):
        world.plan()
    for name in world.hosts:
        tell(world, name, installed=f"{EVERYTHING} :jq")
    assert world.plan().steps


def test_an_upgrade_needs_only_the_new_release_unless_a_node_joins_and_old_images_go_last():
    world = gapped("1.33")
    applied(world)
    world.document["kubernetes"]["version"], world.bundle = "1.34", contents(world, "1.34.3")
    world.document["pools"]["work"]["hosts"]["w2"] = {"address": "192.0.2.22"}
    with pytest.raises(RefusedError, match=r"lacks kubeadm 1\.33\.3"):
        world.plan()
    del world.document["pools"]["work"]["hosts"]["w2"]
    world.history.clear()
    steps = applied(world)
    kinds = [name.partition(":")[0] for name in world.history if name.endswith(":cp1")]
    assert kinds == ["supply", "images", "fetch", "drain", "upgrade", "upgraded", "open", "tidy"]
    assert {path.rpartition("/")[2] for path in steps["supply:1.34.3:w1"].action.files} == {
        *("kubeadm", "kubelet", "kubectl")
    }
    assert "images pull" not in steps["fetch:1.34.3:cp1"].action.batch.script
    assert world.plan().steps == ()
