"""Moves this process, and all that it starts, where no packet can leave the machine."""

import ctypes
import os
import subprocess
from pathlib import Path

NEW_MOUNTS, NEW_USERS, NEW_NETWORK = 0x20000, 0x10000000, 0x40000000


def isolate():
    """Call it before any thread starts: a namespace is entered by one thread only."""
    uid, gid = os.getuid(), os.getgid()
    if ctypes.CDLL(None, use_errno=True).unshare(NEW_NETWORK | NEW_MOUNTS | (NEW_USERS if uid else 0)):
        raise OSError(ctypes.get_errno(), "The tests need a network namespace of their own. Run them as root.")
    if uid:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"0 {uid} 1")
        Path("/proc/self/gid_map").write_text(f"0 {gid} 1")
    subprocess.run(["mount", "--make-rslave", "/"], check=True)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("SUDO_") or name in ("SSH_AUTH_SOCK", "KUBECONFIG"):
            del os.environ[name]
