"""The real Hetzner. It makes three small servers and a balancer, for about ten minutes, and that costs money.

HCLOUD_TOKEN=... .venv/bin/pytest --noconftest tests/opt_in/test_hetzner.py
"""

import secrets

import pytest

from tests.rig.commands import Project


@pytest.mark.parametrize("distribution", ["kubeadm", "k3s"])
def test_a_cluster_is_made_grows_and_goes(tmp_path, distribution):
    server = {"machine": "cx23", "location": ["fsn1", "nbg1", "hel1"]}
    file = {
        "version": 1,
        "name": f"opt-in-{secrets.token_hex(3)}",
        "kubernetes": {"distribution": distribution},
        "providers": {"cloud": {"type": "hetzner"}},
        "ssh": {"port": 2222},
        "api": {"balancer": "api"},
        "balancers": {"api": {}},
        "pools": {"control": {"role": "control-plane"} | server, "work": dict(server)},
    }
    project = Project(tmp_path, file)
    try:
        project.apply()
        file["pools"]["work"]["count"] = 2
        project.save()
        project.apply()
        assert list(project.health(status=0).values()) == ["ready"] * 3
        project.run("plan", "--check")
    finally:
        project.destroy()
