import asyncio
import os

import pytest

from kubewright.errors import KubewrightError
from kubewright.tools import process


def failure(*command, **options):
    with pytest.raises(KubewrightError) as raised:
        asyncio.run(process.run(*command, **options))
    return raised.value


def test_only_standard_output_is_returned():
    assert asyncio.run(process.run("sh", "-c", r"cat; printf 'a\377'; echo noise >&2")) == "a\ufffd"


def test_a_failure_shows_the_end_of_the_output():
    error = failure("sh", "-c", "seq 100; echo why >&2; exit 1", fix="Mend it.")
    assert (error.cause.split(), error.fix) == ([*map(str, range(77, 101)), "why"], "Mend it.")


def test_a_missing_program_is_named():
    assert failure("no-such-program").what == "Cannot run no-such-program: No such file or directory."


def test_a_program_that_overruns_is_ended_and_shows_what_it_said(monkeypatch):
    monkeypatch.setattr(process, "GRACE_SECONDS", 0.5)
    error = failure("sh", "-c", "trap '' TERM; echo stuck; sleep 600", timeout=0.5)
    assert "did not end within 0.5 s" in error.what
    assert error.cause == "stuck"


def test_cancelling_ends_the_program(tmp_path):
    os.mkfifo(pipe := tmp_path / "pid")

    async def scenario():
        task = asyncio.create_task(process.run("sh", "-c", f"echo $$ >{pipe}; exec sleep 600"))
        pid = int(await asyncio.to_thread(pipe.read_text))
        task.cancel()
        await asyncio.wait([task])
        return pid

    pid = asyncio.run(scenario())
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
