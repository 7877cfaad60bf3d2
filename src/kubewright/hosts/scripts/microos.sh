# Makes a server's disk into an openSUSE MicroOS image.

fetch() {
  curl -fsSL --retry 5 --connect-timeout 15 --speed-limit 1000 --speed-time 60 -o "$2" "$1" ||
    fail "Cannot download $1." "Check the server's way out and any mirror, then run apply again."
}

# write_image URL KEY_URL FINGERPRINT DISK
write_image() {
  local folder
  ! grep -q "^$4" /proc/mounts || fail "$4 is in use, so this is not the rescue system." "Run apply again."
  folder=$(mktemp -d)
  say "downloading ${1##*/}"
  fetch "$2" "$folder/key"
  fetch "$1.sha256" "$folder/sum"
  fetch "$1.sha256.asc" "$folder/signature"
  gpg -q --batch --no-autostart --homedir "$folder" --import "$folder/key" || true
  grep -q "^\[GNUPG:\] VALIDSIG .* $3\$" \
    <(gpg --batch --homedir "$folder" --status-fd 1 --verify "$folder/signature" "$folder/sum" || true) ||
    fail "The checksum of $1 is not signed by openSUSE's key $3." "Nothing was written. Check the mirror."
  fetch "$1" "$folder/image"
  grep -q "^$(sha256sum <"$folder/image" | cut -c-64) " "$folder/sum" ||
    fail "$1 does not match its checksum." "Nothing was written. A new image may be on its way out: try again later."
  say "writing it to $4"
  qemu-img convert -f qcow2 -O host_device "$folder/image" "$4"
  sync
  rm -r "$folder"
}

# install_policy URL CHECKSUM KEY_URL FINGERPRINT
install_policy() {
  local folder
  folder=$(mktemp -d)
  fetch "$1" "$folder/policy.rpm"
  fetch "$3" "$folder/key"
  [ "$(sha256sum <"$folder/policy.rpm" | cut -c-64)" = "$2" ] || fail "$1 does not match its checksum, $2."
  [ "$(gpg --batch --homedir "$folder" --with-colons --show-keys "$folder/key" | grep -A1 ^pub | grep ^fpr | cut -d: -f10)" = "$4" ] ||
    fail "$3 is not Rancher's key $4."
  rpm --import "$folder/key"
  [[ $(rpm --checksig "$folder/policy.rpm") == *"signatures OK" ]] || fail "$1 is not signed by Rancher's key."
  zypper --non-interactive install --no-recommends "$folder/policy.rpm"
  # No repository has it, so an update would remove it.
  zypper --non-interactive addlock k3s-selinux
  rm -r "$folder"
}

set_defaults() {
  # By default it reboots after each night's update. This only leaves a note for a reboot daemon.
  echo REBOOT_METHOD=kured >/etc/transactional-update.conf
  # cloud-init writes for NetworkManager only where this file exists.
  touch /etc/NetworkManager/NetworkManager.conf
}

# Each of the system's snapshots has an /etc of its own.
forget_in_etc() {
  rm -f /etc/ssh/ssh_host_* /etc/iscsi/initiatorname.iscsi /etc/udev/rules.d/*-persistent-net*.rules \
    /etc/NetworkManager/system-connections/cloud-init-* /etc/sudoers.d/90-cloud-init-users
  : >/etc/machine-id
}

# All snapshots share these.
forget_elsewhere() {
  cloud-init clean --logs
  rm -rf /root/.ssh /home/*/.ssh /root/.bash_history /var/lib/systemd/{random-seed,credential.secret} \
    /var/lib/NetworkManager/* /var/lib/zypp/AnonymousUniqueId /var/log/journal/*
}
