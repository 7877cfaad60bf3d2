import pytest

from kubewright.addons import images
from kubewright.airgap.pulling import Puller, Source
from kubewright.spec.install_keys import BundleSettings, full_image_name
from kubewright.spec.kubernetes_keys import Registry
from tests.unit.addons.samples import built, item

DIGEST = f"@sha256:{'a' * 64}"


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("nginx", "docker.io/library/nginx:latest"),
        ("index.docker.io/nginx:1", "docker.io/library/nginx:1"),
        ("team/app:v1.2", "docker.io/team/app:v1.2"),
        ("localhost/app", "localhost/app:latest"),
        ("registry:5000/app:1", "registry:5000/app:1"),
        (f"quay.io/a/b:1{DIGEST}", f"quay.io/a/b{DIGEST}"),
        *((text, None) for text in ("--insecure", "a b", "App", "https://example.com/a", "${IMAGE}", "")),
    ],
)
def test_names_are_spelt_out_as_containerd_does(text, name):
    assert full_image_name(text) == name


def test_images_are_found_in_pods_at_any_depth_and_in_what_operators_are_told():
    operator = {
        "image": "example.com/operator:1",
        "imagePullPolicy": "Always",
        "command": ["run", "--engine-image", "example.com/engine:1"],
        "args": ["--solver-image=example.com/solver:1", "--image-policy=Never", "--peer=example.com/no:1"],
        "env": [{"name": "SIDECAR_IMAGE", "value": "team/sidecar:1"}, {"name": "IMAGE", "valueFrom": {}}],
    }
    pod = {"initContainers": [{"image": "busybox"}], "containers": [operator, {"name": "a patch"}]}
    found = built(
        "a",
        item("Job", "j", spec={"jobs": [{"template": {"spec": pod}}]}),
        item("CustomResourceDefinition", "c", spec={"default": {"containers": [{"image": "example.com/no:2"}]}}),
    )
    ours = {f"example.com/{name}:1" for name in ("operator", "engine", "solver")}
    assert images.images_of(found) == ours | {"docker.io/team/sidecar:1", "docker.io/library/busybox:latest"}
    assert images.always_pulled(found) == {"example.com/operator:1", "docker.io/library/busybox:latest"}


def test_calicos_own_images_follow_from_its_version():
    installation = item("Installation", "default", spec={}) | {"apiVersion": "operator.tigera.io/v1"}
    assert "quay.io/calico/node:v3.31.7" in images.images_of(built("calico", installation, version="v3.31.7"))


def test_what_is_left_out_ends_at_a_whole_part_of_the_name():
    settings = BundleSettings(file="b", leave_out=["own.example.com", "quay.io/team/app"])
    names = ["own.example.com/a:1", "quay.io/team/app:1", "own.example.com:5000/a:1", "quay.io/team/apple:1"]
    assert list(filter(settings.leaves_out, names)) == names[:2]


def test_the_files_mirrors_are_asked_before_the_registry():
    mirrors = ["http://one:5000", "https://two/v2/hub", "https://three/elsewhere"]
    puller = Puller({"docker.io": Registry(mirrors=mirrors, rewrites={"^library/(.*)": "own/$1"})}, None)
    assert list(puller.sources(f"docker.io/library/a{DIGEST}")) == [
        Source(f"one:5000/own/a{DIGEST}", is_plain_http=True),
        Source(f"two/hub/own/a{DIGEST}"),
        Source(f"docker.io/library/a{DIGEST}"),
    ]
