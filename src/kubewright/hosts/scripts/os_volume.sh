# A cloud's volume. Nothing here erases one.

# has_grown DEVICE GIBIBYTES
has_grown() {
  local rescan
  rescan=/sys/class/block/$(basename "$(readlink -f "$1")")/device/rescan
  [ ! -w "$rescan" ] || echo 1 >"$rescan"
  (($(blockdev --getsize64 "$1") >= $2 << 30))
}

fstab_entry() { grep -sF ",x-kubewright.$1 " /etc/fstab || true; }

# unmount_volume NAME
unmount_volume() {
  local target
  read -r _ target _ < <(fstab_entry "$1") || return 0
  target=$(printf '%b' "${target//\\/\\0}")
  ! mountpoint -q "$target" || umount "$target" ||
    fail "The volume $1 is in use at $target." "Stop what uses it, then try again."
  put /etc/fstab 644 "$(grep -vF ",x-kubewright.$1 " /etc/fstab || true)"$'\n'
}

# format_if_blank NAME DEVICE FILESYSTEM
format_if_blank() {
  local found
  found=$(blkid -p -o value -s TYPE -s PTTYPE "$2") || true
  [ "$found" != "$3" ] || return 0
  # blkid is also silent about what it does not know, or cannot read.
  [ -z "$found" ] && cmp -s -n 1048576 "$2" /dev/zero ||
    fail "The volume $1 holds ${found:-unknown data}, and not $3." "It was left as it is. Change its filesystem, or wipe it."
  say "formatting the volume $1"
  "mkfs.$3" -q "$2"
}

# mount_volume NAME DEVICE TARGET TARGET_FOR_FSTAB FILESYSTEM GIBIBYTES
mount_volume() {
  local uuid entry options=defaults,nofail,x-systemd.device-timeout=90s unit
  wait_until 120 test -e "$2" || fail "The volume $1 did not appear as $2 within 120 s." "Check that it is attached."
  wait_until 60 has_grown "$2" "$6" || fail "The volume $1 is still smaller than $6 GiB." "Run apply again."
  format_if_blank "$1" "$2" "$5"
  uuid=$(blkid -p -o value -s UUID "$2")
  # The boot does not wait for it. Pods do, or they would write beneath it.
  for unit in kubelet k3s k3s-agent; do options+=,x-systemd.before=$unit.service; done
  entry="UUID=$uuid $4 $5 $options,x-kubewright.$1 0 0"
  if [ "$(fstab_entry "$1")" != "$entry" ]; then
    unmount_volume "$1"
    mkdir -p "$3"
    ! mountpoint -q "$3" && [ -z "$(ls -A "$3")" ] ||
      fail "The volume $1 would hide what is in $3." "Move that away, or mount it elsewhere."
    put /etc/fstab 644 "$(cat /etc/fstab 2>/dev/null || true; echo "$entry")"$'\n'
    systemctl daemon-reload
  fi
  mountpoint -q "$3" || mount -t "$5" "$2" "$3"
  if [ "$5" = xfs ]; then xfs_growfs "$3"; else resize2fs "$2"; fi
}
