"""k3s's stand-in hosts, with RKE2's releases, and with the parts of RHEL and SUSE that its preparation touches."""

import subprocess
from pathlib import Path

from kubewright.hosts.microos import RANCHER_FINGERPRINT
from kubewright.spec import rke2_config
from tests.rig.k3s.rack import Rack, archive_of, listing, serving_mirror

HERE = Path(__file__).parent
RELEASES = {
    "v1.33": "v1.33.8+rke2r1",
    "v1.34": "v1.34.3+rke2r2",
    "stable": "v1.34.3+rke2r2",
    "latest": "v1.35.0+rke2r1",
}
SYSTEMS = {
    "debian": "ID=debian\nVERSION_ID=12\n",
    "rocky": 'ID=rocky\nID_LIKE="rhel centos fedora"\nVERSION_ID=9.5\n',
    "sles": "ID=sles\nID_LIKE=suse\nVERSION_ID=15.6\n",
    "micro": "ID=sl-micro\nID_LIKE=suse\nVERSION_ID=6.1\n",
}
_PROGRAMS = """systemctl sysctl useradd groupadd apt-get dnf zypper rpm gpg fagenrules apparmor_parser selinuxenabled
    restorecon findmnt ln"""
_KERNEL = ("vm/overcommit_memory", "vm/panic_on_oom", "kernel/panic", "kernel/panic_on_oops")


def program(tag):
    return f'exec $PROGRAMS rke2 {tag} "$@"'


def _releases():
    folders = {}
    for tag in RELEASES.values():
        folder = folders[f"rancher/rke2/releases/download/{tag}"] = {}
        for architecture in ("amd64", "arm64"):
            files = {f"rke2.linux-{architecture}.tar.gz": archive_of("bin", {"rke2": program(tag)})}
            folder |= files | {f"sha256sum-{architecture}.txt": listing(files)}
    return folders


class Rke2Rack(Rack):
    product, keys, scratch = "rke2", rke2_config.KEYS, (*Rack.scratch, "proc/sys/vm", "proc/sys/kernel")

    @staticmethod
    def serving_mirror():
        return serving_mirror("rke2", RELEASES, _releases)

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.mirror.files["/rpm.rancher.io/public.key"] = RANCHER_FINGERPRINT.encode()

    def put(self, name, path, text, mode=0o644):
        self.path(name, path).parent.mkdir(parents=True, exist_ok=True)
        self.path(name, path).write_text(text)
        self.path(name, path).chmod(mode)

    def host(self, name, system, *units):
        """Gives it that system, with those units running."""
        self._entry(name)
        self.put(name, "/etc/os-release", SYSTEMS[system])
        for unit in units:
            self.put(name, f"/run/units/{unit}", "")
        if system == "micro":
            self.path(name, "/usr/local/sbin/transactional-update").symlink_to(HERE / "system.sh")
            self.put(name, "/run/selinux", "")

    def units(self, name):
        return {path.name for path in self.path(name, "/run/units").iterdir()} - {".keep", "kubewright-kernel"}

    def restart(self, name, unit):
        """Returns what it logged."""
        command = f"PATH=/usr/local/sbin:$PATH; systemctl stop {unit}; systemctl -q enable --now --no-block {unit}"
        subprocess.run([self.path(name, "/bin/bash"), "-c", command], check=True)
        return self.path(name, "/run/journal").read_text()

    def _furnish(self, name, address):
        super()._furnish(name, address)
        for key in _KERNEL:
            self.put(name, f"/proc/sys/{key}", "0\n")
        self.put(name, "/etc/group", "root:x:0:\n")
        for program in _PROGRAMS.split():
            (link := self.path(name, f"/usr/local/sbin/{program}")).unlink(missing_ok=True)
            link.symlink_to(HERE / "system.sh")
