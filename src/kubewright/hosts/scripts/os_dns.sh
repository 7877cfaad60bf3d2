# Puts DNS servers in the place of the host's own.

DNS_BEFORE=$STATE/os/resolv.conf
DNS_DROP_IN=/etc/systemd/resolved.conf.d/zz-kubewright.conf

# Where systemd-resolved runs, the kubelet reads its list and not /etc/resolv.conf.
steer_resolved() {
  local link network drop_in
  # Each change here rewrites /etc/resolv.conf, which has this run again. So none is made twice.
  if ! grep -qsxF "DNS=$*" $DNS_DROP_IN; then
    put $DNS_DROP_IN 644 $'[Resolve]\nDNS=\nDNS='"$*"$'\nDomains=~.\n'
    systemctl try-restart systemd-resolved
  fi
  for link in /run/systemd/netif/links/*; do
    network=$(sed -n 's|^NETWORK_FILE=.*/||p' "$link" 2>/dev/null | tr -d '"') || continue
    drop_in=/etc/systemd/network/$network.d/kubewright-dns.conf
    [ -n "$network" ] && [ ! -e "$drop_in" ] || continue
    resolvectl default-route "${link##*/}" no
    # For later boots. Having networkd read it now could take the link down.
    put "$drop_in" 644 $'[Network]\nDNSDefaultRoute=no\n'
  done
}

# Runs again whenever a DHCP client, whichever it is, has rewritten the file.
write_resolv_conf() {
  local wanted
  [ -e $DNS_BEFORE ] || [ -L $DNS_BEFORE ] || cp -P /etc/resolv.conf $DNS_BEFORE || touch $DNS_BEFORE
  wanted=$(printf 'nameserver %s\n' "$@"; grep -sE '^(search|domain|options)\s' /etc/resolv.conf || true)
  [ ! -L /etc/resolv.conf ] || rm /etc/resolv.conf
  # In place, because in a container it is a mount.
  [ "$(cat /etc/resolv.conf 2>/dev/null)" = "$wanted" ] || echo "$wanted" >/etc/resolv.conf
}

keep_dns() {
  if systemctl -q is-active systemd-resolved; then steer_resolved "$@"; fi
  [[ $(readlink -f /etc/resolv.conf) == /run/systemd/resolve/* ]] || write_resolv_conf "$@"
}

restore_dns() {
  local link
  if [ -L $DNS_BEFORE ]; then
    mv -f $DNS_BEFORE /etc/resolv.conf
  elif [ -e $DNS_BEFORE ]; then
    cat $DNS_BEFORE >/etc/resolv.conf
    rm $DNS_BEFORE
  fi
  [ -e $DNS_DROP_IN ] || return 0
  rm -f /etc/systemd/network/*.d/kubewright-dns.conf $DNS_DROP_IN
  systemctl try-restart systemd-resolved
  for link in $(grep -ls ^NETWORK_FILE= /run/systemd/netif/links/* || true); do
    resolvectl default-route "${link##*/}" yes || true
  done
}
