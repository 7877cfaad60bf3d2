import functools
import operator

import pytest

from kubewright.errors import InputError
from kubewright.spec.nodes import resolved
from tests.unit.spec.samples import LOCAL, STATIC, loaded, places, refusal
from tests.unit.spec.test_clouds import CLOUD

STAGING = "environments:\n  staging:\n    "
OWN_HOSTS = "pools:\n      control: {hosts: {s1: {address: 192.0.2.9}}}\n      work:"


def test_maps_merge_lists_replace_null_inherits_and_reset_removes(tmp_path):
    text = """\
    count: 2
    labels: {a: base, b: base, c: base}
    taints: [a:NoSchedule]
ssh: {port: 2222, user: ops, private_key: {file: key}}
environments:
  staging:
    api: !reset
    ssh: {port: !reset , user: null, private_key: {env: KEY}}
    pools:
      work: {labels: {b: own, c: !reset }, taints: [b:NoSchedule]}
"""
    file = loaded(tmp_path, LOCAL + text)
    [base], [staging] = file.select(), file.select("staging")
    work = staging.pools["work"]
    assert (work.count, work.labels, work.taints) == (2, {"a": "base", "b": "own"}, ("b:NoSchedule",))
    assert (staging.name, staging.ssh.port, staging.ssh.user) == ("demo-staging", 22, "ops")
    assert staging.ssh.private_key.model_dump() == {"env": "KEY", "file": None}
    assert (base.name, base.ssh.port, base.pools["work"].labels["c"]) == ("demo", 2222, "base")


def test_hosts_replace_whole(tmp_path):
    [spec] = loaded(tmp_path, STATIC + STAGING + OWN_HOSTS + " !reset").select("staging")
    assert {name: list(pool.hosts) for name, pool in spec.pools.items()} == {"control": ["s1"]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (LOCAL + STAGING + "pools:\n      control:\n        count: 2", [(12, "pools.control.count")]),
        (LOCAL + STAGING + "pools:\n      control: !reset", [(10, "pools")]),
        (LOCAL + STAGING + "pools:\n      wrok: !reset", [(11, "pools.wrok")]),
        (LOCAL + STAGING + "pools:\n      work:\n        tiants: !reset", [(12, "pools.work.tiants")]),
        (LOCAL + STAGING + "netwrok:", [(10, "netwrok")]),
        (LOCAL + STAGING + "name: other", [(10, "name")]),
        (LOCAL + STAGING + "api: !reset x", [(10, "api")]),
        (LOCAL + "api: {address: k8s.example.com}\n" + STAGING + "ssh: {}", [(10, "api.address")]),
        (STATIC + STAGING + "ssh: {}", [(9, "pools.control.hosts"), (9, "pools.work.hosts")]),
        (STATIC + STAGING + OWN_HOSTS + " {hosts: {s2: {address: 192.0.2.2}}}", [(12, "pools.work.hosts.s2.address")]),
        (STATIC + STAGING + OWN_HOSTS + " {hosts: {w1: !reset }}", [(12, "pools.work.hosts.w1")]),
    ],
    ids=lambda value: str(value)[-35:],
)
def test_an_environments_errors_point_inside_it(tmp_path, text, expected):
    assert places(refusal(tmp_path, text)) == [(line, f"environments.staging.{key}") for line, key in expected]


@pytest.mark.parametrize(
    ("own", "expected"),
    [("user: ops", [(8, "ssh.port")]), ("port: 0", [(8, "ssh.port"), (11, "environments.staging.ssh.port")])],
)
def test_a_mistake_is_reported_once_for_each_time_it_is_typed(tmp_path, own, expected):
    assert places(refusal(tmp_path, LOCAL + "ssh: {port: 0}\n" + STAGING + f"ssh: {{{own}}}")) == expected


TWO = LOCAL + "environments: {staging: }\n---\n" + LOCAL.replace("demo", "other")


@pytest.mark.parametrize(
    ("environment", "cluster", "names"),
    [
        (None, None, ["demo", "other"]),
        ("staging", None, ["demo-staging"]),
        (None, "other", ["other"]),
        ("staging", "demo", ["demo-staging"]),
        (None, "demo-staging", ["demo-staging"]),
    ],
)
def test_selecting(tmp_path, environment, cluster, names):
    assert [spec.name for spec in loaded(tmp_path, TWO).select(environment, cluster)] == names


@pytest.mark.parametrize(
    ("environment", "cluster", "fix"), [("stagin", None, '"staging"'), (None, "othr", '"other"'), ("x", "other", "-e")]
)
def test_selecting_what_is_not_there(tmp_path, environment, cluster, fix):
    with pytest.raises(InputError, match=fix):
        loaded(tmp_path, TWO).select(environment, cluster)


@pytest.mark.parametrize(
    ("shape", "path"),
    [
        ("kubernetes: {install: {authority: %s}}", "kubernetes.install.authority"),
        ("kubernetes: {registries: {quay: {authority: %s}}}", "kubernetes.registries.quay.authority"),
        ("kubernetes: {distribution: k3s, token: %s}", "kubernetes.token"),
        ("ssh: {bastion: {address: jump, private_key: %s}}", "ssh.bastion.private_key"),
        ("store: {passphrase: %s}", "store.passphrase"),
        ("addons: {rancher: {registration_url: %s}}", "addons.rancher.registration_url"),
    ],
)
def test_an_environments_secret_takes_the_place_of_the_bases_whatever_its_key(tmp_path, shape, path):
    text = CLOUD + shape % "{file: base}" + "\n" + STAGING + shape % "{env: OWN}"
    (spec,) = loaded(tmp_path, text).select(environment="staging")
    assert functools.reduce(operator.getitem, path.split("."), resolved(spec)) == {"env": "OWN"}
