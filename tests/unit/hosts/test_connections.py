import asyncio
import itertools
from types import SimpleNamespace

import pytest

from kubewright.errors import RefusedError
from kubewright.hosts import ssh
from kubewright.hosts.pins import HostKeys
from kubewright.hosts.session import UnreachableError
from tests.unit.hosts.stand_in import new_key, save_key


def test_f05_each_target_has_its_own_port_user_and_key(lab):
    lab.program("sudo", 'shift; exec "$@"')
    save_key(key := new_key(), lab.folder / "other")
    first, second = lab.host(), lab.host(key, user="ops")
    assert lab.reaches(lab.target(first.port, "first"))
    assert lab.reaches(lab.target(second.port, "second", user="ops", private_key={"file": "other"}))
    assert (first.commands, second.commands) == (["bash -s"], ["sudo -n bash -s"])


def test_a_host_has_one_connection_until_it_breaks(lab):
    host = lab.host()
    target = lab.target(host.port)
    assert lab.together([target] * 12) == ["hello"] * 12
    assert len(host.connections) == 1
    connection = lab.run(lab.connections.open(target)).connection
    host.drop_connections()
    lab.run(connection.wait_closed())
    assert lab.reaches(target)


def test_at_most_fifty_handshakes_run_at_a_time(lab, closed_port, monkeypatch):
    changes, full = [], asyncio.Event()

    async def shake_hands(*_, **__):
        changes.append(1)
        if sum(changes) == 50:
            asyncio.get_running_loop().call_later(0.05, full.set)  # Room for one too many to begin.
        await asyncio.wait_for(full.wait(), 20)
        changes.append(-1)
        raise ConnectionResetError

    monkeypatch.setattr(ssh.asyncssh, "connect", shake_hands)
    lab.together([lab.target(closed_port, f"node-{number}") for number in range(60)])
    assert (changes.count(1), max(itertools.accumulate(changes))) == (60, 50)


def test_f04_four_failures_have_four_messages_with_host_port_and_user(lab, closed_port, silent_port):
    lab.program("sudo", "echo 'sudo: a password is required' >&2; exit 1")
    ports = {
        "refused the connection": closed_port,
        "timed out": silent_port,
        "rejected the SSH key": lab.host(new_key(), user="ops").port,
        "cannot use sudo": lab.host(user="ops").port,
    }
    for cause, port in ports.items():
        lab.reconnect(connect_seconds=0.1 if port == silent_port else 20)
        error = lab.failure(lab.target(port, user="ops"))
        assert isinstance(error, UnreachableError)
        assert error.what.startswith(f"node (ops@127.0.0.1:{port}) {cause}")
        assert error.fix


@pytest.fixture
def pauses(monkeypatch):
    """The pauses between attempts, which alone move the clock."""
    taken, sleep = [], asyncio.sleep

    async def note(seconds):
        taken.append(seconds)
        await sleep(0)

    monkeypatch.setattr(ssh, "time", SimpleNamespace(monotonic=lambda: sum(taken)))
    monkeypatch.setattr(ssh, "asyncio", SimpleNamespace(**vars(asyncio) | {"sleep": note}))
    return taken


def test_f04_retries_back_off_and_end_with_the_last_cause(lab, closed_port, pauses):
    assert "refused" in lab.failure(lab.target(closed_port), patience=60).what
    assert all(earlier < later or later == 5 for earlier, later in itertools.pairwise(pauses))
    assert 55 <= sum(pauses) <= 60


def test_f04_a_host_that_takes_the_key_late_is_reached(lab, pauses):
    host = lab.host(new_key())

    async def finish_booting():
        attempt = asyncio.create_task(lab.greeting(lab.target(host.port), patience=600))
        while len(pauses) < 2:  # noqa: ASYNC110
            await asyncio.sleep(0.001)
        host.key = lab.key
        return await attempt

    assert lab.run(finish_booting()) == "hello"


