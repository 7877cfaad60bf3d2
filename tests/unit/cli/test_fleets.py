import asyncio
import io
import json
import logging
import resource
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pexpect
import pytest

import kubewright
from kubewright import InputError, KubewrightError, RefusedError
from kubewright.cluster import api, neighbours
from kubewright.cluster.observation import Observation
from kubewright.providers.base import Inventory
from kubewright.providers.local import placement
from kubewright.spec.loading import load
from kubewright.spec.writing import to_yaml
from kubewright.store.store import Store
from kubewright.tools import conda, programs
from tests.rig.commands import eventually
from tests.unit.cli import fleet
from tests.unit.cli.fleet import planning, step, write_fleet
from tests.unit.cli.terminal import run

PROGRAM = [sys.executable, fleet.__file__]


@pytest.fixture(autouse=True)
def three():
    write_fleet("abc")


def fail(error):
    raise error


def entries(*arguments, status):
    return {entry["cluster"]: entry for entry in json.loads(run(*arguments, "-o", "json", status=status).stdout)}


def marks(kind):
    return sorted(path.stem for path in Path().glob(f"*.{kind}"))


def test_clusters_are_planned_and_applied_at_the_same_time(monkeypatch):
    meeting = threading.Barrier(3, timeout=30)
    planning(monkeypatch, lambda cluster: (meeting.wait(), [step(meeting.wait)])[1])
    assert {name: entry["ok"] for name, entry in entries("apply", "--yes", status=0).items()} == dict.fromkeys(
        "abc", True
    )


def test_at_once_is_kept_to(monkeypatch):
    alone = threading.Lock()

    class Alone:
        async def run(self, context, report):
            assert alone.acquire(blocking=False)
            await asyncio.sleep(0.05)
            alone.release()

    planning(monkeypatch, lambda cluster: [step(action=Alone())])
    assert len(entries("apply", "--yes", "--at-once", "1", status=0)) == 3
    assert "--at-once" in run("plan", "--at-once", "0", status=2).stderr


def test_a_lock_a_failed_plan_and_a_failed_step_leave_the_others_served(monkeypatch, tmp_path):
    def steps_of(cluster):
        if cluster.name == "unplanned":
            raise InputError("No token.", fix="Export it.")
        return [step(lambda: cluster.name == "broken" and fail(KubewrightError("It broke.")))]

    write_fleet(["locked", "unplanned", "broken", "well"])
    planning(monkeypatch, steps_of)
    with Store(tmp_path, "locked").lock("apply"):
        result = run("apply", "--yes", "-o", "json", status=3)
    locked, unplanned, broken, well = json.loads(result.stdout)
    assert "is locked by" in locked["error"]["what"]
    assert unplanned["error"]["what"] == "No token."
    assert [entry["ok"] for entry in (locked, unplanned, broken, well)] == [False, False, False, True]
    assert [entry["steps"][0]["state"] for entry in (broken, well)] == ["failed", "done"]
    assert locked.keys() - well.keys() == {"error"} and well.keys() <= locked.keys()
    assert "unplanned: Error: No token.\nunplanned: Export it.\n" in result.stderr
    assert "well/one: work: done" in result.stderr
    assert result.stderr.endswith("3 of 4 clusters failed: locked, unplanned, broken\n")


