"""F17: each operation is killed once, at a seeded point, and the very next run has to finish it.

Run with -s, it prints the table of docs/testing.md.
"""

import random
import threading

import pytest

from tests.rig.checks import assert_settled, machines, members, short, write_marker
from tests.rig.commands import run

CREATE, SCALE, UPGRADE, DESTROY = "create", "scale", "upgrade", "destroy"
# Each life of a cluster: what is done, and the control planes and workers that it should leave.
LIVES = {
    1: [(CREATE, 3, 0), (SCALE, 1, 1), (UPGRADE, 1, 1), (DESTROY, 0, 0)],
    2: [(CREATE, 1, 1), (UPGRADE, 1, 1), (SCALE, 3, 0), (DESTROY, 0, 0)],
    3: [(CREATE, 3, 0), (UPGRADE, 3, 0), (SCALE, 1, 0), (DESTROY, 0, 0)],
    4: [(CREATE, 1, 0), (UPGRADE, 1, 0), (SCALE, 1, 2), (SCALE, 1, 1), (DESTROY, 0, 0)],
    5: [(CREATE, 3, 1), (SCALE, 1, 1), (SCALE, 3, 1), (DESTROY, 0, 0)],
}
# Steps that change the most, with about how many seconds they take. They are chosen more often.
HEAVY = {"machine": 2, "found": 10, "join": 10, "upgrade": 25, "leave-etcd": 1, "erase": 1, "delete": 1}


def kill_somewhere(project, command, steps, dice):
    """Some time into one step, and at the latest as it ends."""
    steps = steps[:-1]  # At the end of the last one there would be nothing left to kill.
    kinds = sorted({step["id"].partition(":")[0] for step in steps})
    (kind,) = dice.choices(kinds, [12 if kind in HEAVY else 1 for kind in kinds])
    step = dice.choice([step for step in steps if step["id"].partition(":")[0] == kind])
    delay, subject = dice.uniform(0, HEAVY.get(kind, 0.5)), f"{step['node'] or 'cluster'}: {step['title']}"
    with project.start(command, "--yes") as process:
        assert any(line == f"{subject} ...\n" for line in process.stderr), f"{command} never began {step['id']}"
        (timer := threading.Timer(delay, process.kill)).start()
        any(line.startswith(f"{subject}: done") for line in process.stderr)
        process.kill()
        timer.cancel()
    assert process.returncode == -9
    return step["id"].replace(f"{project.name}-", ""), delay


def steps_of_destroy(project):
    """Nothing shows them without running them but the refusal to go on without --yes."""
    shown = project.run("destroy", status=3).stdout
    names = [f"{project.name}-{name}" for name in machines(project)]
    assert all(name in shown for name in names)
    rest = [{"id": "volumes", "node": None, "title": "delete the volumes"}, None]
    return [{"id": f"delete:{name}", "node": name, "title": "delete the machine"} for name in names] + rest


@pytest.mark.parametrize("seed", LIVES)
def test_f17_after_a_kill_the_next_run_converges(local_project, seed):
    dice, pools = random.Random(seed), {"control": {"role": "control-plane"}, "work": {}}
    with local_project(pools, kubernetes={"version": "1.33.4"}) as project:
        for operation, planes, workers in LIVES[seed]:
            if operation == DESTROY:
                step, delay = kill_somewhere(project, "destroy", steps_of_destroy(project), dice)
                project.destroy()
                mine = f"--filter=label=kubewright-cluster={project.name}"
                assert run("podman", "ps", "-aq", mine) + run("podman", "volume", "ls", "-q", mine) == ""
            else:
                pools["control"]["count"], pools["work"]["count"] = planes, workers
                if operation == UPGRADE:
                    project.document["kubernetes"]["version"] = "1.34.3"
                project.save()
                step, delay = kill_somewhere(project, "apply", project.json("plan")[0]["steps"], dice)
                project.apply()
                if operation == CREATE:
                    write_marker(project)
                assert_converged(project, planes, workers)
            print(f"\n| {seed} | {operation} to {planes} + {workers} | `{step}` | {delay:.1f} s |")


def assert_converged(project, planes, workers):
    wanted = [f"{pool}-{n + 1}" for pool, count in (("control", planes), ("work", workers)) for n in range(count)]
    nodes = project.nodes()
    assert machines(project) == short(project, nodes) == wanted
    assert members(project) == wanted[:planes]
    version = f"v{project.document['kubernetes']['version']}"
    assert {node["status"]["nodeInfo"]["kubeletVersion"] for node in nodes.values()} == {version}
    assert not any(node["spec"].get("unschedulable") for node in nodes.values())
    assert_settled(project)
