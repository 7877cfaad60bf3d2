# A swap file, and compressed swap in memory.

SWAP_FOLDER=/var/lib/kubewright-swap
SWAP_FILE=$SWAP_FOLDER/file
ZRAM_NOTE=/run/kubewright-zram

is_swap() { grep -q "^$1 " /proc/swaps; }

stop_swapping() {
  ! is_swap "$2" || swapoff "$2" || fail "What $1 holds does not fit into memory." "Drain the node, then try again."
}

# make_swap_file MEBIBYTES
make_swap_file() {
  local new=$SWAP_FILE.new free
  if [ ! -d $SWAP_FOLDER ] && [ "$(stat -fc %T /var/lib)" = btrfs ]; then
    # btrfs takes no snapshot of a subvolume that holds a swap file.
    btrfs subvolume create $SWAP_FOLDER
  fi
  install -d -m 700 $SWAP_FOLDER
  rm -f $new
  free=$(df -Pm $SWAP_FOLDER | { read -r _; read -r _ _ _ free _; echo "$free"; })
  ((free > $1 + 1024)) || fail "os.swap asks for $1 MiB, and /var/lib has $free MiB free." "Choose a smaller size."
  install -m 600 /dev/null $new
  [ "$(stat -fc %T $new)" != btrfs ] || chattr +C $new
  fallocate -l "$1M" $new || dd if=/dev/zero of=$new bs=1M count="$1" status=none
  mkswap $new
  if has selinuxenabled && selinuxenabled; then chcon -t swapfile_t $new; fi
  stop_swapping os.swap $SWAP_FILE
  mv -f $new $SWAP_FILE
}

start_swap() {
  [ "$(stat -c %s $SWAP_FILE 2>/dev/null)" = $(($1 << 20)) ] || make_swap_file "$1"
  is_swap $SWAP_FILE || swapon $SWAP_FILE || fail "This host's kernel or disk takes no swap file." "Remove os.swap."
}

remove_swap() {
  stop_swapping os.swap $SWAP_FILE
  rm -f $SWAP_FILE $SWAP_FILE.new
  [ ! -d $SWAP_FOLDER ] || rmdir $SWAP_FOLDER
}

start_zram() {
  local device size
  if [ -e $ZRAM_NOTE ] && read -r device size <$ZRAM_NOTE && [ "$size" = "$1" ] && is_swap "$device"; then return; fi
  remove_zram
  [ -d /sys/class/zram-control ] || modprobe zram ||
    fail "os.zram needs the kernel's zram module." "On Ubuntu, add linux-image-extra-virtual to os.packages."
  device=$(zramctl --find --size "$1M")
  echo "$device $1" >$ZRAM_NOTE
  mkswap "$device"
  swapon --priority 100 "$device"
}

remove_zram() {
  local device
  [ -e $ZRAM_NOTE ] || return 0
  read -r device _ <$ZRAM_NOTE
  stop_swapping os.zram "$device"
  # udev may still have it open.
  wait_until 10 zramctl --reset "$device" || true
  rm $ZRAM_NOTE
}
