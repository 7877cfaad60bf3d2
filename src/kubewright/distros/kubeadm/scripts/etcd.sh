# Talks to etcd through its HTTP gateway, which needs neither etcdctl nor a working API server.
ETCD=https://127.0.0.1:2379

etcd_curl() {
  local pki=/etc/kubernetes/pki/etcd
  curl -fsS --noproxy '*' --connect-timeout 2 --cacert $pki/ca.crt \
    --cert $pki/healthcheck-client.crt --key $pki/healthcheck-client.key "$@"
}
etcd_members() { etcd_curl --max-time 5 -d '{}' $ETCD/v3/cluster/member/list; }
# A member is healthy only while it is part of a majority. A full one counts, or its quota could never be raised.
is_healthy() { [[ $(etcd_curl --max-time 5 "$1/health?exclude=NOSPACE") == *'"health":"true"'* ]]; }

etcd_facts() {
  local members
  members=$(etcd_members 2>/dev/null) && is_healthy $ETCD 2>/dev/null || return 0
  describe_members "$members"
}

# remove_member ID URL SUCCESSOR
remove_member() {
  if [[ $(etcd_curl --max-time 5 -d '{}' $ETCD/v3/maintenance/status) == *"\"leader\":\"$1\""* ]]; then
    etcd_curl --max-time 20 -d "{\"targetID\": \"$3\"}" "$2/v3/maintenance/transfer-leadership"
  fi
  # etcd refuses for a few seconds after its members have connected.
  wait_until 60 is_removed "$1" || fail "etcd does not let the member go." "See kubewright status, then run apply again."
}
is_removed() {
  local members
  members=$(etcd_members) || return
  [[ $members != *"\"ID\":\"$1\""* ]] || etcd_curl --max-time 15 -d "{\"ID\": \"$1\"}" $ETCD/v3/cluster/member/remove
}

# A member that is cut off would give one too, and a stale one.
etcd_snapshot() {
  is_healthy $ETCD || { echo "This member of etcd is not part of a majority." >&2; return 1; }
  etcd_curl -d '{}' $ETCD/v3/maintenance/snapshot | sed -n 's/.*"blob":"\([^"]*\)".*/\1/p' | base64 -d | gzip -1
}
