import time

from tests.simulated.aws.cloud import *


def show(t, plan):
    print("==", t, round(time.time() - T))
    for s in plan.steps:
        if s.diff or "import" in s.id:
            print(s.id, s.title, *s.diff, sep="\n    ")


T = time.time()


def test_x(cloud, aws):
    aws.client("route53").create_hosted_zone(Name="example.com", CallerReference="x")
    before = aws.census()
    w = cloud(
        document(
            1,
            provider={"labels": {"note": 'a ${x} %{y} "q"', "team": "ops"}},
            pools={"web": pool(1, floating_ip=True, disk=50, spot=True)},
            api={"balancer": "front"},
            balancers={"front": {"ports": {"https": {"port": 443, "target_port": 30443}}}},
            dns={"example.com": {"records": {"k8s": {"balancer": "front"}, "*.apps": {"pool": "web"}}}},
        )
    )
    show("create", w.apply())
    show("again", w.plan())
    (w.store.folder / "tofu.json").unlink()
    show("lost", w.apply())
    show("again", w.plan())
    (w.store.folder / "tofu.json").unlink()
    w.destroy()
    print(aws.census() - before, time.time() - T)
