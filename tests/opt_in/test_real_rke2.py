"""The real RKE2, on machines of yours that have a way out. It installs on them, and cleans them again.

    KUBEWRIGHT_RKE2_FILE=my-rke2.yaml .venv/bin/pytest --noconftest -v tests/opt_in/test_real_rke2.py

The file names a cluster that does not exist yet, with the method tar or rpm.
Without --noconftest, the tests have no network.
"""

import os

import pytest

from tests.opt_in.real_life import live, trial

FILE = os.environ.get("KUBEWRIGHT_RKE2_FILE", "")
pytestmark = pytest.mark.skipif(not FILE, reason="KUBEWRIGHT_RKE2_FILE names no file.")


def test_a_clusters_life():
    with trial(FILE, "rke2") as edited:
        live(edited, "/var/lib/rancher/rke2/bin/kubectl --kubeconfig /etc/rancher/rke2/rke2.yaml")
