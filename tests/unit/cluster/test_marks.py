import json

from kubewright.cluster.marks import Marks


def node(labels, ours, taints=()):
    annotations = {"kubewright-managed": json.dumps({"labels": [], "annotations": [], "taints": []} | ours)}
    return {
        "metadata": {"labels": labels, "annotations": annotations, "resourceVersion": "7"},
        "spec": {"taints": list(taints)},
    }


def test_only_labels_that_kubewright_set_are_removed():
    patch = Marks({"new": ""}, {}, ()).patch(node({"old": "1", "theirs": "1"}, {"labels": ["old"]}))
    assert patch["metadata"]["labels"] == {"old": None, "new": ""}
    assert patch["spec"] == {}


def test_other_taints_stay_and_a_lost_update_is_ruled_out():
    theirs, old = {"key": "theirs", "effect": "NoExecute"}, {"key": "old", "effect": "NoSchedule"}
    patch = Marks({}, {}, ("new=1:NoSchedule",)).patch(node({}, {"taints": ["old:NoSchedule"]}, [theirs, old]))
    assert patch["spec"]["taints"] == [theirs, {"key": "new", "value": "1", "effect": "NoSchedule"}]
    assert patch["metadata"]["resourceVersion"] == "7"


def test_a_node_that_has_its_marks_needs_no_patch():
    marked = node({"a": ""}, {"labels": ["a"], "taints": ["t:NoSchedule"]}, [{"key": "t", "effect": "NoSchedule"}])
    assert Marks({"a": ""}, {}, ("t:NoSchedule",)).patch(marked) is None
