import pytest

from kubewright.addons import health


def of(kind, status, version="apps/v1", **spec):
    metadata = {"name": "x", "generation": 2}
    return {
        "apiVersion": version,
        "kind": kind,
        "metadata": metadata,
        "spec": spec,
        "status": {"observedGeneration": 2} | status,
    }


def conditions(**states):
    return {"conditions": [{"type": name, "status": state, "message": "why"} for name, state in states.items()]}


ROLLED = {"replicas": 1, "updatedReplicas": 1, "availableReplicas": 1}


@pytest.mark.parametrize(
    ("item", "complaint"),
    [
        (of("Deployment", ROLLED), None),
        (of("Deployment", {}, replicas=0), None),
        (of("Deployment", ROLLED | {"observedGeneration": 1}), "has not been taken up yet"),
        (of("Deployment", ROLLED | {"replicas": 2}), "still runs its old pods"),
        (of("StatefulSet", ROLLED, replicas=3), "has 1 of 3 pods ready"),
        (of("StatefulSet", ROLLED | {"updatedReplicas": 0}, updateStrategy={"type": "OnDelete"}), None),
        (of("DaemonSet", {"desiredNumberScheduled": 2, "numberAvailable": 2}), "still runs its old pods"),
        (of("DaemonSet", {"desiredNumberScheduled": 0}), None),
        (of("Job", {}, "batch/v1"), "is not complete"),
        (of("Job", conditions(Failed="True"), "batch/v1"), "has failed: why"),
        (of("Service", {}, "v1", type="LoadBalancer"), "has no address from a load balancer"),
        (
            of("Service", {"loadBalancer": {"ingress": [{"hostname": "lb.example.com"}]}}, "v1", type="LoadBalancer"),
            None,
        ),
        (of("Widget", conditions(Ready="False"), "example.com/v1"), "is not ready: why"),
        (of("Widget", {"conditions": "any text"}, "example.com/v1"), None),
        ({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "x"}, "status": "fine"}, None),
    ],
)
def test_each_kind_is_judged_by_its_status(item, complaint):
    assert health.complaint(item) == complaint
