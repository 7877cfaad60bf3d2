
# empty_except FOLDER NAME
empty_except() {
  local path
  for path in "$1"/*; do
    [ "${path##*/}" != "$2" ] || continue
    if [ -d "$path" ] && [ ! -L "$path" ]; then empty "$path"; else rm -f "$path"; fi
  done
}

# The kubelet would start the static pods again. The manifests may be the user's, and RKE2 writes its own anew.
empty_node_data() {
  empty $DATA/agent/pod-manifests
  empty_except $DATA/server manifests
  clean_canal
}

clean_canal() {
  local name
  for name in flannel{,-v6}.4096; do ip link delete $name 2>/dev/null || true; done
  rm -f /etc/cni/net.d/{10-canal.conflist,00-multus.conf*}
}

# clean_rke2_host FOLDER...: archives of images that came with the machine stay, as its program does.
clean_rke2_host() {
  stop_pods
  clean_canal
  if [ -e $STATE/rke2-came-with-image ]; then
    empty_except $DATA agent
    empty_except $DATA/agent images
  else
    empty $DATA
  fi
  clean_host "$@"
}
