# Makes this host a control plane or a worker.
CONFIG=$STATE/kubeadm.yaml

# A container that has just been restarted has said nothing yet.
last_log() { find /var/log/pods/kube-system_"$1"-* -name '*.log' -size +0 -exec ls -t {} + 2>/dev/null | grep -m 1 .; }

# kubeadm_or_fail WHAT ARGUMENT...: its own last words, and those of whatever it was waiting for.
kubeadm_or_fail() {
  local output log
  output=$(kubeadm "${@:2}" 2>&1) && { echo "$output"; return; }
  echo "$output"
  echo "-- the kubelet:"
  unit_log kubelet 6 | cut -c-300
  for log in etcd kube-apiserver kube-controller-manager kube-scheduler; do
    log=$(last_log "$log") || continue
    echo "-- $log:"
    tail -n 3 "$log" | cut -d' ' -f4- | cut -c-300
  done
  echo "-- kubeadm:"
  grep -vE '^(\[|To see the stack|$)' <<<"$output" | tail -n 8 || true
  fail "$1" "Mend the cause above, then run apply again."
}

check_config() {
  kubeadm config validate --config "$1" || fail "kubeadm rejects its settings." "Correct kubernetes.config."
}

rehearse() {
  check_config $CONFIG
  say "pulling images"
  # Once this control plane has started, the checks would only find its own ports and files.
  if [ -e /etc/kubernetes/manifests/etcd.yaml ]; then return; fi
  kubeadm init phase preflight --config $CONFIG || fail "kubeadm's checks failed." "Mend the cause above, then run apply again."
}

note_membership() {
  put $STATE/kubelet-flags 644 "$KUBELET_FLAGS"
  put $STATE/joined 644 "$MEMBERSHIP"
}

found() {
  # A second attempt may bring other names for the certificate.
  rm -f /etc/kubernetes/pki/apiserver.{crt,key}
  say "waiting for etcd and the API"
  kubeadm init phase etcd local --config $STATE/kubeadm-etcd.yaml
  kubeadm_or_fail "The control plane did not start." init --config $CONFIG --skip-token-print \
    --skip-phases preflight,etcd,upload-config/kubeadm,upload-certs,bootstrap-token,addon,show-join-command
  rm $STATE/kubeadm-etcd.yaml
  put $STATE/etcd-settings 644 "$ETCD_SETTINGS"
  note_membership
}

# join ROLE: a control plane enters etcd as a learner, and kubeadm promotes it once it has caught up.
join() {
  if [ ! -e $STATE/joined ]; then
    check_config $STATE/join.yaml
    if [ "$1" = worker ]; then
      # What a failed attempt left would stop this one.
      systemctl stop kubelet
      rm -f /etc/kubernetes/{kubelet.conf,bootstrap-kubelet.conf,pki/ca.crt} /var/lib/kubelet/pki/*
    fi
    kubeadm_or_fail "It could not join the cluster." join --config $STATE/join.yaml
    if [ "$1" != worker ]; then
      put $STATE/etcd-settings 644 "$ETCD_SETTINGS"
      wait_for_etcd
      wait_for_api
    fi
    note_membership
  fi
  rm $STATE/join.yaml $STATE/discovery.conf
}
