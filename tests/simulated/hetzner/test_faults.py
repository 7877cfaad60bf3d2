"""A fault at each request in turn. Whatever that run did, the next one ends with just what the file says."""

import contextlib
import copy

import pytest

from kubewright.errors import KubewrightError
from tests.simulated.hetzner.cloud import document, pool

ALL_KINDS = document(
    provider={"nat": {}, "protect": ["volumes"]},
    pools={
        "db": pool(
            subnet="10.0.1.0/24", public_ipv4=True, floating_ip=True, volumes={"data": {"size": 10, "mount": "/data"}}
        )
    },
    api={"balancer": "api"},
    balancers={"api": {}},
)
WANTED = {"servers": 3, "primary_ips": 3, "networks": 1, "firewalls": 1, "ssh_keys": 1, "placement_groups": 2}
WANTED |= {"load_balancers": 1, "volumes": 1, "floating_ips": 1}


def faulty(hetzner, work, nth, how):
    """Once it has struck it goes on for that request, past every retry. Says whether the run got that far."""
    first = len(hetzner.requests)

    def is_target(request):
        earlier = hetzner.requests[first:]
        return len(earlier) == nth - 1 or (how != "429" and len(earlier) >= nth and request[:4] == earlier[nth - 1][:4])

    hetzner.fail(when=is_target, how=how, times=5 if nth % 2 else 1)
    with contextlib.suppress(KubewrightError):
        work()
    hetzner.clear_faults()
    hetzner.remaining = 3600
    return len(hetzner.requests) - first >= nth


@pytest.mark.parametrize("how", ["500-before", "502-after", "429", "action"])
def test_f17_after_a_fault_at_any_request_of_apply_or_destroy_the_next_converges(cloud, hetzner, how):
    for nth in range(1, 200):
        world = cloud(copy.deepcopy(ALL_KINDS))
        in_apply = faulty(hetzner, world.apply, nth, how)
        world.apply()
        assert (nth, world.counts(), world.plan().steps) == (nth, WANTED, ())
        in_destroy = faulty(hetzner, lambda world=world: world.destroy("delete-data"), nth, how)
        world.destroy("delete-data")
        assert (nth, world.counts()) == (nth, {})
        if not (in_apply or in_destroy):
            break
    assert 40 < nth < 199
