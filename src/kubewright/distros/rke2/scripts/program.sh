# Puts RKE2's program at /usr/local/bin/rke2, or a link to it.
RKE2=/usr/local/bin/rke2

# is_rke2 VERSION
is_rke2() { [[ $($RKE2 --version 2>/dev/null) == *" v$1 "* ]]; }

link_rke2() {
  echo $RKE2 >>$STATE/installed
  mkdir -p ${RKE2%/*}
  ln -sfn "$1" $RKE2
}

# take_unpacked FOLDER PATH
take_unpacked() {
  install -D -m 755 "$1/bin/rke2" "$2.kubewright-new"
  mv -f "$2.kubewright-new" "$2"
  rm -r "$1"
}

# take_from_image VERSION: upstream's installer puts it in one of three places.
take_from_image() {
  local path fix="Name the version that it has in kubernetes.version, or set kubernetes.rke2.method: tar."
  touch $STATE/rke2-came-with-image
  for path in /usr/bin/rke2 /opt/rke2/bin/rke2; do [ -x $RKE2 ] || [ ! -x $path ] || link_rke2 $path; done
  [ -x $RKE2 ] || fail "Its image has no RKE2." "Use one that has, or set kubernetes.rke2.method: tar."
  is_rke2 "$1" || fail "It has RKE2 $($RKE2 --version | sed -n '1s/.* version v\([^ ]*\).*/\1/p'), and not $1." "$fix"
}

# fapolicyd lets only the system's packages run.
allow_programs() {
  local place rules=/etc/fapolicyd/rules.d/80-kubewright-rke2.rules
  systemctl -q is-active fapolicyd 2>/dev/null || return 0
  echo $rules >>$STATE/installed
  put $rules 644 "$(
    for place in path=$RKE2 dir=/{usr/local/lib/kubewright,var/lib/rancher,var/lib/kubelet,opt/cni,opt/rke2,run/k3s}/; do
      echo "allow perm=any all : $place"
    done
  )"$'\n'
  fagenrules --load
  systemctl restart fapolicyd
}
