import sys

import pytest

from kubewright.cluster.acting.basic import ReachApi
from tests.rig.k3s.rack import racked
from tests.rig.rke2.rack import Rke2Rack


@pytest.fixture
def no_api(monkeypatch):
    if sys.platform != "linux":
        pytest.skip("The stand-in hosts need mount namespaces.")

    async def there_is_no_api(*_):
        pass

    monkeypatch.setattr(ReachApi, "run", there_is_no_api)


@pytest.fixture
def rack(tmp_path, no_api):
    with racked(tmp_path) as rack:
        yield rack


@pytest.fixture
def rke2_rack(tmp_path, no_api):
    with racked(tmp_path, Rke2Rack) as rack:
        yield rack
