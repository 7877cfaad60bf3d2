import pytest

from kubewright.errors import InputError
from kubewright.hosts.ssh import Target, real_host
from kubewright.spec.model import Ssh
from tests.unit.hosts.stand_in import new_key, save_key

ALIAS = Target("node", "rack1", Ssh())


@pytest.fixture
def configure(home):
    def write(*lines, host="rack1"):
        (home / ".ssh").mkdir(exist_ok=True)
        (home / ".ssh/config").write_text("\n  ".join([f"Host {host}", "HostName 127.0.0.1", *lines]) + "\n")

    return write


def test_an_alias_gives_address_user_port_and_key(lab, home, configure):
    lab.program("sudo", 'shift; exec "$@"')
    save_key(lab.key, home / "keys/rack")
    configure("User ops", f"Port {lab.host(user='ops').port}", "IdentityFile ~/gone", "IdentityFile ~/keys/rack")
    assert lab.reaches(ALIAS)
    assert real_host(ALIAS) == "127.0.0.1"


def test_a_missing_identity_file_is_named(lab, home, configure):
    configure("IdentityFile ~/gone")
    assert f"{home}/gone" in lab.failure(ALIAS).cause


@pytest.mark.parametrize(
    "line",
    [
        "UseKeychain yes",
        "ControlMaster auto",
        "RequestTTY force",
        "RemoteCommand tmux",
        "IdentitiesOnly yes",
        "PreferredAuthentications password",
        "PKCS11Provider /nowhere/token.so",
        "CertificateFile ~/gone-cert.pub",
    ],
)
def test_options_meant_for_ssh_itself_do_no_harm(lab, configure, line):
    configure(f"Port {lab.host().port}", f"IdentityFile {lab.key_file}", line)
    assert lab.reaches(ALIAS)


def test_the_file_wins_even_with_default_values(lab, home, configure, closed_port):
    configure("User ops", f"Port {closed_port}", f"IdentityFile {save_key(new_key(), home / 'other')}", host="*")
    assert lab.reaches(lab.target(lab.host().port, user="root"))


def test_machines_made_by_kubewright_ignore_it(lab, configure):
    configure("User ops", "Port nonsense", host="*")
    assert lab.reaches(Target("node", "127.0.0.1", lab.target(lab.host().port).ssh, made_by_us=True))


def test_a_bad_line_is_named(lab, configure):
    configure("Port nonsense")
    error = lab.failure(ALIAS)
    assert isinstance(error, InputError)
    assert "line 3" in error.cause


@pytest.mark.parametrize("file", ["locked", "only.pub"])
def test_identities_only_picks_one_key_from_a_full_agent(lab, home, configure, agent, monkeypatch, file):
    address = agent(*(new_key() for _ in range(7)), lab.key)
    monkeypatch.delenv("SSH_AUTH_SOCK")
    save_key(lab.key, home / "locked", "sesame")
    lab.key.write_public_key(home / "only.pub")
    configure(f"Port {lab.host().port}", f"IdentityAgent {address}", f"IdentityFile ~/{file}", "IdentitiesOnly yes")
    assert lab.reaches(ALIAS)


@pytest.mark.parametrize("line", ["IdentityAgent none", "IdentitiesOnly yes"])
def test_the_agent_can_be_ruled_out(lab, configure, agent, line):
    agent(lab.key)
    configure(f"Port {lab.host().port}", line)
    assert lab.failure(ALIAS).what == "There is no SSH key to log in with."


def test_f06_no_option_turns_host_key_checks_off(lab, configure):
    options = (f"IdentityFile {lab.key_file}", "StrictHostKeyChecking no", "UserKnownHostsFile none")
    configure(f"Port {lab.host().port}", *options)
    assert lab.reaches(ALIAS)
    configure(f"Port {lab.host().port}", *options)
    lab.reconnect(lab.pins)
    assert lab.failure(ALIAS).what == "The host key of node has changed."
