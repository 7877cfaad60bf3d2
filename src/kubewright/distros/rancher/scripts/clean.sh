# Ends a node's pods, and its membership.
DATA=/var/lib/rancher/@NAME@

with_descendants() {
  local child
  echo "$1"
  for child in $(cat /proc/"$1"/task/*/children 2>/dev/null || true); do with_descendants "$child"; done
}

# Pods outlive @TITLE@, each under a shim that it has unpacked.
stop_pods() {
  local name pid
  for name in @SERVER@ @AGENT@; do systemctl -q disable --now $name 2>/dev/null || true; done
  for pid in $(find /proc/[0-9]*/exe -maxdepth 0 -lname "$DATA/data/*" 2>/dev/null | cut -d/ -f3 || true); do
    with_descendants "$pid"
  done | xargs -r kill -KILL 2>/dev/null || true
  unmount_below "/var/lib/kubelet/|$DATA/agent/|/run/k3s/|/run/netns/cni-"
  rm -f /run/netns/cni-*
}

# It stops being a member, and keeps its programs, its images and the volumes of local storage.
wipe_node() {
  say "stopping pods"
  rm -rf $STATE/{joined,entering,trial}
  stop_pods
  clean_pod_network
  set_aside $DATA/server/db/etcd/member
  if [ -d $DATA/server/db/snapshots ]; then # @TITLE@'s own, which are the last resort if a restore goes wrong.
    mkdir -p -m 700 /var/lib/kubewright/@NAME@-snapshots
    find $DATA/server/db/snapshots -maxdepth 1 -type f -exec mv -ft /var/lib/kubewright/@NAME@-snapshots {} +
  fi
  empty_node_data
  empty $DATA/agent/etc /etc/rancher/@NAME@ /var/lib/{kubelet,cni} /run/{k3s,cni-ipam,flannel,kubewright-kubectl}
  rm -f $DATA/agent/*.{crt,key,kubeconfig} $STATE/applied/@NAME@
}
