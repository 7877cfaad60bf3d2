# Rescues and proves snapshots. The distribution sets ETCD_DATA, ETCD_BIN and SCRATCH, and defines open_etcd_tools.

# unpack SNAPSHOT FOLDER FLAG...: makes etcd's data of it, and deletes it.
unpack() {
  local tool=$ETCD_BIN/etcdutl
  # The images of etcd 3.5 have only etcdctl, and in 3.6 it no longer restores.
  [ -x $tool ] || tool=$ETCD_BIN/etcdctl
  gzip -dc "$1" >$SCRATCH/snapshot.db
  rm "$1"
  $tool snapshot restore $SCRATCH/snapshot.db --data-dir "$2" "${@:3}"
  rm $SCRATCH/snapshot.db
}

# The real etcd may share this disk.
require_room() {
  local needed free
  needed=$((3 * $(du -sk $ETCD_DATA | cut -f1) + 524288))
  free=$(df -Pk /var/lib | { read -r _; read -r _ _ _ free _; echo "$free"; })
  ((free > needed)) || fail "It needs $((needed / 1024)) MiB free in /var/lib, and has $((free / 1024))." "Make room."
}

# with_scratch_etcd COMMANDS: a lone member on $SCRATCH/data, in a network of its own where nothing can reach it.
with_scratch_etcd() {
  local ask="$ETCD_BIN/etcdctl --endpoints 127.0.0.1:2379 --command-timeout 600s"
  unshare --net bash -eo pipefail -c "
    $(declare -f wait_until section)
    ip link set lo up
    $ETCD_BIN/etcd --data-dir $SCRATCH/data --force-new-cluster --quota-backend-bytes $((16 << 30)) \
      --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379 \
      --listen-peer-urls http://127.0.0.1:2380 >$SCRATCH/log 2>&1 &
    trap 'exec 2>/dev/null; kill -KILL \$!; wait' EXIT
    is_up() { kill -0 \$! && $ask --command-timeout 5s get /; }
    wait_until 120 is_up || { tail -n 5 $SCRATCH/log | cut -c-300; exit 1; }
    section revision
    $ask get / -w fields | sed -n 's/^\"Revision\" : //p'
    $ask $1" 9>&- || fail "The scratch etcd did not work on that data."
}

# count_objects SNAPSHOT
count_objects() {
  open_etcd_tools
  say "restoring it"
  unpack "$1" $SCRATCH/data
  with_scratch_etcd "get /registry/ --prefix --keys-only >$SCRATCH/keys"
  section objects
  grep . $SCRATCH/keys | cut -d/ -f3 | sed 's/^minions$/nodes/' | sort | uniq -c || true
}

# rescue SNAPSHOT: of this member's own data, which stays as it is. etcd gives none while it has no majority, and its
# database file alone may lack the last writes, which only its log has.
rescue() {
  [ -d $ETCD_DATA/member ] || fail "It has no etcd data."
  require_room
  open_etcd_tools
  say "reading etcd's data"
  mkdir -p -m 700 $SCRATCH/data/member
  cp -a $ETCD_DATA/member/{snap,wal} $SCRATCH/data/member/
  with_scratch_etcd "snapshot save $SCRATCH/snapshot.db &>>$SCRATCH/log"
  (umask 077; gzip -1 <$SCRATCH/snapshot.db >"$1")
}
