# Restores snapshots, with the programs in the cluster's own etcd image.
ETCD_IMAGE=/run/kubewright-etcd-image SCRATCH=/var/lib/kubewright/scratch-etcd
ETCD_BIN=$ETCD_IMAGE/usr/local/bin ETCD_DATA=/var/lib/etcd

close_etcd_image() {
  ctr -n k8s.io images unmount --rm $ETCD_IMAGE &>/dev/null || true
  rm -rf $SCRATCH
}
open_etcd_tools() {
  local image
  image=$(kubeadm config images list --config $STATE/kubeadm.yaml | grep '/etcd:')
  systemctl start containerd
  close_etcd_image
  mkdir -p $ETCD_IMAGE
  mkdir -p -m 700 $SCRATCH
  trap close_etcd_image EXIT
  ctr -n k8s.io images mount "$image" $ETCD_IMAGE
}

# restore_etcd SNAPSHOT NAME PEER_URL: the revision jumps ahead, so that every controller drops what it has cached.
restore_etcd() {
  local data=/var/lib/etcd/restored
  say "restoring etcd's data"
  rm -rf $data /var/lib/etcd/member
  mkdir -p /var/lib/etcd
  open_etcd_tools
  unpack "$1" $data --name "$2" --initial-cluster "$2=$3" --initial-advertise-peer-urls "$3" \
    --initial-cluster-token "restored-$RANDOM$RANDOM" --bump-revision 1000000000 --mark-compacted
  mv $data/member /var/lib/etcd/
  rmdir $data
  close_etcd_image
}
