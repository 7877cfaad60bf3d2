import base64
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from kubewright.distros.kubeadm import pki
from tests.rig.certificates import reissued
from tests.unit.cluster.world import built, ids, local

SECRETS = pki.generate()
API, KUBELET = "/etc/kubernetes/pki/apiserver.crt", "/var/lib/kubelet/pki/kubelet-client-current.pem"


def give(world, node, path, days):
    encoded = base64.b64encode(reissued(pki.admin(SECRETS).certificate, SECRETS, days).encode()).decode()
    listed = world.hosts[node].sections.get("certificates", "")
    world.hosts[node] = replace(world.hosts[node], sections={"certificates": f"{listed}\n{path} {encoded}"})


def test_f15_with_20_days_left_plan_warns_and_control_planes_renew_one_by_one():
    world = built(local(3))
    for node in ("c-control-1", "c-control-3"):
        give(world, node, API, 20)
    plan = world.apply()
    assert plan.warnings[0] == (
        f"On c-control-1, apiserver.crt expires on {datetime.now(UTC) + timedelta(days=20):%Y-%m-%d}. apply renews it."
    )
    assert [(step.id, step.needs) for step in plan.steps] == [
        ("renew:c-control-1", ()),
        ("renewed:c-control-1", ("renew:c-control-1",)),
        ("renew:c-control-3", ("renewed:c-control-1",)),
        ("renewed:c-control-3", ("renew:c-control-3",)),
    ]
    assert world.plan().steps == ()


def test_f15_expired_ones_are_renewed_together_with_no_api():
    world = built(local(3, work=1))
    world.expired = set(world.record.control_planes)
    for node in world.expired:
        give(world, node, API, -1)
    give(world, "c-work-1", KUBELET, -1)
    plan = world.apply()
    assert {step.id for step in plan.steps if not step.needs} == {f"renew:c-control-{n}" for n in (1, 2, 3)}
    assert "renew-kubelet:c-work-1" in ids(plan)
    assert world.plan().steps == ()


@pytest.mark.parametrize(
    ("path", "days", "validity", "renewed"),
    [
        (API, 91, None, False),
        (API, 89, None, True),
        (API, 29, "720h0m0s", False),
        (API, 7, "720h", True),
        (KUBELET, 37, None, False),  # The kubelet still has time to do it by itself.
        (KUBELET, 29, None, True),
        ("/etc/kubernetes/pki/the users own.crt", -1, None, False),
    ],
)
def test_what_counts_as_near(path, days, validity, renewed):
    config = {"ClusterConfiguration": {"certificateValidityPeriod": validity}} if validity else {}
    world = built(local(1) | {"kubernetes": {"config": config}})
    give(world, "c-control-1", path, days)
    assert bool(world.plan().steps) == renewed


def test_a_node_that_is_replaced_is_not_renewed_first():
    world = built(local(3))
    give(world, "c-control-1", API, 20)
    assert "renew:c-control-1" not in ids(world.plan(replace="c-control-1"))


def test_an_authority_near_its_end_is_a_warning_and_no_step():
    world = built(local(1))
    give(world, "c-control-1", "/etc/kubernetes/pki/etcd/ca.crt", 300)
    plan = world.plan()
    assert plan.steps == ()
    assert plan.warnings[0].startswith("The authority etcd/ca.crt expires on")
