import pytest

from kubewright.errors import InputError
from kubewright.spec import nodes
from tests.unit.spec.samples import LOCAL, STATIC, loaded, refusal

REFUSED = {
    "larger than 1 MB": LOCAL + "#" * 2**20,
    "deeper than 50": "a: " + "[" * 51 + "]" * 51,
    "Nesting is deeper": "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(60)),
    "Aliases expand": "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)),
    "out of proportion": f"a: &a {'x' * 50_000}\nb: [{'*a, ' * 1000}]",
    "no anchor": "a: &a [*a]",
    "more than 100 clusters": LOCAL + "environments:\n" + "".join(f"  e{n}:\n" for n in range(100)),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_what_is_out_of_proportion_is_refused(tmp_path, reason):
    with pytest.raises(InputError, match=reason):
        loaded(tmp_path, REFUSED[reason])


def test_fifty_levels_are_read(tmp_path):
    assert "Nesting" not in str(refusal(tmp_path, "a: " + "[" * 49 + "]" * 49))


def test_500_hosts_may_share_an_anchor(tmp_path):
    labels = ", ".join(f"label-{n}: x" for n in range(20))
    text = STATIC + f"  big:\n    labels: &all {{{labels}}}\n    hosts:\n"
    text += "".join(f"      h{n}: {{address: h{n}.example.com, labels: *all}}\n" for n in range(500))
    [spec] = loaded(tmp_path, text + "network: {pods: 10.0.0.0/14}").select()
    assert len(nodes.nodes_of(spec)) == 502


def test_checking_does_not_build_each_counted_node(tmp_path, monkeypatch):
    monkeypatch.delattr(nodes, "Node")
    text = LOCAL.replace("local", "local, network: {range: 172.16.0.0/12}")
    text += "".join(f"  p{n}: {{count: 5000}}\n" for n in range(12))
    [spec] = loaded(tmp_path, text + "network: {pods: 10.0.0.0/8, services: 192.168.0.0/16}").select()
    assert nodes.role_count(spec, "worker") == 60_001
