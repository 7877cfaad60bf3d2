import pytest

from tests.rig.hetzner import Simulator


@pytest.fixture
def hetzner():
    with Simulator() as simulator:
        yield simulator
    if simulator.violations:
        pytest.fail("\n".join(["The Hetzner simulator saw:", *dict.fromkeys(simulator.violations)]), pytrace=False)
