import pytest
from ruamel.yaml import YAML

from kubewright.cluster import kubeconfig
from kubewright.distros.base import Credentials
from kubewright.errors import InputError, RefusedError
from tests.unit.cluster.world import built, local, static

THEIRS = """\
apiVersion: v1
kind: Config
current-context: work  # do not touch
clusters:
- name: work
  cluster:
    server: "https://work.example.com"
users:
- name: rené
  user:
    exec: {command: login, args: ['007']}
contexts:
- name: work
  context: {cluster: work, user: rené}
"""


def ours(key="key"):
    return kubeconfig.build(built(local(1)).record, Credentials("authority", "certificate", key))


@pytest.mark.parametrize(
    ("document", "urls"),
    [
        (local(), {"c": "https://10.89.0.2:6443"}),
        (
            static() | {"api": {"address": "k8s.example.com", "floating_address": "192.0.2.99"}},
            {"c": "https://k8s.example.com:6443"},
        ),
        (static() | {"api": {"floating_address": "192.0.2.99"}}, {"c": "https://192.0.2.99:6443"}),
        (static() | {"api": {"address": "2001:db8::10"}}, {"c": "https://[2001:db8::10]:6443"}),
        (static(1), {"c": "https://192.0.2.11:6443"}),
        (static(), {f"c@cp{n}": f"https://192.0.2.1{n}:6443" for n in (1, 2, 3)}),
    ],
)
def test_there_is_one_address_or_else_a_context_per_control_plane(document, urls):
    assert kubeconfig.api_urls(built(document).record) == urls


@pytest.mark.parametrize("text", [THEIRS, "\ufeff" + THEIRS.replace("\n", "\r\n")])
def test_merging_keeps_every_line_of_theirs(tmp_path, text):
    (real := tmp_path / "real").write_text(text)
    (link := tmp_path / "config").symlink_to(real)
    kubeconfig.merge(ours(), link, "here")
    assert set(THEIRS.splitlines()) <= set(real.read_text().splitlines())
    assert [item["name"] for item in YAML().load(real)["contexts"]] == ["work", "c"]
    assert link.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o600


def test_merging_again_renews_ours_and_keeps_the_chosen_namespace(tmp_path):
    path = tmp_path / ".kube" / "config"
    kubeconfig.merge(ours(), path, "here")
    path.write_text(path.read_text().replace("    user: c-admin\n", "    user: c-admin\n    namespace: shop\n"))
    kubeconfig.merge(ours("newer"), path, "here")
    merged = YAML().load(path)
    assert [user["user"]["client-key-data"] for user in merged["users"]] == ["bmV3ZXI="]
    assert (merged["current-context"], merged["contexts"][0]["context"]["namespace"]) == ("c", "shop")


def test_a_namesake_from_elsewhere_is_not_replaced(tmp_path):
    kubeconfig.merge(ours(), path := tmp_path / "config", "elsewhere")
    before = path.read_text()
    with pytest.raises(RefusedError, match="already has another cluster c"):
        kubeconfig.merge(ours(), path, "here")
    assert path.read_text() == before
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("text", ["{", "just words", "clusters: 7", "users: [a]"])
def test_a_broken_kubeconfig_is_left_alone(tmp_path, text):
    (path := tmp_path / "config").write_text(text)
    with pytest.raises(InputError, match="not a valid kubeconfig"):
        kubeconfig.merge(ours(), path, "here")
    assert path.read_text() == text


def test_merging_again_drops_what_we_no_longer_write_and_keeps_what_the_user_added(tmp_path):
    first = ours()
    first["clusters"][0]["cluster"]["tls-server-name"] = "kubernetes"
    kubeconfig.merge(first, path := tmp_path / "config", "here")
    path.write_text(path.read_text().replace("    server:", "    proxy-url: socks5://localhost:1080\n    server:"))
    kubeconfig.merge(ours(), path, "here")
    (cluster,) = YAML().load(path)["clusters"]
    assert set(cluster["cluster"]) == {"server", "certificate-authority-data", "proxy-url", "extensions"}


def test_the_context_of_a_control_plane_that_has_left_goes(tmp_path):
    admin = Credentials("authority", "certificate", "key")
    record = built(static()).record
    (path := tmp_path / "config").write_text(THEIRS.replace("current-context: work", "current-context: c@cp1"))
    kubeconfig.merge(kubeconfig.build(record, admin), path, "here")
    rest = record.model_copy(update={"nodes": {name: x for name, x in record.nodes.items() if name != "cp1"}})
    kubeconfig.merge(kubeconfig.build(rest, admin), path, "here")
    merged = YAML().load(path)
    for section in ("clusters", "contexts"):
        assert [item["name"] for item in merged[section]] == ["work", "c@cp2", "c@cp3"]
    assert merged["current-context"] == "c@cp2"


def test_a_context_that_the_user_renamed_stays_current(tmp_path):
    kubeconfig.merge(ours(), path := tmp_path / "config", "here")
    renamed = YAML().load(path)
    renamed["contexts"][0]["name"] = renamed["current-context"] = "production"
    YAML().dump(renamed, path)
    kubeconfig.merge(ours(), path, "here")
    merged = YAML().load(path)
    assert [item["name"] for item in merged["contexts"]] == ["production", "c"]
    assert merged["current-context"] == "production"


def test_an_entry_whose_mark_has_only_its_origin_is_renewed(tmp_path):
    kubeconfig.merge(ours(), path := tmp_path / "config", "here")
    earlier = YAML().load(path)
    del earlier["users"][0]["user"]["extensions"][0]["extension"]["keys"]
    YAML().dump(earlier, path)
    kubeconfig.merge(ours("newer"), path, "here")
    assert [user["user"]["client-key-data"] for user in YAML().load(path)["users"]] == ["bmV3ZXI="]
