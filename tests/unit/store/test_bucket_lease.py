import contextlib
import json
import os
import subprocess
import sys
import threading
import time

import pytest

from kubewright.errors import KubewrightError, RefusedError
from kubewright.store import bucket_lease, clients, process
from tests.unit.store.samples import COPY, store_in
from tests.unit.store.stand_ins import refusal

RUN = """
import json, pathlib, sys
from kubewright.errors import RefusedError
from tests.unit.store.samples import store_in
store = store_in(pathlib.Path(sys.argv[1]), json.loads(sys.argv[2]))
while sys.stdin.readline():
    try:
        with store.lock("apply"):
            store.save_secrets({"wins": store.secrets().get("wins", "") + "x"})
            print("won", flush=True)
            sys.stdin.readline()
    except RefusedError as error:
        print("lost" if "is locked by" in error.what else repr(error), flush=True)
        sys.stdin.readline()
    print("done", flush=True)
"""


@contextlib.contextmanager
def another_process(folder, settings):
    command, pipe = [sys.executable, "-c", RUN, folder, json.dumps(settings)], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, bufsize=1) as run:
        yield run


def step(*runs):
    for run in runs:
        run.stdin.write("\n")
    return sorted(run.stdout.readline().strip() for run in runs)


@pytest.fixture
def pair(tmp_path):
    return lambda front: (store_in(tmp_path / "a", front.settings), store_in(tmp_path / "b", front.settings))


def race(front, tmp_path, rounds):
    together, arrivals = threading.Barrier(2), []

    def meet(request):
        """Both have seen the lock free before either's write goes through."""
        if request.method == "PUT" and len(arrivals) < 2:
            arrivals.append(request)
            together.wait(30)

    front.fault = meet
    with another_process(tmp_path / "a", front.settings) as a, another_process(tmp_path / "b", front.settings) as b:
        for _ in range(rounds):
            arrivals.clear()
            assert (step(a, b), step(a, b)) == (["lost", "won"], ["done", "done"])
    assert store_in(tmp_path, front.settings).secrets() == {"wins": "x" * rounds}


def test_f16_of_two_racing_processes_exactly_one_wins(cloud, tmp_path):
    race(cloud("s3"), tmp_path, rounds=8)


def test_f16_a_killed_holders_lease_is_taken_at_once(s3, tmp_path):
    store = store_in(tmp_path, settings := s3.settings())
    with another_process(tmp_path, settings) as run:
        assert step(run) == ["won"]
        assert f"(apply, process {run.pid})" in store.holder()
        run.kill()
        os.waitid(os.P_PID, run.pid, os.WEXITED | os.WNOWAIT)
        assert store.holder() is None  # Not yet reaped.
    with store.lock("destroy"):
        assert store.secrets() == {"wins": "x"}


def test_only_a_process_of_this_boot_and_namespace_is_known_to_have_ended(monkeypatch):
    own = process.current()
    earlier = own.model_copy(update={"started": "1"})
    elsewhere = earlier.model_copy(update={"scope": "another boot"})
    assert list(map(process.has_ended, (earlier, own, elsewhere, None))) == [True, False, False, False]
    monkeypatch.setattr(process, "current", lambda: None)
    assert not process.has_ended(earlier)


def test_f16_a_second_run_learns_who_holds_it_and_what_to_do(each_cloud, pair):
    first, second = pair(each_cloud)
    with first.lock("apply") as lease:
        with pytest.raises(RefusedError, match=r"(?s)since 20.*expires at 20.*kubewright unlock") as raised:
            second.lock("destroy").__enter__()
        assert raised.value.what == f"shop is locked by {lease.holder}."
        assert second.holder() == lease.holder
    assert second.holder() is None
    with pytest.raises(RefusedError, match="released"):
        lease.check()


@pytest.mark.parametrize("scheme", ["gs", "az"])
def test_a_lease_expires_by_the_services_clock_alone(cloud, pair, scheme):
    front = cloud(scheme)
    first, second = pair(front)
    with first.lock("apply") as lease:
        for _ in range(2):
            lease.renew()
            front.service.now += 60
            assert second.holder() == lease.holder
        front.service.now += 2
        with second.lock("destroy"):
            lease.renew()
            with pytest.raises(RefusedError, match=r"now held by .*\(destroy"):
                lease.check()


