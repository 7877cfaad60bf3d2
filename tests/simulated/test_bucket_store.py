"""The bucket store's slower cases, against moto and with the real clocks."""

import signal
import time

import pytest

from kubewright.errors import RefusedError
from tests.rig.buckets import serve
from tests.unit.store import test_bucket_lease as leases
from tests.unit.store import test_moving as moves
from tests.unit.store.samples import store_in
from tests.unit.store.stand_ins import Front


@pytest.mark.parametrize("kind", moves.MOVES)
def test_a_move_that_is_cut_off_at_any_write_is_finished_by_the_next(kind, s3, tmp_path, monkeypatch):
    monkeypatch.setattr("kubewright.store.sealing.COST", 4)
    monkeypatch.setenv("OLD_PASSPHRASE", "old words")
    monkeypatch.setenv("NEW_PASSPHRASE", "new words")
    moves.interrupt_each_write(kind, tmp_path, s3)


def test_f16_of_two_racing_processes_exactly_one_wins_every_time(s3, tmp_path):
    server = serve(front := Front(s3))
    front.settings = s3.settings(endpoint=f"http://127.0.0.1:{server.server_port}")
    try:
        leases.race(front, tmp_path, rounds=100)
    finally:
        server.shutdown()


def test_f16_a_frozen_holders_lease_expires_and_it_leaves_its_successor_alone(s3, tmp_path, monkeypatch):
    timing = "from kubewright.store import bucket_lease as b; b.RENEW_SECONDS, b.EXPIRE_SECONDS = 0.2, 4"
    monkeypatch.setattr(leases, "RUN", timing + leases.RUN)
    store = store_in(tmp_path, settings := s3.settings())
    with leases.another_process(tmp_path, settings) as run:
        assert leases.step(run) == ["won"]
        run.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(RefusedError, match=f"process {run.pid}"):
                store.lock("destroy").__enter__()
            deadline = time.monotonic() + 60
            while store.holder() and time.monotonic() < deadline:
                time.sleep(0.2)
            with store.lock("destroy") as lease:
                run.send_signal(signal.SIGCONT)
                assert (leases.step(run), store.holder()) == (["done"], lease.holder)
        finally:
            run.send_signal(signal.SIGCONT)
