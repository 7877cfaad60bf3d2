import pytest

from kubewright.errors import KubewrightError
from tests.simulated.hetzner.cloud import document, pool
from tests.simulated.hetzner.test_making import K3S_ALONE


def counted(hetzner, work):
    before = len(hetzner.requests)
    work()
    return len(hetzner.requests) - before


def test_a_hundred_servers_take_few_requests(cloud, hetzner):
    hetzner.durations |= {"create_server": 15, "start_server": 5}
    world = cloud(document(3, pools={"work": pool(97)}))
    creating, planning = counted(hetzner, world.apply), counted(hetzner, world.plan)
    print(f"Requests for 100 servers: {creating} to create, {planning} for a plan")
    assert (len(world.all("servers")), creating <= 160, planning <= 15) == (100, True, True)


def test_f19_slow_servers_and_a_tight_limit_cost_few_requests_and_make_no_duplicate(cloud, hetzner):
    hetzner.durations["create_server"] = 120
    hetzner.fail(nth=5, when=lambda request: request[:2] == ("POST", "/servers"), how="429", times=3)
    world = cloud(document(pools={"work": pool(29)}))
    assert counted(hetzner, world.apply) < 600
    assert len(world.all("servers")) == 30
    assert "waiting for Hetzner's rate limit" in world.said


def test_f19_the_last_of_the_allowance_is_left_to_the_clusters_controllers(cloud, hetzner):
    hetzner.remaining = 20
    cloud(document(pools={"work": pool(29)})).apply()
    assert 429 not in {request.status for request in hetzner.requests}
    assert hetzner.remaining > 20


def test_f19_a_quota_is_reported_and_not_retried(cloud, hetzner):
    hetzner.limits["servers"] = 0
    with pytest.raises(KubewrightError, match=r"resource_limit_exceeded.*\n.*higher limit"):
        cloud(document()).apply()
    assert [request[:2] for request in hetzner.requests].count(("POST", "/servers")) == 1


def test_f23_every_page_is_read_and_a_failed_one_fails_the_plan(built, hetzner):
    hetzner.page_size = 2
    world = built(document(pools={"work": pool(4, machine="ccx63")}))
    hetzner.fail(when=lambda x: x.path == "/servers" and x.query.get("page") == ["2"], how="500-before", times=99)
    with pytest.raises(KubewrightError, match="GET /servers"):
        world.plan()
    hetzner.clear_faults()
    world.destroy()
    assert world.counts() == {}


@pytest.mark.parametrize("how", ["502-after", "drop-after"])
def test_a_create_whose_answer_is_lost_is_not_sent_again(built, hetzner, how):
    hetzner.fail(when=lambda request: request.method == "POST" and request.path.count("/") == 1, how=how, times=99)
    built(document(api={"balancer": "api"}, balancers={"api": {}}, pools={"work": pool(floating_ip=True)}))
    creates = [
        request.body["name"] + request.path
        for request in hetzner.requests
        if request.method == "POST" and request.path.count("/") == 1
    ]
    assert len(creates) == len(set(creates)) == 9


def test_five_hundred_servers_take_at_most_a_thousand_requests(cloud, hetzner):
    hetzner.durations |= {"create_server": 15, "start_server": 5}
    world = cloud(document(3, provider={"network": False}, pools={"work": pool(497)}, **K3S_ALONE))
    world.document["network"] = {"wireguard": True, "pods": "10.64.0.0/15"}
    creating = counted(hetzner, world.apply)
    print(f"Requests for 500 servers: {creating} to create")
    assert (len(world.all("servers")), creating <= 1000) == (500, True)
