# Restores snapshots, with etcd's own programs and @TITLE@'s reset.
SCRATCH=/var/lib/kubewright/scratch-etcd

open_etcd_tools() {
  rm -rf $SCRATCH
  mkdir -p -m 700 $SCRATCH
  trap 'rm -rf $SCRATCH' EXIT
}

# restore_etcd SNAPSHOT: @TITLE@ cannot make the revision jump ahead, so etcdutl does that to the snapshot first. Every
# controller then drops what it has cached.
restore_etcd() {
  local bumped=$SCRATCH/bumped.db checksum
  say "restoring etcd's data"
  open_etcd_tools
  unpack "$1" $SCRATCH/data --bump-revision 1000000000 --mark-compacted
  mv $SCRATCH/data/member/snap/db $bumped
  # A snapshot is a database followed by its checksum.
  checksum=$(sha256sum <$bumped | cut -c-64 | sed 's/../\\x&/g')
  printf '%b' "$checksum" >>$bumped
  # Its exit status differs between releases, and its last words do not.
  (
    set -a # With the unit's variables, since it may pull images through a proxy.
    [ ! -e /etc/rancher/@NAME@/environment ] || . /etc/rancher/@NAME@/environment
    timeout $((2 * @SECONDS@)) @NAME@ server --cluster-reset --cluster-reset-restore-path=$bumped --etcd-s3=false --alsologtostderr
  ) &>$SCRATCH/log 9>&- || true
  if ! grep -q 'membership has been reset' $SCRATCH/log; then
    tail -n 8 $SCRATCH/log | cut -c-300
    fail "@TITLE@ could not restore the snapshot." "Mend the cause above, then run restore again."
  fi
}
