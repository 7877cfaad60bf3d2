"""The ways to install RKE2, on stand-ins for the systems that it prepares."""

import pytest

from kubewright.errors import KubewrightError
from tests.rig.rke2.rack import program
from tests.simulated.k3s.test_life_cycle import applied

IN_THE_WAY = {"firewalld.service", "nftables.service", "nm-cloud-setup.timer"}


def packages(rack, name):
    return set(rack.path(name, "/var/lib/packages").read_text().split())


def test_packages_are_installed_upgraded_and_removed_on_rhel_and_on_a_read_only_suse(rack):
    rack.host("s1", "rocky", "NetworkManager", "fapolicyd", *IN_THE_WAY)
    rack.path("s1", "/etc/NetworkManager").mkdir()
    rack.host("a1", "micro")
    applied(rack.cluster(["s1"], ["a1"], version="1.33", rke2={"method": "rpm"}))
    assert rack.units("s1") == {"NetworkManager", "fapolicyd", "rke2-server"}
    assert "interface-name:cali*" in rack.path("s1", "/etc/NetworkManager/conf.d/kubewright-rke2.conf").read_text()
    assert "dir=/var/lib/rancher/" in rack.path("s1", "/etc/fapolicyd/rules.d/80-kubewright-rke2.rules").read_text()
    assert "/rke2/stable/common/centos/9/noarch" in rack.path("s1", "/etc/yum.repos.d/kubewright-rke2.repo").read_text()
    assert "/rke2/stable/1.33/slemicro/" in rack.path("a1", "/etc/zypp/repos.d/kubewright-rke2.repo").read_text()
    assert {"restorecond", "rke2-agent-1.33.8~rke2r1"} <= packages(rack, "a1")

    rack.change(broken=["v1.34.3+rke2r2"])
    cluster = rack.cluster(["s1"], ["a1"], version="1.34", rke2={"method": "rpm"})
    with pytest.raises(KubewrightError, match="the old one is back"):
        cluster.apply()
    assert "rke2-server-1.33.8~rke2r1" in packages(rack, "s1")
    rack.change(broken=[])
    assert {node.version for node in applied(cluster).status().nodes} == {"1.34.3+rke2r2"}
    assert rack.path("a1", "/run/zypper-lock").exists()

    cluster.destroy()
    assert rack.units("s1") == {"NetworkManager", "fapolicyd", *IN_THE_WAY}
    assert (packages(rack, "s1"), packages(rack, "a1")) == (set(), {"restorecond"})
    assert not [path for name in rack.hosts for path in rack.path(name, "/etc").rglob("*kubewright*")]


def test_the_program_of_an_image_is_held_to_the_version_and_outlives_the_cluster(rack):
    rack.host("s1", "sles", "wicked", "firewalld.service")
    images = "/var/lib/rancher/rke2/agent/images/core.tar.zst"
    rack.put("s1", "/opt/rke2/bin/rke2", f"#!/bin/sh\n{program('v1.33.8+rke2r1')}\n", 0o755)
    rack.put("s1", images, "")
    for path in [path for path in rack.mirror.files if "/rke2.linux-" in path]:
        del rack.mirror.files[path]
    own = {"method": "image", "keep_firewall": True}
    rack.cluster(["s1"], version="1.33.8", rke2=own).apply()
    assert "firewalld.service" in rack.units("s1")
    assert rack.path("s1", "/etc/sysctl.d/90-kubewright-wicked.conf").read_text() == "net.ipv4.conf.all.forwarding=1\n"

    cluster = rack.cluster(["s1"], version="1.34.3+rke2r2", rke2=own)
    with pytest.raises(KubewrightError, match=r"It has RKE2 1.33.8\+rke2r1, and not 1.34.3"):
        cluster.apply()
    rack.put("s1", "/opt/rke2/bin/rke2", f"#!/bin/sh\n{program('v1.34.3+rke2r2')}\n", 0o755)
    assert applied(cluster).status().nodes[0].version == "1.34.3+rke2r2"
    cluster.destroy()
    assert rack.path("s1", "/opt/rke2/bin/rke2").exists() and rack.path("s1", images).exists()
    assert not rack.path("s1", "/var/lib/rancher/rke2/server").exists()


def test_what_a_host_cannot_take_is_named(rack):
    for name, system in (("s1", "debian"), ("a1", "rocky")):
        rack.host(name, system)
    rack.mirror.files["/rpm.rancher.io/public.key"] = b"0" * 40
    with pytest.raises(KubewrightError) as failure:
        rack.cluster(["s1"], ["a1"], rke2={"method": "rpm"}).apply()
    assert "no packages for its system" in str(failure.value) and "is not Rancher's key" in str(failure.value)


def test_a_damaged_archive_is_not_installed_and_a_noexec_disk_is_refused(rack):
    whole = dict(rack.mirror.files)
    rack.mirror.files |= {path: data + b"\0" for path, data in whole.items() if "/rke2.linux-" in path}
    cluster = rack.cluster(["s1"])
    with pytest.raises(KubewrightError, match="does not match its checksum"):
        cluster.apply()
    assert not rack.path("s1", "/usr/local/bin/rke2").exists()
    rack.mirror.files = whole
    rack.put("s1", "/run/mount-options", "rw,noexec")
    with pytest.raises(KubewrightError, match="/var/lib/rancher is mounted noexec"):
        cluster.apply()
