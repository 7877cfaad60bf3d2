# Talks to the etcd inside @TITLE@, which needs no working API server.
ETCD_BIN=/usr/local/lib/kubewright/etcd ETCD_DATA=/var/lib/rancher/@NAME@/server/db/etcd

own_url() { sed -n 's/^advertise-client-urls: //p' $ETCD_DATA/config; }
# etcd_at URL ARGUMENT...
etcd_at() {
  local tls=/var/lib/rancher/@NAME@/server/tls/etcd
  no_proxy='*' NO_PROXY='*' $ETCD_BIN/etcdctl --cacert $tls/server-ca.crt --cert $tls/client.crt --key $tls/client.key \
    --dial-timeout 2s --endpoints "$@"
}
etcd_members() { etcd_at "$(own_url)" member list -w json; }
# A read succeeds only on a voting member that is part of a majority. A full one counts, or its quota could never be raised.
is_healthy() { etcd_at "$1" get health >/dev/null; }

etcd_facts() {
  local members
  [ -d $ETCD_DATA/member ] && is_healthy "$(own_url)" 2>/dev/null && members=$(etcd_members 2>/dev/null) || return 0
  describe_members "$members"
}

# remove_member ID URL SUCCESSOR
remove_member() {
  if [[ $(etcd_at "$(own_url)" endpoint status -w json) == *"\"leader\":$(printf %u "0x$1"),"* ]]; then
    etcd_at "$2" --command-timeout 20s move-leader "$3" || true  # It may have died since. An election does as well.
  fi
  # etcd refuses for a few seconds after its members have connected.
  wait_until 60 is_removed "$1" || fail "etcd does not let the member go." "See kubewright status, then run apply again."
}
is_removed() {
  local members
  members=$(etcd_members) || return
  [[ $members != *"\"ID\":$(printf %u "0x$1"),"* ]] || etcd_at "$(own_url)" --command-timeout 15s member remove "$1"
}

# A member that is cut off would give one too, and a stale one.
etcd_snapshot() (
  is_healthy "$(own_url)" || { echo "This member of etcd is not part of a majority." >&2; exit 1; }
  mkdir -p /var/lib/kubewright
  folder=$(mktemp -d /var/lib/kubewright/snapshot.XXXXXX)
  trap 'rm -r "$folder"' EXIT
  etcd_at "$(own_url)" snapshot save "$folder/db" >&2 && gzip -1 <"$folder/db"
)
