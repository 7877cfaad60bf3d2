import contextlib

import pytest

from kubewright.store import bucket_lease, clients, sealing
from tests.rig.buckets import serve
from tests.unit.store.stand_ins import BUCKET, SAS_TOKEN, Azure, Front, Google


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(sealing, "COST", 4)
    monkeypatch.setattr(clients, "RETRIES", 0)
    monkeypatch.setattr(bucket_lease, "RENEW_SECONDS", 3600)
    monkeypatch.setenv("OLD_PASSPHRASE", "old words")
    monkeypatch.setenv("NEW_PASSPHRASE", "new words")


@pytest.fixture
def cloud(s3, monkeypatch):
    """Makes a fresh bucket behind a `Front`, which has the file's keys for it as `settings`."""
    monkeypatch.setenv("GOOGLE_BEARER_TOKEN", "MARKER-token")
    monkeypatch.setenv("SAS_TOKEN", SAS_TOKEN)

    def make(scheme):
        front = Front({"s3": s3, "gs": Google(), "az": Azure()}[scheme])
        server = serve(front)
        servers.callback(server.shutdown)
        front.settings = s3.settings() if scheme == "s3" else {"url": f"{scheme}://{BUCKET}/team"}
        front.settings |= {"endpoint": f"http://127.0.0.1:{server.server_port}"}
        front.settings |= {"account": "shop", "sas_token": {"env": "SAS_TOKEN"}} if scheme == "az" else {}
        return front

    with contextlib.ExitStack() as servers:
        yield make


@pytest.fixture(params=["s3", "gs", "az"])
def each_cloud(request, cloud):
    return cloud(request.param)