def test_a_stalled_holder_neither_overwrites_nor_frees_its_successor(each_cloud, pair):
    first, second = pair(each_cloud)
    first.adopt(COPY)
    for late in (lambda: first.save_secrets({"token": "stale"}), first.remove, None):
        with contextlib.ExitStack() as successor:
            with first.lock("apply"):
                second.unlock()
                lease = successor.enter_context(second.lock("apply"))
                second.save_secrets(secrets := {"token": second.secrets()["token"] + "x"})
                if late:
                    with pytest.raises(RefusedError, match="lost the lock"):
                        late()
            assert (first.holder(), first.secrets()) == (lease.holder, secrets)


def test_an_unlocked_holder_stops_at_its_next_renewal(cloud, pair, monkeypatch):
    monkeypatch.setattr(bucket_lease, "RENEW_SECONDS", 0.05)
    first, second = pair(cloud("s3"))
    second.unlock()
    with first.lock("apply") as lease:
        second.unlock()
        deadline = time.monotonic() + 30
        with pytest.raises(RefusedError, match="lost the lock"):
            while time.monotonic() < deadline:
                lease.check()
                time.sleep(0.01)
        with pytest.raises(RefusedError, match="lost the lock"):
            first.save_secrets({"token": "late"})
    assert (second.holder(), second.secrets()) == (None, {})


@pytest.mark.parametrize("jump", [(50, 0), (0, 50), (50, -3600)], ids=["cut off", "asleep", "clock set back"])
def test_a_holder_stops_before_its_lease_can_be_taken(cloud, pair, monkeypatch, jump):
    store, _ = pair(cloud("gs"))
    with store.lock("apply") as lease:
        monkeypatch.setattr(bucket_lease, "_clocks", lambda: (time.monotonic() + jump[0], time.time() + jump[1]))
        for call in (lease.check, lambda: store.save_secrets({})):
            with pytest.raises(RefusedError, match="not renewed for"):
                call()
    assert store.holder() is None


@pytest.mark.parametrize("path", ["locks/shop", "secrets.json"])
def test_a_retried_write_that_had_arrived_is_no_defeat(cloud, pair, monkeypatch, path):
    monkeypatch.setattr(clients, "RETRIES", 1)
    store, _ = pair(front := cloud("s3"))
    front.lose_answer(path)
    store.adopt(COPY)
    assert (store.copy(), store.holder()) == (COPY, None)


def test_a_failed_write_that_had_arrived_does_not_fail_the_next(each_cloud, pair):
    store, _ = pair(each_cloud)
    with store.lock("apply") as lease:
        store.save_secrets({"token": "old"})
        for path, call in {"shop": lease.renew, "secrets.json": lambda: store.save_secrets({})}.items():
            each_cloud.lose_answer(path)
            with pytest.raises(KubewrightError, match="500"):
                call()
        lease.renew()
        store.save_secrets({"token": "old"})
    assert (store.secrets(), store.holder()) == ({"token": "old"}, None)


@pytest.mark.parametrize("flaw", ["HTTP_IF_MATCH", "HTTP_IF_NONE_MATCH", "never matches"])
def test_a_service_that_mishandles_conditions_is_refused(cloud, pair, flaw):
    def fault(request):
        request.environ.pop(flaw, None)
        return refusal(412, "PreconditionFailed") if flaw == "never matches" and request.if_match else None

    store, _ = pair(front := cloud("s3"))
    front.fault = fault
    with pytest.raises(RefusedError, match="does not honour conditional writes"):
        store.adopt(COPY)
    assert store.copy() is None


def test_a_release_that_fails_keeps_the_runs_own_error_and_a_reader_sees_the_holder(cloud, pair):
    first, second = pair(front := cloud("s3"))
    with pytest.raises(ZeroDivisionError), first.lock("apply") as lease:
        front.fault = lambda request: refusal(403, "AccessDenied") if request.method == "PUT" else None
        raise ZeroDivisionError
    assert second.holder() == lease.holder


def test_a_damaged_lock_holds_until_it_is_broken(cloud, pair):
    store, _ = pair(cloud("s3"))
    store.documents.place.root.write("locks/shop", b"\xff")
    with pytest.raises(RefusedError, match="cannot be read"):
        store.adopt(COPY)
    store.unlock()
    store.adopt(COPY)