class TestHostKeys:
    @pytest.fixture
    def first(self, lab):
        self.saved = {}
        lab.reconnect(HostKeys({}, save=self.saved.update))
        host = lab.host(host_keys=[new_key("ecdsa-sha2-nistp256")])
        assert lab.reaches(lab.target(host.port))
        return host.host_keys[0]

    def test_f06_it_is_pinned_at_first_contact(self, lab, first):
        assert self.saved == {"node": first.export_public_key().decode().strip()}
        assert lab.pins.met == {"node": first.get_fingerprint()}

    @pytest.mark.parametrize("algorithm", ["ecdsa-sha2-nistp256", "ssh-ed25519"])
    def test_f06_a_change_stops_at_once_with_both_fingerprints(self, lab, first, algorithm):
        host = lab.host(host_keys=[second := new_key(algorithm)])
        lab.reconnect(HostKeys(self.saved))
        error = lab.failure(lab.target(host.port), patience=600)
        assert isinstance(error, RefusedError)
        assert error.cause == f"Pinned: {first.get_fingerprint()}\nOffered: {second.get_fingerprint()}"
        assert "--allow host-key" in error.fix
        assert (len(host.connections), host.commands) == (1, [])

    def test_f06_a_change_can_be_accepted(self, lab, first):
        host = lab.host()
        lab.reconnect(HostKeys(dict(self.saved), accept_changed=True, save=self.saved.update))
        assert lab.reaches(lab.target(host.port))
        assert self.saved == {"node": host.host_keys[0].export_public_key().decode().strip()}

    def test_f06_a_second_kind_of_key_is_no_change(self, lab, first):
        lab.reconnect(HostKeys(self.saved))
        assert lab.reaches(lab.target(lab.host(host_keys=[new_key(), first]).port))
        assert lab.pins.met == {}

    def test_f06_a_pinned_rsa_key_is_still_asked_for(self, lab):
        rsa = new_key("ssh-rsa")
        lab.reconnect(HostKeys({"node": rsa.export_public_key().decode().strip()}))
        assert lab.reaches(lab.target(lab.host(host_keys=[new_key(), rsa]).port))

    def test_f06_a_forgotten_machine_frees_its_name(self, lab, first):
        lab.pins.forget("node")
        lab.reconnect(lab.pins)
        assert lab.reaches(lab.target(lab.host().port))

    def test_f06_a_mistyped_address_leaves_no_pin(self, lab):
        assert "rejected" in lab.failure(lab.target(lab.host(new_key()).port)).what
        assert lab.reaches(lab.target(lab.host().port))


def through(port, **login):
    return {"address": "127.0.0.1", "port": port, **login}


def test_hosts_share_one_bastion_whose_key_is_pinned(lab):
    save_key(key := new_key(), lab.folder / "jump")
    bastion = lab.host(key, user="jump")
    way = through(bastion.port, user="jump", private_key={"file": "jump"})
    assert lab.together([lab.target(lab.host().port, name, bastion=way) for name in "abc"]) == ["hello"] * 3
    assert (len(bastion.connections), bastion.commands) == (1, [])
    assert lab.pins.met[f"bastion 127.0.0.1:{bastion.port}"] == bastion.host_keys[0].get_fingerprint()


def test_f06_a_bastion_with_a_changed_key_is_refused(lab):
    bastion, host = lab.host(), lab.host()
    name = f"bastion 127.0.0.1:{bastion.port}"
    lab.reconnect(HostKeys({name: new_key().export_public_key().decode().strip()}))
    error = lab.failure(lab.target(host.port, bastion=through(bastion.port)))
    assert error.what == f"The host key of {name} has changed."
    assert host.connections == []


def test_f04_a_failing_bastion_is_named_and_tried_once_for_all(lab):
    bastion, host = lab.host(new_key()), lab.host()
    errors = lab.together([lab.target(host.port, name, bastion=through(bastion.port)) for name in "abcde"])
    where = f"127.0.0.1:{bastion.port}"
    assert {error.what for error in errors} == {f"bastion {where} (root@{where}) rejected the SSH key."}
    assert len(bastion.connections) == 1


def test_f04_a_closed_port_behind_a_bastion_is_the_hosts_failure(lab, closed_port):
    error = lab.failure(lab.target(closed_port, bastion=through(lab.host().port)))
    assert error.what == f"node (root@127.0.0.1:{closed_port}) refused the connection."


def test_f04_a_bastion_that_forwards_nothing_says_so(lab):
    error = lab.failure(lab.target(lab.host().port, bastion=through(lab.host(forwards=False).port)))
    assert error.what.startswith("The bastion does not forward")
