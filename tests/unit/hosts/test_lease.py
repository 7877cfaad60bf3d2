import asyncio

import pytest

from kubewright.hosts import lease
from kubewright.hosts.lease import Answer, HostLease

OURS = Answer("ours")
AWKWARD = "ana@laptop $(reboot) 'é' since noon"


@pytest.fixture
def host(lab, monkeypatch):
    monkeypatch.setattr(lease, "PATH", str(lab.folder / "lease"))
    return lab.host(login="printf 'Welcome'")


def connect(lab, host):
    lab.reconnect()
    return lab.run(lab.connections.open(lab.target(host.port)))


def test_f16_of_two_runs_one_gets_it_and_the_other_is_told_who(lab, host):
    sessions, leases = [connect(lab, host) for _ in "ab"], [HostLease(run, AWKWARD) for run in "ab"]

    async def race():
        return await asyncio.gather(*(held.renew(session) for held, session in zip(leases, sessions, strict=True)))

    assert set(lab.run(race())) == {OURS, Answer("held", AWKWARD)}


def test_f16_a_dead_runs_lease_is_free_at_once(lab, host):
    first = connect(lab, host)
    assert lab.run(HostLease("a", "ana").renew(first)) == OURS
    first.connection.abort()
    assert lab.run(HostLease("b", "bo").renew(connect(lab, host))) == OURS


def test_a_silent_holder_loses_it_and_learns_that_even_after_the_other_has_gone(lab, host, monkeypatch):
    monkeypatch.setattr(lease, "SECONDS", 0.1)
    session, first, second = connect(lab, host), HostLease("a", "ana"), HostLease("b", "bo")
    assert lab.run(first.renew(session)) == OURS
    assert lab.run(second.renew(session)) == OURS
    second.release()
    assert lab.run(first.renew(session)) == Answer("lost", "bo")


def test_a_new_connection_keeps_the_lease(lab, host):
    session, held = connect(lab, host), HostLease("a", "ana")
    assert [lab.run(held.renew(session)) for _ in range(3)] == [OURS] * 3
    session.connection.abort()
    assert lab.run(held.renew(connect(lab, host))) == OURS


def test_unlock_frees_it_and_its_holder_stops(lab, host):
    session, held = connect(lab, host), HostLease("a", "ana")
    assert lab.run(lease.holder_of(session)) is None
    lab.run(held.renew(session))
    assert lab.run(lease.holder_of(session)) == "ana"
    lab.run(lease.take_away(session, AWKWARD))
    assert lab.run(held.renew(session)) == Answer("lost", AWKWARD)
    assert lab.run(HostLease("b", "bo").renew(session)) == OURS
