"""The real Hetzner. It makes three small servers and a balancer, for about ten minutes, and that costs money.

HCLOUD_TOKEN=... .venv/bin/pytest --noconftest tests/opt_in/test_hetzner.py
"""

import pytest

from tests.opt_in.life import made_grown_and_destroyed


@pytest.mark.parametrize("distribution", ["kubeadm", "k3s"])
def test_a_cluster_is_made_grows_and_goes(tmp_path, distribution):
    server = {"machine": "cx23", "location": ["fsn1", "nbg1", "hel1"]}
    made_grown_and_destroyed(tmp_path, distribution, {"type": "hetzner"}, server)
