# Ends a k3s node's pods, and its membership.
K3S=/var/lib/rancher/k3s

with_descendants() {
  local child
  echo "$1"
  for child in $(cat /proc/"$1"/task/*/children 2>/dev/null || true); do with_descendants "$child"; done
}

# Pods outlive k3s, each under a shim that k3s has unpacked.
stop_pods() {
  local name pid
  for name in k3s k3s-agent; do systemctl -q disable --now $name 2>/dev/null || true; done
  for pid in $(find /proc/[0-9]*/exe -maxdepth 0 -lname "$K3S/data/*" 2>/dev/null | cut -d/ -f3 || true); do
    with_descendants "$pid"
  done | xargs -r kill -KILL 2>/dev/null || true
  unmount_below "/var/lib/kubelet/|$K3S/agent/|/run/k3s/|/run/netns/cni-"
  rm -f /run/netns/cni-*
}

# It stops being a member, and keeps its programs, its images and the volumes of local storage.
wipe_node() {
  say "stopping pods"
  rm -rf $STATE/{joined,entering,trial}
  stop_pods
  clean_pod_network
  set_aside $K3S/server/db/etcd/member
  if [ -d $K3S/server/db/snapshots ]; then # k3s's own, which are the last resort if a restore goes wrong.
    mkdir -p -m 700 /var/lib/kubewright/k3s-snapshots
    find $K3S/server/db/snapshots -maxdepth 1 -type f -exec mv -ft /var/lib/kubewright/k3s-snapshots {} +
  fi
  empty $K3S/{server,agent/etc} /etc/rancher/k3s /var/lib/{kubelet,cni} /run/{k3s,cni-ipam,flannel,kubewright-kubectl}
  rm -f $K3S/agent/*.{crt,key,kubeconfig} $STATE/applied/k3s
}
