"""A cluster comes up from a bundle, with a wall between the mirror and both the hosts and kubewright."""

import json
import shutil

import pytest

from tests.rig import air_gap, charts, plain_hosts, site
from tests.rig.commands import BUSYBOX as UNPUBLISHED
from tests.rig.commands import Project, run
from tests.rig.plain_hosts import BUSYBOX, on

ADDRESSES = {"boss": "203.0.113.31", "hand": "203.0.113.32"}
CHANGES = "ls -d /etc/kubewright /var/lib/kubewright /usr/local/bin/kube* 2>/dev/null; command -v curl; true"


@pytest.fixture(scope="module")
def gapped(site, crane, container_engine, repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gapped")
    with plain_hosts.running(folder, {name: (address, "root", 22) for name, address in ADDRESSES.items()}) as key:
        document = air_gap.document("gapped", key, {"boss": ADDRESSES["boss"]}, {"hand": ADDRESSES["hand"]})
        document["kubernetes"]["install"]["bundle"] = dict(air_gap.BUNDLE)
        document["workloads"] = workloads(folder, crane, repository)
        project = Project(folder, document)
        project.made = air_gap.bundle(project, container_engine)
        repository.requests.clear()
        with air_gap.walled(for_operator=True) as project.attempts, pytest.MonkeyPatch.context() as patch:
            patch.setenv("KUBEWRIGHT_CACHE", str(folder / "empty-cache"))
            yield project
    shutil.rmtree(folder)


def workloads(folder, crane, repository):
    """A chart that names its image by a tag, and a manifest that names it by its digest."""
    template = charts.TEMPLATES["web.yaml"].replace(UNPUBLISHED, BUSYBOX)
    repository.publish("web", "1.0.0", {"templates/web.yaml": template})
    digest = run(crane, "digest", "--insecure", f"{site.LOOPBACK}:5000/busybox:1").strip()
    charts.write(folder, {"pinned.yaml": charts.web("pinned").replace(UNPUBLISHED, f"{BUSYBOX}@{digest}")})
    return {
        "web": {"chart": "web", "repository": repository.url, "version": "1.0.0"},
        "pinned": {"manifests": "pinned.yaml"},
    }


def test_a_damaged_bundle_is_refused_before_any_host_changes(gapped):
    with (gapped.folder / "cluster.bundle").open("r+b") as stream:
        stream.seek(middle := gapped.made["size"] // 2)
        byte = stream.read(1)
        stream.seek(middle)
        stream.write(bytes([byte[0] ^ 1]))
        stream.flush()
        error = gapped.run("apply", "--yes", status=3).stderr
        stream.seek(middle)
        stream.write(byte)
    assert "cluster.bundle is damaged" in error and "does not match its checksum" in error
    assert [on(name, CHANGES) for name in ADDRESSES] == ["", ""]


def test_f38_an_image_that_the_bundle_lacks_is_named_before_any_host_changes(gapped):
    pinned = gapped.document["workloads"]["pinned"]
    pinned["images"] = [{"name": "registry.k8s.io/busybox", "new_tag": "2"}]
    gapped.save()
    error = gapped.run("apply", "--yes", status=3).stderr
    del pinned["images"]
    gapped.save()
    assert "registry.k8s.io/busybox:2, for the workload pinned" in error
    assert [on(name, CHANGES) for name in ADDRESSES] == ["", ""]


def test_f38_the_cluster_and_its_workloads_come_up_and_nothing_tries_to_get_out(gapped, repository):
    assert {"supply:hand", "images:hand", "part:flannel", "workload:web", "workload:pinned"} <= gapped.apply().keys()
    gapped.pod("client", "boss", image=BUSYBOX)
    gapped.kubectl("expose", "deployment", "web", "--port=80")
    assert gapped.fetch("client", "web.default.svc.cluster.local") == "hello from 1.0.0"
    assert gapped.apply() == {}
    assert (gapped.attempts(), repository.requests) == (0, [])
    # The wall is real: the host's own repository is still set up, and out of reach.
    assert on("hand", f"curl -s {site.MIRROR}; echo $?") == "7\n" and gapped.attempts() == 1


def test_images_are_pinned_and_one_that_a_host_lost_is_sent_again(gapped):
    pinned = on("hand", "ctr -n k8s.io images ls -q 'labels.\"io.cri-containerd.pinned\"==pinned'").split()
    assert BUSYBOX in pinned and not any("kube-apiserver" in name for name in pinned)
    on("hand", f"ctr -n k8s.io images rm {BUSYBOX}")
    done = gapped.run("apply", "--yes", "-o", "json")
    assert [step["id"] for step in json.loads(done.stdout)[0]["steps"]] == ["images:hand"]
    assert [line for line in done.stderr.splitlines() if "sending" in line] == [f"hand: sending {BUSYBOX} (0%)"]
