"""For clusters with no way out: a wall before the mirror, and what `kubewright bundle` needs on this machine."""

import contextlib
import copy
import re
import shlex
import shutil

import pytest

from kubewright.airgap import pulling
from kubewright.providers.local.podman import container_flags
from tests.rig import mirror, plain_hosts, recipe, site
from tests.rig.commands import run

_HOSTS = "203.0.113.0/24"


@pytest.fixture(scope="session")
def crane():
    return pulling.crane()


@pytest.fixture(scope="module")
def container_engine(tmp_path_factory):
    """Podman as a user's works by itself. Here it needs the flags of the rig's other containers."""
    podman, wrapper = shutil.which("podman"), tmp_path_factory.mktemp("engine") / "podman"
    create = shlex.join([podman, "create", *container_flags()])
    wrapper.write_text(f'#!/bin/sh\n[ "$1" != create ] || {{ shift; exec {create} "$@"; }}\nexec {podman} "$@"\n')
    wrapper.chmod(0o755)
    return wrapper


def document(name, key, control, workers):
    def hosts(addresses):
        return {host: {"address": address} for host, address in addresses.items()}

    return {
        "version": 1,
        "name": name,
        "kubernetes": copy.deepcopy(plain_hosts.KUBERNETES),
        "providers": {"own": {"type": "static"}},
        "ssh": {"private_key": {"file": key.name}},
        "pools": {"control": {"role": "control-plane", "hosts": hosts(control)}, "work": {"hosts": hosts(workers)}},
    }


BUNDLE = {"file": "cluster.bundle", "architectures": [mirror.ARCHITECTURE], "systems": [recipe.PLAIN_IMAGE]}


def bundle(project, engine):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(engine.parent), prepend=":")
        return project.json("bundle")


@contextlib.contextmanager
def walled(*, for_operator, but_port=None):
    """Hosts reach only each other. Yields a function that counts the connections which were tried all the same."""
    door = ["!", "--dport", but_port] if but_port else []
    entrances = [
        ("INPUT", "-s", _HOSTS, "-d", site.LOOPBACK, "-p", "tcp", *door),
        ("FORWARD", "-s", _HOSTS, "!", "-d", _HOSTS, "-o", "outside", "-p", "tcp"),
        *[("OUTPUT", "-d", site.LOOPBACK, "-p", "tcp")] * for_operator,
    ]
    with contextlib.ExitStack() as stack:

        def add(undo, *rule):
            run("iptables", *rule)
            stack.callback(run, "iptables", undo, *rule[1:])

        add("-X", "-N", "wall")
        add("-D", "-A", "wall", "-p", "tcp", "-j", "REJECT", "--reject-with", "tcp-reset")
        for entrance in entrances:
            add("-D", "-I", *entrance, "-j", "wall")
        yield lambda: int(re.search(r"(\d+) +\d+ REJECT", run("iptables", "-nvxL", "wall"))[1])
