"""The file's `os` section, and the programs and authority that other keys ask of a host, as components."""

from collections.abc import Sequence

from kubewright.digests import digest
from kubewright.hosts.batch import STATE, Component, File, sh
from kubewright.hosts.undoing import (
    ONCE,
    PACKAGE_LOCK_SECONDS,
    UNITS,
    after_first_boot,
    script_service,
    standalone,
    starting,
    undoable,
)
from kubewright.spec.os_keys import Os, mebibytes

_KEYS_FOLDER = "/etc/ssh/kubewright-keys"
_PACKAGE_SCRIPTS = ("install.sh", "os_packages.sh")
# For Debian's family, RHEL's and SUSE's. Any other program is in the package of its name.
_FAMILIES = ("debian", "rhel", "suse")
_PACKAGES_WITH = {
    "iscsiadm": ("open-iscsi", "iscsi-initiator-utils", "open-iscsi"),
    "mount.nfs": ("nfs-common", "nfs-utils", "nfs-client"),
    "mount.cifs": ("cifs-utils", "cifs-utils", "cifs-utils"),
    "cryptsetup": ("cryptsetup-bin", "cryptsetup", "cryptsetup"),
    "dmsetup": ("dmsetup", "device-mapper", "device-mapper"),
}
# TCP forwarding stays, because any host may be a bastion. Before OpenSSH 8.7 the third overrides the second.
_HARDENING = (
    "PasswordAuthentication no",
    "KbdInteractiveAuthentication no",
    "ChallengeResponseAuthentication no",
    "AllowAgentForwarding no",
    "X11Forwarding no",
)


def components(os: Os, *, family: str, is_immutable: bool, user: str) -> list[Component]:
    """Those that come before Kubernetes, in order: packages need DNS, and zram may need a package."""
    wanted = [
        _dns(os.dns_servers) if os.dns_servers else None,
        _sshd(os) if os.harden_ssh or os.ssh_max_auth_tries else None,
        _authorized_keys(os.authorized_keys, user) if os.authorized_keys else None,
        _selinux(os.selinux) if os.selinux else None,
        _swap(os.swap) if os.swap else None,
        _packages(os.packages) if os.packages else None,
        _zram(os.zram) if os.zram else None,
        None if os.automatic_updates is None else _updates(os.automatic_updates, family, is_immutable),
        _commands("before_install", os.before_install) if os.before_install else None,
    ]
    return [component for component in wanted if component]


def before_start(os: Os) -> list[Component]:
    return [_commands("before_start", os.before_start)] if os.before_start else []


def after_join(os: Os) -> list[Component]:
    return [_commands("after_install", os.after_install)] if os.after_install else []


def host_programs(programs: Sequence[str], family: str) -> Component:
    packages = {name: dict(zip(_FAMILIES, row, strict=True)).get(family) for name, row in _PACKAGES_WITH.items()}
    pairs = [f"{program}:{packages.get(program) or program}" for program in programs]
    activate = [sh("add_programs", PACKAGE_LOCK_SECONDS, *pairs)]
    checks = [sh("command", "-v", program) for program in programs]
    files = []
    if "iscsiadm" in programs:
        activate.append("start_iscsi")
        checks.append("systemctl -q is-active iscsid")
        files.append(File("/etc/modules-load.d/kubewright-iscsi.conf", "iscsi_tcp\n"))
    scripts = [*_PACKAGE_SCRIPTS, "os_programs.sh"]
    return undoable("addon-programs", scripts, activate, [], "\n".join(checks), files, pairs)


def authority(certificate: str) -> Component:
    """It has to come before all that downloads."""
    file = File(f"{STATE}/authority.crt", certificate)
    check = standalone(["os_authority.sh"], sh("is_trusted", file.path))
    return undoable("authority", ["os_authority.sh"], [sh("trust", file.path)], ["distrust"], check, [file])


def _dns(servers: Sequence[str]) -> Component:
    scripts, watch = ["os_dns.sh"], "[Path]\nPathChanged=/etc/resolv.conf\n\n[Install]\nWantedBy=multi-user.target\n"
    keep = sh("keep_dns", *servers)
    after = "network.target systemd-resolved.service network-online.target"
    files = [
        File(f"{UNITS}/kubewright-dns.path", watch),
        *script_service("dns", "The file's DNS servers", scripts, keep, "Type=oneshot", after=after),
    ]
    used = "cat /run/systemd/resolve/resolv.conf 2>/dev/null || cat /etc/resolv.conf"
    check = "\n".join(f"grep -qxF {sh(f'nameserver {server}')} <({used})" for server in servers)
    return undoable("dns", scripts, [starting("dns"), starting("dns.path")], ["restore_dns"], check, files)


def _sshd(os: Os) -> Component:
    lines = [*_HARDENING] if os.harden_ssh else []
    lines += [f"MaxAuthTries {os.ssh_max_auth_tries}"] if os.ssh_max_auth_tries else []
    keys = " and ".join(f"os.{key}" for key in ("harden_ssh", "ssh_max_auth_tries") if getattr(os, key))
    check = "\n".join(sh("grep", "-qxF", line, "/etc/ssh/sshd_config") for line in lines)
    activate = [*after_first_boot(), sh("set_sshd", keys, "settings", *lines)]
    return undoable("ssh", ["os_ssh.sh"], activate, [sh("unset_sshd", keys, "settings")], check)


