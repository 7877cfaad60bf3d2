"""Around a test cluster: a mirror and registry on loopback, and "the internet" in a neighbouring namespace."""

import contextlib
import json
import shutil
import socket
import subprocess
import sys

from tests.rig.commands import eventually, run
from tests.rig.recipe import FOLDER

LOOPBACK = "192.0.2.1"
NEIGHBOUR = "198.51.100.2"
MIRROR, REGISTRY = f"http://{LOOPBACK}", f"http://{LOOPBACK}:5000"

COREFILE = f"""\
outside.test {{
    hosts {{
        {NEIGHBOUR} www.outside.test registry.outside.test
    }}
}}
. {{
    template ANY ANY {{
        rcode NXDOMAIN
    }}
}}
"""


@contextlib.contextmanager
def running(folder):
    assert json.loads(run("ip", "-json", "route")) == [], "the tests must have no route out"
    with contextlib.ExitStack() as stack:

        def start(*command):
            process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        log = stack.enter_context((folder / "site.log").open("w"))
        storage = {"filesystem": {"rootdirectory": str(FOLDER / "registry")}}
        (folder / "registry.yaml").write_text(
            json.dumps({"version": "0.1", "storage": storage, "http": {"addr": ":5000"}})
        )
        (folder / "Corefile").write_text(COREFILE)
        (folder / "index.html").write_text("hello from outside\n")
        (folder / "resolv.conf").write_text(f"nameserver {NEIGHBOUR}\n")
        registry = (FOLDER / "bin/docker-registry", "serve", "registry.yaml")
        web = (sys.executable, "-m", "http.server", "80", "--directory")

        # Links, so that a test can spoil a file of the mirror without spoiling the cache.
        shutil.copytree(
            FOLDER / "www", folder / "www", copy_function=lambda source, link: run("ln", "-s", source, link)
        )
        run("ip", "address", "add", f"{LOOPBACK}/32", "dev", "lo")
        start(*registry)
        start(*web, "www")

        # The neighbour has no route back to the machines' or the pods' ranges, so only masqueraded packets get answers.
        holder = start("unshare", "--net", "sleep", "infinity").pid
        outside = ("nsenter", f"--net=/proc/{holder}/ns/net")
        eventually(lambda: run("readlink", f"/proc/{holder}/ns/net") != run("readlink", "/proc/self/ns/net"))
        run("ip", "link", "add", "outside", "type", "veth", "peer", "name", "inside", "netns", holder)
        for prefix, device, address in (((), "outside", "198.51.100.1"), (outside, "inside", NEIGHBOUR)):
            run(*prefix, "ip", "address", "add", f"{address}/24", "dev", device)
            run(*prefix, "ip", "link", "set", device, "up")
        start(*outside, FOLDER / "bin/coredns")
        start(*outside, *registry)
        start(*outside, *web, ".")
        run("mount", "--bind", folder / "resolv.conf", "/etc/resolv.conf")
        for address in (LOOPBACK, "registry.outside.test"):
            for port in (80, 5000):
                eventually(
                    lambda address=address, port=port: socket.create_connection((address, port), 2).close() or True
                )
        yield folder
