"""The real k3s, on machines of yours that have a way out. It installs on them, and cleans them again.

    KUBEWRIGHT_K3S_FILE=my-k3s.yaml .venv/bin/pytest --noconftest -v tests/opt_in/test_real_k3s.py

The file names a cluster that does not exist yet. Without --noconftest, the tests have no network.
"""

import os

import pytest

from tests.opt_in.real_life import live, trial

FILE = os.environ.get("KUBEWRIGHT_K3S_FILE", "")
pytestmark = pytest.mark.skipif(not FILE, reason="KUBEWRIGHT_K3S_FILE names no file.")


def test_a_clusters_life():
    with trial(FILE, "k3s") as edited:
        live(edited, "/usr/local/bin/k3s kubectl")