def _authorized_keys(keys: Sequence[str], user: str) -> Component:
    files = [File(f"{_KEYS_FOLDER}/{user}", "".join(f"{key}\n" for key in keys))]
    activate = [*after_first_boot(), sh("add_keys_file", f"{_KEYS_FOLDER}/%u", user)]
    undo = ["unset_sshd os.authorized_keys keys", f"rm -rf {_KEYS_FOLDER}"]
    check = f"grep -qF {_KEYS_FOLDER}/%u /etc/ssh/sshd_config"
    return undoable("authorized-keys", ["os_ssh.sh"], activate, undo, check, files)


def _selinux(mode: str) -> Component:
    check = f"getenforce | grep -qix {mode}\ngrep -qx SELINUX={mode} /etc/selinux/config"
    return undoable("selinux", ["os_selinux.sh"], [sh("set_selinux", mode)], ["restore_selinux"], check)


def _swap(size: str) -> Component:
    start = sh("start_swap", mebibytes(size))
    check = "grep -q '^/var/lib/kubewright-swap/file ' /proc/swaps"
    files = script_service("swap", "A swap file", ["os_swap.sh"], start, *ONCE, after="local-fs.target")
    return undoable("swap", ["os_swap.sh"], [starting("swap")], ["remove_swap"], check, files)


def _zram(size: str) -> Component:
    start = sh("start_zram", mebibytes(size))
    check = 'read -r device _ </run/kubewright-zram\ngrep -q "^$device " /proc/swaps'
    files = script_service("zram", "Compressed swap in memory", ["os_swap.sh"], start, *ONCE, after="local-fs.target")
    return undoable("zram", ["os_swap.sh"], [starting("zram")], ["remove_zram"], check, files)


def _packages(names: Sequence[str]) -> Component:
    keep = sh("keep_packages", PACKAGE_LOCK_SECONDS)
    installed = (sh("is_installed", name) for name in names)
    check = standalone(["install.sh"], *installed)
    activate = [f"{keep} {sh(*names)}"]
    undo = [keep, "rm -f $PACKAGES_ADDED"]
    return undoable("packages", _PACKAGE_SCRIPTS, activate, undo, check, packages=[f":{name}" for name in names])


def _updates(wanted: bool, family: str, is_immutable: bool) -> Component:
    package, files, others = "", [], []
    if is_immutable:
        # The system's own command ends in `reboot`.
        start = "[Service]\nExecStart=\nExecStart=/usr/sbin/transactional-update cleanup ${UPDATE_METHOD}\n"
        timers = ["transactional-update.timer"]
        files = [File(f"{UNITS}/transactional-update.service.d/kubewright.conf", start)]
    elif family == "debian":
        settings = f'APT::Periodic::Unattended-Upgrade "{wanted:d}";\nUnattended-Upgrade::Automatic-Reboot "false";\n'
        settings += 'APT::Periodic::Enable "1";\nAPT::Periodic::Update-Package-Lists "1";\n' * wanted
        package = "unattended-upgrades"
        timers = ["apt-daily-upgrade.timer", *["apt-daily.timer"] * wanted]
        files = [File("/etc/apt/apt.conf.d/99kubewright", settings)]
    elif family == "rhel":
        package, timers, others = "dnf-automatic", ["dnf-automatic-install.timer"], ["dnf-automatic.timer"]
    else:
        # From 100 up, zypper's status only informs.
        patch = "ExecStart=/usr/bin/zypper --non-interactive patch\nSuccessExitStatus=100 101 102 103"
        daily = "OnCalendar=daily\nRandomizedDelaySec=6h\nPersistent=true\n\n[Install]\nWantedBy=timers.target"
        timers, others = ["kubewright-updates.timer"], ["os-update.timer"]
        files = [
            File(f"{UNITS}/kubewright-updates.timer", f"[Timer]\n{daily}\n"),
            File(f"{UNITS}/kubewright-updates.service", f"[Service]\nType=oneshot\n{patch}\n"),
        ]
    activate = ["systemctl daemon-reload"]
    if wanted and package:
        activate.append(sh("add_updater", PACKAGE_LOCK_SECONDS, package))
    activate += [
        sh("switch_timers", "enable" if wanted else "disable", *timers),
        sh("switch_timers", "disable", *others),
    ]
    active = [f"systemctl -q is-active {timer}" for timer in timers]
    check = "\n".join(active) if wanted else f"! {active[0]}"
    undo = ["restore_timers", sh("remove_updater", PACKAGE_LOCK_SECONDS)]
    packages = [f":{package}"] * bool(wanted and package)
    return undoable("updates", [*_PACKAGE_SCRIPTS, "os_updates.sh"], activate, undo, check, files, packages)


def _commands(key: str, commands: Sequence[str]) -> Component:
    activate = [*after_first_boot(), sh("run_commands", key, digest(sh(*commands)), *commands)]
    undo = [f"rm -f $STATE/os/{key}.{{done,log}}"]
    return undoable(key.replace("_", "-"), ["os_commands.sh"], activate, undo, "true")
