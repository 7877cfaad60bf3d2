import asyncssh
import pytest

from kubewright.errors import InputError
from kubewright.hosts.keys import generate_key
from kubewright.hosts.ssh import Target
from kubewright.spec.model import Ssh
from tests.unit.hosts.stand_in import new_key, save_key


@pytest.mark.parametrize(
    ("algorithm", "form"),
    [("ssh-rsa", "openssh"), ("ssh-rsa", "pkcs1-pem"), ("ecdsa-sha2-nistp256", "pkcs8-pem")],
)
def test_other_kinds_of_key_log_in(lab, algorithm, form):
    key = new_key(algorithm)
    lab.key_file.write_bytes(key.export_private_key(form))
    assert lab.reaches(lab.target(lab.host(key).port))


@pytest.mark.parametrize("source", [{"file": "~/.ssh/id_ed25519"}, {"env": "KEY"}, None])
def test_a_key_saved_with_crlf_logs_in(lab, home, monkeypatch, source):
    path = save_key(lab.key, home / ".ssh/id_ed25519")
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    monkeypatch.setenv("KEY", path.read_bytes().decode())
    assert lab.reaches(lab.target(lab.host().port, private_key=source))


def test_a_public_key_given_by_mistake_is_named(lab):
    lab.key.write_public_key(lab.folder / "key.pub")
    error = lab.failure(lab.target(lab.host().port, private_key={"file": "key.pub"}))
    assert isinstance(error, InputError)
    assert error.what == f"{lab.folder}/key.pub is not a private SSH key."


def test_a_stale_pub_file_beside_the_key_does_no_harm(lab, home):
    save_key(lab.key, home / ".ssh/id_ed25519")
    new_key().write_public_key(home / ".ssh/id_ed25519.pub")
    assert lab.reaches(lab.target(lab.host().port, private_key=None))


def test_a_certificate_beside_the_key_is_offered(lab):
    authority = new_key()
    authority.generate_user_certificate(lab.key, "me", principals=["root"]).write_certificate(
        lab.folder / "key-cert.pub"
    )
    assert lab.reaches(lab.target(lab.host(new_key(), authority=authority).port))


@pytest.mark.parametrize("source", [{"file": "~/.ssh/id_ed25519"}, None], ids=["named", "usual"])
class TestLockedKey:
    @pytest.fixture
    def target(self, lab, home, source):
        self.path, self.host = save_key(lab.key, home / ".ssh/id_ed25519", "sesame"), lab.host()
        return lambda **ssh: lab.target(self.host.port, private_key=source, **ssh)

    def test_f04_with_no_way_to_unlock_it_fails_at_once_and_names_the_file(self, lab, target):
        error = lab.failure(target(), patience=600)
        assert isinstance(error, InputError)
        assert str(self.path) in error.what
        assert "ssh-add" in error.fix
        assert self.host.connections == []

    def test_f04_a_secret_unlocks_it(self, lab, target, monkeypatch):
        monkeypatch.setenv("WORDS", "sesame")
        assert lab.reaches(target(passphrase={"env": "WORDS"}))

    def test_f04_hosts_that_open_together_ask_once(self, lab, target, agent):
        asked = []
        lab.reconnect(ask=lambda name: asked.append(name) or "sesame")
        assert lab.together([target(name=name) for name in "abc"]) == ["hello"] * 3
        assert asked == [str(self.path)]

    def test_f04_the_agent_stands_in_for_the_passphrase(self, lab, target, agent):
        agent(*(new_key() for _ in range(7)), lab.key)
        assert lab.together([target(name=name) for name in "abc"]) == ["hello"] * 3

    @pytest.mark.parametrize("words", ["wrong", ""])
    def test_f04_a_wrong_passphrase_names_the_file(self, lab, target, words):
        lab.reconnect(ask=lambda _: words)
        assert lab.failure(target()).what == f"The passphrase does not unlock {self.path}."


@pytest.mark.parametrize("algorithm", ["ssh-ed25519", "ssh-rsa"])
def test_the_agent_alone_logs_in(lab, agent, algorithm):
    agent(new_key(), key := new_key(algorithm))
    assert lab.reaches(lab.target(lab.host(key).port, private_key=None))


def test_a_full_agent_does_not_crowd_out_a_key_file(lab, home, agent):
    agent(*(new_key() for _ in range(7)))
    save_key(lab.key, home / ".ssh/id_ed25519")
    assert lab.reaches(lab.target(lab.host().port, private_key=None))


def test_f04_too_many_wrong_keys_count_as_a_rejected_key(lab, home, agent):
    agent(*(new_key() for _ in range(7)))
    locked = save_key(lab.key, home / ".ssh/id_rsa", "sesame")
    error = lab.failure(lab.target(lab.host().port, private_key=None))
    assert "rejected the SSH key" in error.what
    assert error.cause == f"Tried: the agent (not tried, because locked: {locked})."


def test_no_key_and_a_stale_agent_says_where_it_looked(lab, home, monkeypatch):
    monkeypatch.setenv("SSH_AUTH_SOCK", str(home / "gone"))
    error = lab.failure(lab.target(lab.host().port, private_key=None))
    assert isinstance(error, InputError)
    assert f"{home}/.ssh/id_ed25519" in error.cause


def test_a_generated_key_fits_the_public_key_given_to_the_machine(lab):
    lab.connections.keyring.generated = generate_key()
    host = lab.host(asyncssh.import_public_key(lab.connections.keyring.own().public_key))
    assert lab.reaches(Target("node", "127.0.0.1", Ssh(port=host.port), made_by_us=True))
