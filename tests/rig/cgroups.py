"""Under cgroup v1, CPU weights and quotas on pods have brought whole machines down. This stops them at first sight."""

import contextlib
import os
import subprocess
import threading
from pathlib import Path

NEUTRAL = {"cpu.shares": "1024", "cpu.cfs_quota_us": "-1"}


def weights(root):
    found = set()
    for folder, _, _ in os.walk(root):
        for name, neutral in NEUTRAL.items():
            with contextlib.suppress(OSError):  # Groups come and go while we look.
                if (value := Path(folder, name).read_text().strip()) != neutral:
                    found.add(f"{folder}/{name} = {value}")
    return found


def containers():
    return set(subprocess.run(["podman", "ps", "-aq"], capture_output=True, text=True, check=True).stdout.split())


class Guard:
    """Whatever is there when it starts is someone else's."""

    def __init__(self, root="/sys/fs/cgroup/cpu", stop_hosts=None):
        self.root, self.found = root, set()
        self.known = weights(root)
        self.others = set() if stop_hosts else containers()
        self.stop_hosts = stop_hosts or self.kill_own_containers
        self.ended = threading.Event()
        self.thread = threading.Thread(target=self.watch, daemon=True)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.ended.set()
        self.thread.join()

    def watch(self):
        while not self.ended.wait(0.5):
            if new := weights(self.root) - self.known:
                self.found |= new
                self.stop_hosts()

    def kill_own_containers(self):
        if own := containers() - self.others:
            subprocess.run(["podman", "kill", *own], capture_output=True)
