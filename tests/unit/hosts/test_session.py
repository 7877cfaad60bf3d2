import base64
import logging
import subprocess

import pytest

from kubewright.errors import KubewrightError
from kubewright.hosts import facts
from kubewright.hosts.keys import generate_key
from kubewright.hosts.session import UnreachableError, program

WAIT_FOR_GO = "for _ in {1..2000}; do [ -e go ] && break; sleep 0.01; done"


def failure(lab, session, body, timeout=20, **options):
    with pytest.raises(KubewrightError) as raised:
        lab.run(session.run(body, timeout=timeout, **options))
    return raised.value


@pytest.mark.parametrize("noise", ["echo Welcome; echo warning >&2", "printf 'no line end'", r"printf '\377\n'"])
def test_login_noise_is_not_output(lab, noise):
    assert lab.run(lab.session(login=noise).run("echo one; echo two", timeout=20)) == "one\ntwo"


def test_a_login_that_runs_no_script_shows_why(lab):
    error = failure(lab, lab.session(login="echo 'Log in as ubuntu.'; exit 0"), "true")
    assert "lets root run no script" in error.what
    assert error.cause == "Log in as ubuntu."


def test_a_very_long_line_arrives_whole(lab):
    output = lab.run(lab.session().run("head -c 5000000 /dev/zero | tr '\\0' x", timeout=20, quiet=True))
    assert (len(output), output.count("\n")) == (5_000_000, 0)


def test_a_command_cannot_eat_the_rest_of_the_script(lab):
    assert lab.run(lab.session().run("cat\necho still here", timeout=20)) == "still here"


@pytest.mark.parametrize(
    ("body", "what", "fix"),
    [
        ("echo clue; fail 'It broke.' 'Mend it.'", "It broke.", "Mend it."),
        ("printf clue; fail 'It broke.'", "It broke.", ""),
        ("echo clue; false; echo too far", "`false` failed.", ""),
        ("echo clue; exit 3", "A script ended with status 3.", ""),
    ],
)
def test_a_failure_has_its_cause_evidence_and_fix(lab, body, what, fix):
    error = failure(lab, lab.session(), body)
    assert (error.what, error.cause, error.fix) == (f"node: {what}", "clue", fix)


def test_a_script_that_takes_too_long_is_given_up(lab):
    error = failure(lab, lab.session(), WAIT_FOR_GO, timeout=0.2)
    (lab.folder / "go").touch()
    assert error.what == "node did not finish within 0.2 s."


def test_a_script_runs_to_its_end_when_the_connection_drops(lab):
    session, host = lab.session(), lab.hosts[0]
    body = f"say started\n{WAIT_FOR_GO}\nseq 200000; seq 200000 >&2; touch finished"
    error = failure(lab, session, body, report=lambda _: host.drop_connections())
    assert isinstance(error, UnreachableError)
    (lab.folder / "go").touch()
    lab.run(host.stop())
    assert (lab.folder / "finished").exists()


def test_a_truncated_script_does_not_run_at_all(tmp_path):
    text = program("touch ran\ntrue").rstrip()
    for end in [*range(text.index("touch ran"), len(text), 4), len(text) - 1, len(text)]:
        subprocess.run(["bash", "-s"], input=text[:end], text=True, cwd=tmp_path, capture_output=True)
        assert (tmp_path / "ran").exists() == (end == len(text))


def test_f03_secrets_reach_no_command_line_report_error_or_log(lab, caplog):
    caplog.set_level(logging.DEBUG, "kubewright")
    lab.masker.learn("MARKER-token")
    reports = []
    body = """say 'using MARKER-token'; printf MARKER-token | base64
        echo http://user:MARKER-password@proxy.example.com:3128; cat /proc/$$/cmdline >command-line
        fail 'MARKER-token is wrong.' 'Replace MARKER-token.'"""
    error = failure(lab, lab.session(), body, report=reports.append)
    seen = f"{error} {caplog.text} {lab.hosts[0].commands} {(lab.folder / 'command-line').read_text()}"
    assert reports == ["using <hidden>"]
    assert "proxy.example.com" in error.cause
    assert "MARKER" not in seen
    assert base64.b64encode(b"MARKER-token").decode() not in seen


@pytest.mark.parametrize("known", [True, False])
def test_f03_no_line_of_a_private_key_reaches_the_log(lab, caplog, known):
    caplog.set_level(logging.DEBUG, "kubewright")
    key = generate_key()
    lab.masker.learn(key if known else "")
    error = failure(lab, lab.session(), f"echo '{key}'; echo afterwards; exit 1")
    assert [line for line in key.splitlines() if line in f"{error}{caplog.text}"] == []
    assert "afterwards" in caplog.text
    assert "afterwards" in error.cause


def test_the_real_facts_script_can_be_parsed(lab):
    found = lab.run(facts.gather(lab.session(), "section extra; echo more", wait_for_batch=False))
    assert found.cpus >= 1
    assert abs(found.clock_skew) < 2
    assert found.sections["extra"] == "more"
