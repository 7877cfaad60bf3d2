"""The real command on a large cluster, whose light hosts are behind real SSH."""

import sys

import asyncssh

from tests.bench import modelled
from tests.bench.figures import WITH_PEAK, peak_megabytes
from tests.bench.light_hosts import LightHosts
from tests.rig.commands import run


def test_a_plan_of_five_hundred_nodes_asks_each_host_once_and_fits_in_500_mb(hetzner, tmp_path, monkeypatch):
    monkeypatch.setenv("HCLOUD_TOKEN", hetzner.token)
    key, folder = asyncssh.generate_private_key("ssh-ed25519"), tmp_path / "project"
    world = modelled.build(hetzner, modelled.file_of(hetzner, 500), key, folder)
    with LightHosts(key) as hosts:
        hosts.play(world, round_trip=0)
        run(sys.executable, "-c", WITH_PEAK, "plan", "--check", cwd=folder)
    assert list(hosts.connections.values()) == list(hosts.commands.values()) == [1] * 500
    assert peak_megabytes(folder) < 500
