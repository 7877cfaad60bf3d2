import pytest


@pytest.fixture
def rack(rke2_rack):
    return rke2_rack
