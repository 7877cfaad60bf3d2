from datetime import timedelta, timezone

import pytest

from kubewright.backups import names
from tests.unit.backups.samples import CLUSTER_ID, TAKEN


@pytest.mark.parametrize("label", names.LABELS)
def test_a_name_is_in_utc_and_says_when_whose_and_why(label):
    name = names.name_for(TAKEN.astimezone(timezone(timedelta(hours=9))), CLUSTER_ID, label)
    assert name == f"20260301-060002-00c0ffee-{label}"
    assert names.parse(f"{name}.tar") == names.Entry(name, TAKEN, "00c0ffee", label)


def test_a_name_without_an_id_still_parses():
    name = "20260301-060002-before-restore"
    assert names.parse(f"{name}.tar") == names.Entry(name, TAKEN, None, "before-restore")


@pytest.mark.parametrize(
    "name", ["", "20260301-060002-manual", "20261301-060002-manual.tar", "old/20260301-060002-manual.tar", "x.tar"]
)
def test_other_files_are_no_backups(name):
    assert names.parse(name) is None


def test_retention_touches_one_label_of_one_cluster():
    kinds = ("00c0ffee-automatic", "00c0ffee-manual", "0badf00d-automatic", "automatic")
    entries = [names.parse(f"2026010{day}-000000-{kind}.tar") for day in (3, 1, 2) for kind in kinds]
    old = names.surplus(entries * 2, CLUSTER_ID, "automatic", 1)
    assert [entry.name for entry in old] == [f"2026010{day}-000000-00c0ffee-automatic" for day in (1, 2)]
    assert names.surplus(entries, CLUSTER_ID, "automatic", 4) == []
