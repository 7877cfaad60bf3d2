import pytest

from kubewright.store import sealing


@pytest.fixture(autouse=True)
def cheap_passphrases(monkeypatch):
    monkeypatch.setattr(sealing, "COST", 4)
