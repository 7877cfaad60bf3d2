# Renews certificates from the authorities on this host, or for the kubelet through the API.
KUBELET_PKI=/var/lib/kubelet/pki

# Certificates only. The kubelet's file also holds its key.
certificate_facts() {
  local file
  section certificates
  for file in /etc/kubernetes/pki/{,etcd/}*.crt $KUBELET_PKI/{kubelet.crt,kubelet-client-current.pem}; do
    [ ! -e "$file" ] || echo "$file $(sed -n '/BEGIN CERT/,/END CERT/{p;/END CERT/q}' "$file" | base64 -w0)"
  done
  for file in /etc/kubernetes/{admin,super-admin,controller-manager,scheduler}.conf; do
    [ ! -e $file ] || echo "$file $(sed -n 's/^ *client-certificate-data: //p' $file | head -n 1)"
  done
}

tasks_of() {
  ctr -n k8s.io containers ls -q "labels.\"io.kubernetes.pod.name\"==$1,labels.\"io.cri-containerd.kind\"==container" |
    grep -xFf <(ctr -n k8s.io tasks ls -q) || true
}
has_ended() { ! ctr -n k8s.io tasks ls | grep -E "^$1 .*RUNNING" >/dev/null; }

# renew_certificates NODE: needs neither the API nor etcd. etcd reads its own again at each connection.
renew_certificates() {
  local name task
  kubeadm certs renew all --config $STATE/kubeadm.yaml
  say "restarting what holds the old ones"
  for name in kube-scheduler kube-controller-manager kube-apiserver; do
    for task in $(tasks_of "$name-$1"); do
      ctr -n k8s.io tasks kill "$task" || true
      wait_until 30 has_ended "$task" || ctr -n k8s.io tasks kill --signal KILL "$task" || true
    done
  done
  # A kubelet that has seen them crash would wait minutes before it starts them again.
  start_unit kubelet
}

# is_ready_since TIME: the API's word on the node is an earlier kubelet's until this one has reported.
is_ready_since() {
  local ready='.status.conditions[?(@.type=="Ready")]' answer
  answer=$(kubectl --kubeconfig /etc/kubernetes/kubelet.conf --cache-dir /run/kubewright-kubectl --request-timeout 4s \
    get node "$(cut -d' ' -f3 $STATE/owner)" -o "jsonpath={$ready.status} {$ready.lastHeartbeatTime}") || return
  [[ $answer == "True "* && ! ${answer#* } < $1 ]]
}

# renew_kubelet SERVING CLIENT: with the join token in bootstrap-kubelet.conf, it asks the API for a new one.
renew_kubelet() {
  local started
  systemctl stop kubelet
  [ -z "$1" ] || rm -f $KUBELET_PKI/kubelet.{crt,key}
  [ -z "$2" ] || rm -f $KUBELET_PKI/kubelet-client-*.pem /etc/kubernetes/kubelet.conf
  if [ -n "$2" ]; then
    start_unit kubelet
    if ! wait_until 180 test -e $KUBELET_PKI/kubelet-client-current.pem; then
      unit_log kubelet 6 | cut -c-300
      fail "The kubelet has no new certificate after 180 s." "It keeps asking. See kubewright status."
    fi
    rm -f /etc/kubernetes/bootstrap-kubelet.conf
    # One that has waited for its certificate tries the API ever more seldom, and is not ready meanwhile.
    systemctl stop kubelet
  fi
  started=$(date -u +%FT%TZ)
  start_unit kubelet
  # The node may have another ailment, which a later step mends.
  wait_until 60 is_ready_since "$started" || say "going on, although the node is not ready"
}
