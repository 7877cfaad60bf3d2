# Changes a member in place: its settings, or its version.
MANIFESTS=/etc/kubernetes/manifests

kubelet_is_up() { curl -fsS --noproxy '*' --max-time 3 http://127.0.0.1:10248/healthz; }
restart_kubelet() {
  put /var/lib/kubelet/kubeadm-flags.env 644 "$KUBELET_FLAGS"
  start_unit kubelet
  wait_until 90 kubelet_is_up
}

# The kubelet names a static pod's copy in the API by a hash of its manifest.
pod_state() {
  kube --request-timeout 5s -n kube-system get pod "$1" -o \
    'jsonpath={.metadata.annotations.kubernetes\.io/config\.hash} {.status.conditions[?(@.type=="Ready")].status}'
}
pod_is_new_and_ready() { local state; state=$(pod_state "$1") && [[ $state == *' True' && $state != "${2% *} "* ]]; }

# rewrite_manifest NODE NAME PHASE...: puts the old one back if the new one does not become ready.
rewrite_manifest() {
  local manifest=$MANIFESTS/$2.yaml old=$STATE/$2.previous before
  before=$(wait_until 60 pod_state "$2-$1" && pod_state "$2-$1")
  cp $manifest "$old"
  kubeadm init phase "${@:3}" --config $CONFIG
  if ! cmp -s $manifest "$old"; then
    say "restarting $2"
    if ! wait_until 150 pod_is_new_and_ready "$2-$1" "$before"; then
      tail -n 5 "$(ls -t /var/log/pods/kube-system_"$2"-*/*/*.log | head -n 1)" | cut -d' ' -f4- | cut -c-300 || true
      cp "$old" $manifest
      wait_until 150 api_is_ready || true
      fail "$2 does not start with the new settings, and has its old ones back." "Correct kubernetes.config."
    fi
  fi
  rm "$old"
}

# The API server reads its certificate again by itself.
renew_serving_certificate() {
  local scratch=$STATE/new-certificate
  rm -rf $scratch
  mkdir -m 700 $scratch
  cp /etc/kubernetes/pki/ca.{crt,key} $scratch
  sed "/^kind: ClusterConfiguration$/a certificatesDir: $scratch" $CONFIG >$scratch/kubeadm.yaml
  kubeadm init phase certs apiserver --config $scratch/kubeadm.yaml
  mv $scratch/apiserver.{key,crt} /etc/kubernetes/pki/
  rm -r $scratch
}

reconfigure_kubelet() {
  local old=$STATE/kubelet.previous
  mkdir -p $old
  cp /var/lib/kubelet/{config.yaml,kubeadm-flags.env} $old
  kubeadm upgrade node phase kubelet-config --patches $STATE/patches
  if ! cmp -s {$old,/var/lib/kubelet}/config.yaml || ! cmp -s $STATE/kubelet-flags <(printf %s "$KUBELET_FLAGS"); then
    say "restarting the kubelet"
    if ! restart_kubelet; then
      unit_log kubelet 5 | cut -c-300
      cp $old/* /var/lib/kubelet
      start_unit kubelet
      fail "The kubelet does not start with the new settings, and has its old ones back." "Correct kubernetes.config."
    fi
  fi
  rm -r $old
}

# reconfigure ROLE NODE
reconfigure() {
  # From here it has neither its old settings nor the new, even if the file is put back.
  put $STATE/joined 644 "${MEMBERSHIP%% *} pending"
  if [ "$1" != worker ]; then
    check_config $CONFIG
    wait_for_etcd
    renew_serving_certificate
    if [ "$(cat $STATE/etcd-settings)" != "$ETCD_SETTINGS" ]; then
      rewrite_manifest "$2" etcd etcd local
      put $STATE/etcd-settings 644 "$ETCD_SETTINGS"
    fi
    rewrite_manifest "$2" kube-apiserver control-plane apiserver
    rewrite_manifest "$2" kube-controller-manager control-plane controller-manager
    rewrite_manifest "$2" kube-scheduler control-plane scheduler
    wait_for_etcd
  fi
  reconfigure_kubelet
  note_membership
}

# upgrade ROLE FOLDER ARGUMENT...: kubeadm puts a control plane's old manifests back if the new ones fail.
upgrade() {
  local program
  [ "$1" = worker ] || wait_for_etcd
  say "running kubeadm upgrade $3"
  PATH=$2:$PATH kubeadm_or_fail "The upgrade failed." upgrade "${@:3}" --patches $STATE/patches
  for program in kubeadm kubectl kubelet; do
    install -m 755 "$2/$program" /usr/local/bin/$program.kubewright-new
    mv -f /usr/local/bin/$program{.kubewright-new,}
  done
  rm -r "$2"
  if [ "$1" != worker ]; then renew_serving_certificate; wait_for_etcd; wait_for_api; fi
}
