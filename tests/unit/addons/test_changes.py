from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubewright.addons.changes import allowances_for, changes_of
from kubewright.addons.diffs import disguises
from kubewright.addons.objects import RELEASE_KEYS, Ref
from kubewright.addons.survey import Standing, Survey
from kubewright.errors import InputError, KubewrightError
from kubewright.masking import Masker
from tests.unit.addons.samples import built, installed, item

NOTE, CLAIM = item("ConfigMap", "note"), item("PersistentVolumeClaim", "data")
CRD, SPACE = item("CustomResourceDefinition", "widgets.example.com"), item("Namespace", "apps")
GREEDY = item(
    "StatefulSet",
    "db",
    spec={"volumeClaimTemplates": [1], "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"}},
)
both_forms = pytest.mark.parametrize("chart", [False, True])


def changes(allow=(), **standings):
    return {change.name: change for change in changes_of(Survey(standings=standings), allow)}


@both_forms
def test_what_is_as_built_has_no_change(chart):
    same = built("a", NOTE, CLAIM, chart=chart)
    assert changes(a=installed(same, same)) == {}


@both_forms
@pytest.mark.parametrize(
    ("precious", "delete", "keep"),
    [(CRD, "delete-crds", "keep-crds"), *((x, "delete-data", "keep-volumes") for x in (CLAIM, SPACE, GREEDY))],
)
def test_data_and_crds_go_only_when_allowed(chart, precious, delete, keep):
    standing, ref = installed(built("a", NOTE, precious, chart=chart), None), Ref.of(precious)
    assert list(changes(a=standing)["a"].losses.needs_allow) == [delete]
    deleting, keeping = (changes([kind], a=standing)["a"].losses for kind in (delete, keep))
    assert (deleting.needs_allow, set(deleting.deletes), deleting.destroys) == ({}, {Ref.of(NOTE), ref}, str(ref))
    assert (keeping.needs_allow, keeping.deletes) == ({}, (Ref.of(NOTE),))
    assert keeping.spares == deleting.spares == ({ref} if chart else set())


def test_a_crd_that_its_chart_keeps_stays_unless_its_deletion_is_allowed():
    marked = item("CustomResourceDefinition", "x", {"helm.sh/resource-policy": "keep"})
    standing = installed(built("a", marked, chart=True), None)
    losses = changes(a=standing)["a"].losses
    assert (losses.needs_allow, losses.deletes) == ({}, ())
    assert changes(["delete-crds"], a=standing)["a"].losses.deletes == (Ref.of(marked),)


POOL = [NOTE, CLAIM, CRD, SPACE, GREEDY, item("Secret", "login")]
owners = st.lists(st.sampled_from(["a", "b", None]), min_size=len(POOL), max_size=len(POOL))


@given(owners, owners, st.lists(st.booleans(), min_size=6, max_size=6))
def test_whatever_moves_between_workloads_nothing_wanted_or_precious_is_lost_unasked(before, after, flags):
    def version(name, assigned, chart):
        return built(name, *(x for x, owner in zip(POOL, assigned, strict=True) if owner == name), chart=chart)

    standings = {
        name: installed(version(name, before, flags[i]), version(name, after, flags[i + 2]) if flags[i + 4] else None)
        for i, name in enumerate("ab")
    }
    wanted = {ref for x in standings.values() if x.built for ref in x.built.everything}
    for name, change in changes(["keep-volumes", "keep-crds"], **standings).items():
        release, stays = standings[name].release, () if change.uninstalls else change.built and change.built.released
        by_helm = (
            set(map(Ref.of, release.objects if release else ())) - change.losses.spares - set(map(Ref.of, stays or ()))
        )
        lost = by_helm | set(change.losses.deletes)
        assert lost.isdisjoint(wanted)
        assert {ref.kind for ref in lost} <= {"ConfigMap", "Secret"}


def test_what_was_there_before_kubewright_is_not_pruned():
    standing = replace(installed(built("a", NOTE), None), live={Ref.of(NOTE): NOTE})
    assert changes(a=standing)["a"].losses.deletes == ()


def test_a_chart_that_cannot_be_rendered_yet_loses_nothing():
    old = built("a", NOTE, CLAIM, chart=True)
    losses = changes(a=installed(old, replace(old, released=None, digest="new")))["a"].losses
    assert (losses.deletes, losses.spares) == ((), {Ref.of(CLAIM)})


def test_a_workload_that_could_not_be_built_is_not_removed():
    survey = Survey(standings={"a": installed(built("a", NOTE), None)}, failures={"a": KubewrightError("It is down.")})
    assert changes_of(survey, ()) == []


def test_f27_a_storage_driver_with_volumes_is_not_removed():
    standings = {"longhorn": installed(built("longhorn", NOTE, chart=True, is_addon=True), None)}
    survey = Survey(standings=standings, volumes={"pv-1 (of shop/db)": "driver.longhorn.io", "pv-2": "other"})
    assert allowances_for(changes_of(survey, ["keep-volumes"])) == {
        "delete-data": "longhorn still serves the volumes pv-1 (of shop/db)."
    }
    assert allowances_for(changes_of(survey, ["delete-data"])) == {}