def test_a_failure_is_graver_than_pending_steps_and_our_own_fault_shows_no_traceback(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    planning(monkeypatch, lambda cluster: [step()] * (1 // (cluster.name != "b")))
    result = run("plan", "--check", status=1)
    assert "Plan for a" in result.stdout and "Plan for c" in result.stdout
    assert "b: Error: kubewright met something" in result.stderr and "Traceback" not in result.output
    run("plan", "--check", "--cluster", "a", status=4)


def test_status_serves_the_clusters_that_exist(monkeypatch):
    real = api.Cluster.status
    well = kubewright.Status("b", "https://b", (), ())
    monkeypatch.setattr(api.Cluster, "status", lambda self, **_: well if self.name == "b" else real(self))
    found = entries("status", status=1)
    assert {name: entry["healthy"] for name, entry in found.items()} == {"a": False, "b": True, "c": False}
    assert found["a"]["problems"] == ["a does not exist yet."]


def test_prepare_serves_each_cluster(monkeypatch):
    async def preparation(spec, workspace):
        work = step(lambda: spec.name == "a" and fail(KubewrightError("No network.")))
        return kubewright.Plan(cluster=spec.name, steps=(work,), kubernetes="1.34.3")

    monkeypatch.setattr(api.plans, "preparation", preparation)
    assert run("prepare", status=1).stdout == "".join(f"{x} is prepared for Kubernetes 1.34.3.\n" for x in "bc")


def test_all_plans_are_seen_before_any_step_and_a_no_changes_nothing(monkeypatch):
    ran, seen = [], []
    planning(monkeypatch, lambda cluster: [step(lambda: ran.append(cluster.name))])
    result = run("apply", status=3)
    assert all(f"Plan for {name}" in result.stdout for name in "abc") and "--yes" in result.stderr
    clusters = kubewright.Fleet(kubewright.open_clusters(), at_once=1)
    with pytest.raises(RefusedError, match="not approved"):
        clusters.apply(approve=lambda plans: seen.extend(plans))
    assert (seen, ran) == (["a", "b", "c"], [])
    threads = set()
    clusters.apply(on_event=lambda name, event: threads.add(threading.current_thread()))
    assert (sorted(ran), threads) == (["a", "b", "c"], {threading.current_thread()})


def test_a_saved_plan_holds_each_cluster_by_itself(monkeypatch):
    planning(monkeypatch, lambda cluster: [step()])
    run("plan", "--out", "saved")
    planning(monkeypatch, lambda cluster: [step(title="more" if cluster.name == "b" else "work")])
    assert [entry["ok"] for entry in entries("apply", "saved", "--yes", status=3).values()] == [True, False, True]


def test_each_log_holds_only_its_own_lines(monkeypatch):
    meeting = threading.Barrier(3, timeout=30)

    def speak(name):
        meeting.wait()
        logging.getLogger("kubewright.tools").info("said by %s", name)
        meeting.wait()

    planning(monkeypatch, lambda cluster: [step(lambda: speak(cluster.name))])
    for name, entry in entries("apply", "--yes", status=0).items():
        assert [line[-1] for line in Path(entry["log"]).read_text().splitlines() if "said by" in line] == [name]


def test_a_hundred_clusters_wait_for_one_answer_with_few_open_files_allowed():
    write_fleet([f"c{number}" for number in range(100)])
    Path("go").touch()

    def as_on_macos():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

    done = subprocess.run([*PROGRAM, "apply", "--yes", "-o", "json"], capture_output=True, preexec_fn=as_on_macos)
    assert [entry["ok"] for entry in json.loads(done.stdout)] == [True] * 100


@pytest.mark.parametrize(("presses", "ended"), [(1, ["a", "b"]), (2, [])])
def test_ctrl_c_lets_running_steps_end_and_a_second_stops_them(tmp_path, presses, ended):
    command = [*PROGRAM, "apply", "--yes", "--at-once", "2"]
    write_fleet("ab")
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            eventually(lambda: marks("began") == ["a", "b"], 30)
            process.send_signal(signal.SIGINT)
            finishing = (line for line in process.stderr if "Ctrl-C again" in line)
            assert sorted(next(finishing)[0] for _ in "ab") == ["a", "b"]
            Path("go").touch() if presses == 1 else process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
            assert "Traceback" not in process.stderr.read()
        finally:
            process.kill()
    assert (marks("began"), marks("ended")) == (["a", "b"], ended)
    assert [Store(tmp_path, name).holder() for name in "ab"] == [None, None]


def test_ctrl_c_while_one_is_still_planned_starts_no_step():
    write_fleet(["a", "slow"])
    with subprocess.Popen([*PROGRAM, "apply", "--yes"], stderr=subprocess.PIPE, text=True) as process:
        try:
            eventually(lambda: marks("began"), 30)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
            assert process.stderr.read().strip().startswith("Interrupted.")
        finally:
            process.kill()
    assert marks("began") == ["slow"]


def test_a_terminal_gets_one_passphrase_prompt_one_question_and_one_board(monkeypatch):
    write_fleet(["locked-a", "locked-b"])
    monkeypatch.setenv("TERM", "xterm")
    with pexpect.spawn(PROGRAM[0], [PROGRAM[1], "apply"], encoding="utf-8", timeout=30) as terminal:
        terminal.logfile_read = screen = io.StringIO()
        terminal.expect_exact("Passphrase for the key: ")
        terminal.sendline("sesame")
        terminal.expect_exact("Apply this to locked-a, locked-b? [y/N]")
        terminal.sendline("y")
        terminal.expect(r"locked-a/one[^\n]*0/2[^\n]*\n[^\n]*locked-b/one[^\n]*0/2")
        Path("go").touch()
        terminal.expect_exact("locked-b is ready")
    assert screen.getvalue().count("Passphrase") == 1
    assert [path.read_text() for path in Path().glob("*.passphrase")] == ["sesame"] * 2


def test_local_clusters_that_see_the_same_machine_choose_different_ranges():
    def document(name, **provider):
        pools = {"all": {"role": "control-plane"}}
        return {"version": 1, "name": name, "providers": {"lab": {"type": "local", **provider}}, "pools": pools}

    def chosen(*documents):
        Path("kubewright.yaml").write_text(to_yaml(*documents))
        file, seen = load(), Observation(inventory=Inventory(taken_ranges=("10.89.0.0/24",)))
        views = ((spec, neighbours.with_their_ranges(seen, file, spec.name)) for spec in file.select())
        return [placement.place(spec, [], None, view.inventory).ranges[0] for spec, view in views]

    assert chosen(document("a")) == ["10.89.1.0/24"]
    ranges = chosen(document("own", network={"range": "10.89.1.0/24"}), *(document(f"c{x}") for x in range(20)))
    assert len({*ranges, "10.89.0.0/24"}) == 22


def test_clusters_that_need_the_same_programs_download_them_once(monkeypatch, tmp_path):
    downloads = []

    async def install(packages, prefix, cache, **_):
        downloads.append(packages)
        await asyncio.sleep(0.2)
        (prefix / "bin").mkdir(parents=True)

    monkeypatch.setenv("KUBEWRIGHT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(conda, "install", install)
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda _: asyncio.run(programs.fetch()), range(3)))
    assert len(downloads) == 1
    assert [path.name for path in programs.folder().parent.iterdir()] == ["bin"]


@pytest.mark.parametrize("names", ["a", "ab"])
def test_a_run_that_fails_still_tells_its_warnings(monkeypatch, names):
    class WarnAndFail:
        async def run(self, workspace, report):
            workspace.warnings.append("The backup is only on this disk.")
            raise KubewrightError("It broke.", fix="Mend it.")

    write_fleet(names)
    planning(monkeypatch, lambda cluster: [step(action=WarnAndFail())])
    assert run("apply", "--yes", status=1).stderr.count("Warning: The backup is only on this disk.") == len(names)
