"""Faults while a local cluster is made, and the machine's reboot."""

import pytest

from tests.rig.commands import eventually, run

POOLS = {"control": {"role": "control-plane", "count": 3}, "work": {"count": 1}}


def kill_at(project, command, line):
    with project.start(command, "--yes") as process:
        assert any(line in said for said in process.stderr), f"{command} never said {line!r}"
        process.kill()


def test_f17_apply_killed_at_each_stage_converges_and_survives_a_reboot(local_project):
    with local_project(POOLS) as project:
        for line in ("create the machine at", "set up kernel", "waiting for etcd and the API", "join the cluster ..."):
            kill_at(project, "apply", line)
        project.apply()
        assert project.apply() == {}
        machines = run(
            "podman", "ps", "-a", f"--filter=label=kubewright-cluster={project.name}", "--format={{.Names}}"
        ).split()
        assert sorted(machines) == sorted([*project.nodes(), f"{project.name}-api"])
        assert len(machines) == 5

        project.serve("web", f"{project.name}-work-1")
        project.pod("client", f"{project.name}-control-1")
        run("podman", "kill", *machines)
        assert not any(name.startswith(("found:", "join:")) for name in project.apply())
        eventually(lambda: project.fetch("client", "web.default.svc.cluster.local") == "hello from web")

        run("podman", "rm", "--force", "--time=0", f"{project.name}-work-1")
        project.apply()
        assert set(project.health(status=0).values()) == {"ready"}
        kill_at(project, "destroy", "delete the machine: done")


@pytest.mark.parametrize("line", ["create the network 10", "create the machine at"])
def test_f17_destroy_after_a_killed_apply_leaves_nothing(local_project, line):
    with local_project(POOLS) as project:
        kill_at(project, "apply", line)
        project.destroy()
        assert run("podman", "ps", "-aq", f"--filter=label=kubewright-cluster={project.name}") == ""


def test_wrong_settings_fail_with_their_cause_and_can_be_corrected(local_project):
    cri = {"plugins": {"io.containerd.grpc.v1.cri": {"max_concurent_downloads": 5}}}
    server = {"apiServer": {"extraArgs": [{"name": "no-such-flag", "value": "1"}]}}
    impatient = {"timeouts": {"controlPlaneComponentHealthCheck": "25s"}}
    with local_project({"all": {"role": "control-plane"}}) as project:
        for config, cause in (
            ({"containerd": cri}, "has no setting max_concurent_downloads"),
            ({"ClusterConfiguration": server, "InitConfiguration": impatient}, "unknown flag: --no-such-flag"),
        ):
            project.document["kubernetes"] = {"config": config}
            project.save()
            assert cause in project.run("apply", "--yes", status=1).stderr
        del project.document["kubernetes"]
        project.save()
        project.apply()
        assert set(project.health(status=0).values()) == {"ready"}
