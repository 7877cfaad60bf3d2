import pytest

from kubewright.store import clients, sealing


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(sealing, "COST", 4)
    monkeypatch.setattr(clients, "RETRIES", 0)