def test_two_workloads_may_share_a_namespace_but_nothing_else():
    assert len(changes(**{name: Standing(built=built(name, SPACE)) for name in "ab"})) == 2
    with pytest.raises(InputError, match="Both a and b have ConfigMap apps/note"):
        changes(**{name: Standing(built=built(name, NOTE)) for name in "ab"})


def test_a_job_that_has_run_and_gone_runs_again_only_after_a_change():
    old = built("a", job := item("Job", "migrate"))
    assert changes(a=replace(installed(old, old), live={}, foreseen={})) == {}
    assert changes(a=replace(installed(old, built("a", job, NOTE)), live={}))["a"].skips == set()


def test_a_release_that_was_changed_by_hand_is_put_back():
    same = built("a", NOTE, chart=True, values={"size": 1})
    standing = installed(same, same)
    change = changes(a=replace(standing, release=replace(standing.release, values={"size": 2})))["a"]
    assert (change.reason, change.diff) == (
        "its release was changed by hand",
        ("~ values", "  - size: <hidden>", "  + size: 1"),
    )


@both_forms
@pytest.mark.parametrize("secret", ["hunter2-x", 'it\'s: "quoted"\nand long', "wörd " * 60])
def test_no_secret_is_in_a_diff(chart, secret):
    def version(text):
        copy = {"kubectl.kubernetes.io/last-applied-configuration": f"generated-{len(text)}"}
        hidden = [
            item("Secret", "s", copy, data={"k": f"generated-{len(text)}"}),
            item("Login", "l", spec=[f"generated-{len(text)}"]),
        ]
        note = item("ConfigMap", "c", data={"url": f"db://{text}/shop", "size": str(len(text))})
        return built("a", *hidden, note, chart=chart, values={"password": text})

    (masker := Masker()).learn("old-one", secret)
    (change,) = changes_of(Survey(standings={"a": installed(version("old-one"), version(secret))}, masker=masker), ())
    diff = "\n".join(change.diff)
    assert "url: db://<hidden>/shop" in diff
    assert diff.count("<hidden, changed>") == 2
    assert not any(word in diff for word in ("generated", "old-one", "hunter", "quoted", "wörd"))


def test_a_secret_is_hidden_as_templates_spell_it():
    (masker := Masker()).learn(*disguises('p&ss"w0rd/X'), *disguises("[db]\npass = very-secret!"))
    for text in (r"p\u0026ss\"w0rd/X", "p%26ss%22w0rd%2FX", "pass = very-secret!"):
        assert masker.mask(f"  {text}") == "  <hidden>"


def test_a_hook_that_would_make_a_claim_anew_needs_leave():
    hook = item("PersistentVolumeClaim", "data", {"helm.sh/hook": "pre-install"})
    old = replace(built("a", chart=True), hooks=[hook])
    assert list(changes(a=Standing(built=old, live={Ref.of(hook): hook}))["a"].losses.needs_allow) == ["delete-data"]
    upgrade = replace(installed(old, replace(old, digest="new")), live={Ref.of(hook): hook})
    assert changes(a=upgrade)["a"].losses.needs_allow == {}


def test_an_object_of_a_release_with_the_same_name_elsewhere_is_neither_taken_nor_deleted():
    theirs = {Ref.of(NOTE): item("ConfigMap", "note", dict(zip(RELEASE_KEYS, ("a", "theirs"), strict=True)))}
    without, with_it = built("a", chart=True), built("a", NOTE, chart=True)
    change = changes(a=replace(installed(without, with_it), live=theirs))["a"]
    assert (change.takes_over, change.diff[-1][:27]) == ((), "! ConfigMap apps/note exist")
    losses = changes(a=replace(installed(with_it, None), live=theirs))["a"].losses
    assert (losses.deletes, losses.spares) == ((), {Ref.of(NOTE)})


def test_a_stateful_set_is_judged_as_it_is_and_not_as_a_failed_upgrade_meant_it():
    standing, ref = installed(built("a", item("StatefulSet", "db"), chart=True), None), Ref.of(GREEDY)
    live = {ref: GREEDY | standing.live[ref]}
    assert list(changes(a=replace(standing, live=live))["a"].losses.needs_allow) == ["delete-data"]


def test_a_deletion_that_a_failed_run_left_undone_is_planned_again():
    standing = installed(built("a", CLAIM, chart=True), built("a", chart=True))
    receipt = standing.receipt.model_copy(update={"objects": (Ref.of(CLAIM),), "done": ""})
    struck = replace(standing, receipt=receipt, release=replace(standing.release, objects=[]))
    assert changes(["delete-data"], a=struck)["a"].losses.deletes == (Ref.of(CLAIM),)


def test_an_add_on_that_wipes_its_data_needs_leave_even_with_no_volume():
    standing = installed(built("longhorn", NOTE, chart=True, is_addon=True), None)
    assert list(changes(["keep-volumes"], longhorn=standing)["longhorn"].losses.needs_allow) == ["delete-data"]
