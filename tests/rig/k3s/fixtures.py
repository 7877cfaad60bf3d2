import sys

import pytest

from kubewright.cluster.acting.basic import ReachApi
from tests.rig.k3s.rack import racked


@pytest.fixture
def rack(tmp_path, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("The stand-in hosts need mount namespaces.")

    async def there_is_no_api(*_):
        pass

    monkeypatch.setattr(ReachApi, "run", there_is_no_api)
    with racked(tmp_path) as rack:
        yield rack
