import pytest

from kubewright.errors import InputError
from kubewright.masking import Masker
from kubewright.spec.base import Secret
from kubewright.spec.loading import load
from kubewright.spec.nodes import CONTROL_PLANE_TAINT, nodes_of
from kubewright.spec.passthrough import overlay
from kubewright.spec.secrets import SecretReader
from tests.unit.spec.samples import LOCAL, ROOT, loaded


def test_ssh_is_inherited_key_by_key():
    [spec] = load(ROOT / "examples/bastion.yaml").select()
    assert [(n.name, n.ssh.user, n.ssh.port, n.ssh.bastion and n.ssh.bastion.user) for n in nodes_of(spec)] == [
        ("control-1", "ops", 22, "jump"),
        ("work-1", "ops", 2222, "jump"),
        ("work-2", "ops", 2222, None),
    ]


@pytest.mark.parametrize(
    ("text", "taints"),
    [
        (LOCAL, (CONTROL_PLANE_TAINT,)),
        (LOCAL + "    count: 0", ()),
        (LOCAL.replace("count: 3", "schedulable: true"), ()),
    ],
    ids=["workers", "no workers", "schedulable"],
)
def test_when_control_planes_take_workloads(tmp_path, text, taints):
    first = nodes_of(loaded(tmp_path, text).select()[0])[0]
    assert (first.name, first.taints) == ("demo-control-1", taints)


def test_own_keys_win_over_merged_ones_and_earlier_anchors_over_later(tmp_path):
    text = LOCAL + "    labels: {<<: [{a: first, b: first}, {a: second, c: second}], b: own}"
    assert loaded(tmp_path, text).select()[0].pools["work"].labels == {"a": "first", "b": "own", "c": "second"}


def test_pass_through_values_take_the_type_of_their_key(tmp_path):
    text = """\
kubernetes:
  config:
    KubeletConfiguration: {maxPods: "110", failSwapOn: no, memoryThrottlingFactor: 0.8, kubeReserved: {cpu: 1}}
    containerd: {debug: {a: 1, b: "1", c: true, d: 1.10, e: null}}
"""
    assert loaded(tmp_path, LOCAL + text).select()[0].kubernetes.config == {
        "KubeletConfiguration": {
            "maxPods": 110,
            "failSwapOn": False,
            "memoryThrottlingFactor": 0.8,
            "kubeReserved": {"cpu": "1"},
        },
        "containerd": {"debug": {"a": 1, "b": "1", "c": True, "d": "1.10"}},
    }


@pytest.mark.parametrize(
    ("key", "base", "layer", "merged"),
    [
        (
            "extraArgs",
            [{"name": "a"}, {"name": "b"}],
            [{"name": "a", "value": "2"}],
            [{"name": "b"}, {"name": "a", "value": "2"}],
        ),
        ("certSANs", ["a", "b"], ["b", "c"], ["a", "b", "c"]),
        ("clusterDNS", ["a"], ["b"], ["b"]),
    ],
)
def test_how_pass_through_lists_merge(key, base, layer, merged):
    assert overlay({key: base}, {key: layer}) == {key: merged}


def test_a_secret_is_read_beside_the_file_and_then_masked(tmp_path):
    (tmp_path / "key").write_text("MARKER\n")
    reader = SecretReader(tmp_path, Masker())
    assert reader.read(Secret(file="key")) == "MARKER"
    assert reader.masker.mask("a MARKER") == "a <hidden>"


@pytest.mark.parametrize(("source", "words"), [({"env": "NOT_SET_HERE"}, "not set"), ({"file": "gone"}, "Cannot read")])
def test_a_missing_secret_is_bad_input(tmp_path, source, words):
    with pytest.raises(InputError, match=words):
        SecretReader(tmp_path, Masker()).read(Secret(**source))
