#!/bin/sh -e
# The first process of a container that acts as a machine. Its mounts are its own, and the kernel's settings are not.
mount --make-rshared /
findmnt -rn -o TARGET -R /sys/fs/cgroup | while read -r target; do mount -o remount,bind,rw "$target"; done

# /proc/sys stays read-only, but for net, which belongs to this container's network namespace.
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,rw /proc/sys/net

# The kubelet sets these unless they already have its values. It gets private files that do.
pretend() {
  echo "$2" >"/run/sysctl-${1##*/}"
  mount --bind "/run/sysctl-${1##*/}" "/proc/sys/$1"
}
pretend vm/overcommit_memory 1
pretend vm/panic_on_oom 0
pretend kernel/panic 10
pretend kernel/panic_on_oops 1
pretend kernel/keys/root_maxkeys 1000000
pretend kernel/keys/root_maxbytes 25000000
ln -sf /dev/null /dev/kmsg

if [ ! -e /etc/ssh/sshd_config.d/first-boot.conf ]; then
  systemd-machine-id-setup
  rm -f /etc/ssh/ssh_host_*
  ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key
  if [ "$SSH_USER" != root ]; then
    id "$SSH_USER" >/dev/null 2>&1 || useradd --badname --create-home --no-user-group --shell /bin/bash "$SSH_USER"
    echo "\"$SSH_USER\" ALL=(ALL) NOPASSWD: ALL" >/etc/sudoers.d/first-boot
  fi
  home=$(getent passwd "$SSH_USER" | cut -d: -f6)
  install -d -m 700 -o "$SSH_USER" "$home/.ssh"
  echo "$SSH_KEY" >"$home/.ssh/authorized_keys"
  printf 'Port %s\nPasswordAuthentication no\n' "$SSH_PORT" >/etc/ssh/sshd_config.d/first-boot.conf
fi
exec /lib/systemd/systemd
