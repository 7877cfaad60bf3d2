"""Turns a temporary server into an openSUSE MicroOS image.

`write_image` runs in the rescue system, and `finish` once the server has booted from its disk. The server must then be
shut down and never started again: nobody can log in, and a boot would give it a new identity.
"""

from typing import Literal

from kubewright.hosts.batch import Batch, sh
from kubewright.hosts.session import script

_ORIGIN = "https://download.opensuse.org"
_IMAGES = {
    "amd64": "tumbleweed/appliances/openSUSE-MicroOS.x86_64-ContainerHost-OpenStack-Cloud.qcow2",
    "arm64": "ports/aarch64/tumbleweed/appliances/openSUSE-MicroOS.aarch64-ContainerHost-OpenStack-Cloud.qcow2",
}
_OPENSUSE_KEY = "distribution/leap/16.0/repo/oss/repodata/repomd.xml.key"
OPENSUSE_FINGERPRINT = "AD485664E901B867051AB15F35A2F86E29B700A4"
_DISK = "/dev/sda"

_POLICY = "https://github.com/k3s-io/k3s-selinux/releases/download/v1.6.stable.1/k3s-selinux-1.6-1.sle.noarch.rpm"
_POLICY_CHECKSUM = "aaaf5a0632d77db8c5808c6d1097167c934602639d628526c1ec0bd9cb2dd745"
_RANCHER_KEY = "https://rpm.rancher.io/public.key"
RANCHER_FINGERPRINT = "C8CFF216455126E9B9C918BE925EA29AE257814A"
_PACKAGES = (
    *("curl", "tar", "gzip", "openssl", "sudo", "haproxy", "iproute2", "iptables", "nftables", "wireguard-tools"),
    *("container-selinux", "policycoreutils", "policycoreutils-python-utils", "restorecond", "audit"),
    *("open-iscsi", "nfs-client", "cifs-utils", "cryptsetup", "e2fsprogs", "xfsprogs"),
)


def write_image(architecture: Literal["amd64", "arm64"], mirror: str | None) -> Batch:
    """`mirror` has the layout of download.opensuse.org."""
    origin = mirror or _ORIGIN
    image, key = f"{origin}/{_IMAGES[architecture]}", f"{origin}/{_OPENSUSE_KEY}"
    return Batch(f"{script('microos.sh')}\n{sh('write_image', image, key, OPENSUSE_FINGERPRINT, _DISK)}")


def finish() -> Batch:
    in_new_snapshot = [
        script("prelude.sh"),
        script("microos.sh"),
        sh("zypper", "--non-interactive", "install", "--no-recommends", *_PACKAGES),
        sh("install_policy", _POLICY, _POLICY_CHECKSUM, _RANCHER_KEY, RANCHER_FINGERPRINT),
        "set_defaults",
        "forget_in_etc",
    ]
    update = sh("transactional-update", "-n", "run", "bash", "-c", "\n".join(in_new_snapshot))
    lines = [
        script("install.sh"),
        script("microos.sh"),
        'has transactional-update || fail "The server did not boot MicroOS." "Run apply again."',
        "wait_for_first_boot 600",
        "systemctl stop transactional-update.timer transactional-update.service",
        'say "installing packages"',
        f'{update} || fail "Cannot install the packages of the image." "Run apply again."',
        "forget_in_etc",
        "forget_elsewhere",
        "sync",
    ]
    return Batch("\n".join(lines))
