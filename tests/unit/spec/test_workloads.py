import pytest

from kubewright.spec.catalogue import ENTRIES
from kubewright.spec.nodes import resolved
from kubewright.spec.writing import to_yaml
from tests.unit.spec.samples import LOCAL, ROOT, loaded, refusal


@pytest.mark.parametrize(
    ("text", "key", "words"),
    [
        ("addons: {certmanager: {}}", "addons.certmanager", '"cert-manager"'),
        ("addons: {cert-manager: {value: {}}}", "addons.cert-manager.value", '"values"'),
        ("addons: {cert-manager: {version: ^1.2}}", "addons.cert-manager.version", "exact version"),
        ("addons: {cert-manager: {secret_values: {a: hunter2}}}", "addons.cert-manager.secret_values.a", "{env: NAME}"),
        ("addons: {flux: {}}\nworkloads: {flux: {manifests: x}}", "workloads.flux", "An add-on has this name"),
        ("workloads: {a: {}}", "workloads.a", "nothing to install"),
        ("workloads: {a: {chart: x, repository: 'https://example.com'}}", "workloads.a", "needs a version"),
        ("workloads: {a: {chart: x, version: 1.0.0}}", "workloads.a.version", "is a folder"),
        ("workloads: {a: {chart: 'https://example.com/x.tgz'}}", "workloads.a.chart", "as repository"),
        ("workloads: {a: {chart: x, images: [{name: y}]}}", "workloads.a.images", "A chart does not take"),
        ("workloads: {a: {kustomize: x, values: {a: b}}}", "workloads.a.values", "Only a chart"),
        ("workloads: {a: {kustomize: x, images: [{name: y, newTag: z}]}}", "workloads.a.images[0].newTag", '"new_tag"'),
        ("workloads: {a: {kustomize: x, patches: [{}]}}", "workloads.a.patches[0]", "one of path and patch"),
        ("workloads: {a: {kustomize: x, parameters: {A: [b]}}}", "workloads.a.parameters.A", "one value"),
        ("workloads: {a: {kustomize: x, parameters: {A: {evn: B}}}}", "workloads.a.parameters.A", "{env: NAME}"),
        ("workloads: {a: {kustomize: x, needs: flux}}", "workloads.a.needs", "Add it under addons"),
        (
            "workloads: {a: {kustomize: x, needs: b}, b: {kustomize: y, needs: a}}",
            "workloads.a.needs",
            "a needs b needs a",
        ),
    ],
)
def test_mistakes(tmp_path, text, key, words):
    (problem,) = refusal(tmp_path, LOCAL + text).problems
    assert problem.key == key
    assert words in f"{problem.message} {problem.fix}"


def test_an_environment_merges_values_passes_null_through_and_switches_add_ons_off(tmp_path):
    text = """\
addons:
  flux:
  cert-manager: {values: {a: {password: {x: 1, y: 2}}, b: 1}}
environments:
  test:
    addons: {flux: false, cert-manager: {values: {a: {password: {x: "1"}}, b: null}}}
"""
    file = loaded(tmp_path, LOCAL + text)
    base, test = (dict(file.select(name)[0].addons) for name in (None, "test"))
    assert (bool(base["flux"]), test["flux"]) == (True, False)
    assert test["cert-manager"].values == {"a": {"password": {"x": "1", "y": 2}}, "b": None}


def test_what_config_prints_is_the_same_file(tmp_path):
    text = """\
addons: {flux: false, cert-manager: {values: {a: "yes", b: on, c: 1.10, d: null, e: 0644, f: "0644"}}}
workloads:
  a: {kustomize: x, parameters: {A: "1", B: 1, C: {env: D}}, patches: [{patch: {kind: X}}]}
  b: {chart: y, secret_values: {a.b: {file: c}}}
"""
    (spec,) = loaded(tmp_path, LOCAL + text).select()
    assert dict(spec.addons)["cert-manager"].values == {
        "a": "yes",
        "b": True,
        "c": "1.10",
        "d": None,
        "e": 420,
        "f": "0644",
    }
    (again,) = loaded(tmp_path, to_yaml(resolved(spec))).select()
    assert resolved(again) == resolved(spec)


def test_the_docs_list_each_entry_with_its_version():
    lines = (ROOT / "docs/catalogue.md").read_text().splitlines()
    for name, entry in ENTRIES.items():
        assert any(line.startswith(f"| `{name}` |") and entry.origin.version in line for line in lines), name
