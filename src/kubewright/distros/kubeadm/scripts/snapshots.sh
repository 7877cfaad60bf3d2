# Restores, rescues and proves snapshots, with the programs in the cluster's own etcd image.
ETCD_IMAGE=/run/kubewright-etcd-image SCRATCH=/var/lib/kubewright/scratch-etcd
ETCD_BIN=$ETCD_IMAGE/usr/local/bin

close_etcd_image() {
  ctr -n k8s.io images unmount --rm $ETCD_IMAGE &>/dev/null || true
  rm -rf $SCRATCH
}
open_etcd_image() {
  local image
  image=$(kubeadm config images list --config $STATE/kubeadm.yaml | grep '/etcd:')
  systemctl start containerd
  close_etcd_image
  mkdir -p $ETCD_IMAGE
  mkdir -p -m 700 $SCRATCH
  trap close_etcd_image EXIT
  ctr -n k8s.io images mount "$image" $ETCD_IMAGE
}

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

# restore_etcd SNAPSHOT NAME PEER_URL: the revision jumps ahead, so that every controller drops what it has cached.
restore_etcd() {
  local data=/var/lib/etcd/restored
  say "restoring etcd's data"
  rm -rf $data /var/lib/etcd/member
  mkdir -p /var/lib/etcd
  open_etcd_image
  unpack "$1" $data --name "$2" --initial-cluster "$2=$3" --initial-advertise-peer-urls "$3" \
    --initial-cluster-token "restored-$RANDOM$RANDOM" --bump-revision 1000000000 --mark-compacted
  mv $data/member /var/lib/etcd/
  rmdir $data
  close_etcd_image
}

# The real etcd may share this disk.
require_room() {
  local needed free
  needed=$((3 * $(du -sk /var/lib/etcd | cut -f1) + 524288))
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
  open_etcd_image
  say "restoring it"
  unpack "$1" $SCRATCH/data
  with_scratch_etcd "get /registry/ --prefix --keys-only >$SCRATCH/keys"
  section objects
  grep . $SCRATCH/keys | cut -d/ -f3 | sed 's/^minions$/nodes/' | sort | uniq -c || true
}

# rescue SNAPSHOT: of this member's own data, which stays as it is. etcd gives none while it has no majority, and its
# database file alone may lack the last writes, which only its log has.
rescue() {
  [ -d /var/lib/etcd/member ] || fail "It has no etcd data."
  require_room
  open_etcd_image
  say "reading etcd's data"
  mkdir -p -m 700 $SCRATCH/data/member
  cp -a /var/lib/etcd/member/{snap,wal} $SCRATCH/data/member/
  with_scratch_etcd "snapshot save $SCRATCH/snapshot.db &>>$SCRATCH/log"
  (umask 077; gzip -1 <$SCRATCH/snapshot.db >"$1")
}
