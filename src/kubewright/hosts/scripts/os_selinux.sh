# SELinux's mode, now and at later boots.

SELINUX_BEFORE=$STATE/os/selinux

# selinux_mode NOW AT_BOOT
selinux_mode() {
  setenforce "$1"
  sed -i --follow-symlinks "s/^SELINUX=.*/SELINUX=$2/" /etc/selinux/config
}

set_selinux() {
  has selinuxenabled && selinuxenabled ||
    fail "os.selinux is set, and SELinux does not run on this host." "Remove that key, or boot it with SELinux."
  [ -e $SELINUX_BEFORE ] || put $SELINUX_BEFORE 644 "$(getenforce) $(sed -n 's/^SELINUX=//p' /etc/selinux/config)"$'\n'
  selinux_mode "$1" "$1"
}

restore_selinux() {
  local now at_boot
  [ -e $SELINUX_BEFORE ] || return 0
  read -r now at_boot <$SELINUX_BEFORE
  selinux_mode "$now" "$at_boot"
  rm $SELINUX_BEFORE
}
