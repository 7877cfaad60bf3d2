# Ends a kubeadm node's pods, and its membership.

stop_pods() {
  systemctl -q disable --now kubelet 2>/dev/null || true
  if systemctl start containerd 2>/dev/null; then
    ctr -n k8s.io tasks ls -q | xargs -r -n 1 -P 8 timeout 30 ctr -n k8s.io tasks delete --force || true
    # A pod's shim outlives its tasks.
    systemctl kill --signal KILL containerd 2>/dev/null || true
  fi
  systemctl -q disable --now containerd 2>/dev/null || true
  unmount_below '/var/lib/kubelet/|/var/lib/containerd/|/run/containerd/|/run/netns/cni-'
  rm -f /run/netns/cni-*
}

# wipe_node FOLDER...: it stops being a member, and keeps its programs and images.
wipe_node() {
  say "stopping pods"
  rm -f $STATE/joined
  stop_pods
  set_aside /var/lib/etcd/member
  empty "$@" /var/lib/kubelet /run/{containerd,cni-ipam,flannel} /var/lib/cni
  clean_pod_network
  rm -f $STATE/applied/{kubelet,containerd}
  if systemctl start containerd 2>/dev/null; then
    ctr -n k8s.io containers ls -q | xargs -r ctr -n k8s.io containers delete || true
  fi
}
