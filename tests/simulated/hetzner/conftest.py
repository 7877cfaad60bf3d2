import asyncio

import pytest

from kubewright.providers.hetzner import api
from tests.simulated.hetzner.cloud import Cloud, VirtualTime


@pytest.fixture
def cloud(hetzner, monkeypatch):
    """Makes a cluster's world from its file, in the simulator's project."""
    time = VirtualTime(hetzner.clock)
    monkeypatch.setenv("HCLOUD_TOKEN", hetzner.token)
    monkeypatch.setattr(api, "pause", time.pause)
    monkeypatch.setattr(asyncio, "to_thread", time.request)
    with asyncio.Runner() as runner:
        yield lambda document, **more: Cloud(document, simulator=hetzner, runner=runner, **more)


@pytest.fixture
def built(cloud):
    def build(document, **more):
        (world := cloud(document, **more)).apply()
        assert [step.id for step in world.plan().steps] == []
        world.history = []
        return world

    return build
