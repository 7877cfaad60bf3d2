import subprocess

import pytest

from kubewright.distros.kubeadm.distribution import Kubeadm
from kubewright.hosts.facts import read_sections
from kubewright.hosts.session import script

API = """
trap - ERR; set +e
api_is_ready() { echo ok; }
kube() {
  echo "$*" >>requests
  case $* in
    *"$FAILING"*) return 1 ;;
    *kubeadm-config*) echo "kubernetesVersion: v1.34.3" ;;
    *nodes*) echo '{"items": []}' ;;
  esac
}
"""


def view(folder, failing):
    facts = script("facts.sh", "kubewright.distros.kubeadm").replace("/etc/kubernetes/admin.conf", ".")
    text = f"{script('prelude.sh')}FAILING={failing}{API}{facts}"
    output = subprocess.run(["bash", "-c", text], cwd=folder, capture_output=True, text=True).stdout
    return Kubeadm().read_api(read_sections(output))


def test_an_api_that_answers_all_gives_its_version(tmp_path):
    assert view(tmp_path, "nothing").version == "1.34.3"


@pytest.mark.parametrize("failing", ["kubeadm-config", "nodes", "secrets", "kube-flannel"])
def test_a_request_that_fails_is_not_read_as_absence(tmp_path, failing):
    assert view(tmp_path, failing) is None


def test_an_api_that_has_lost_etcd_is_asked_for_one_kind_only(tmp_path):
    assert view(tmp_path, "get") is None
    (request,) = (tmp_path / "requests").read_text().splitlines()
    assert "," not in request
