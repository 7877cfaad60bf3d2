# Addresses, routes and forwarding that a cloud leaves to the host.

# hold_address NAME ADDRESS: on lo, no network manager drops it and nothing takes it for the node's own address.
hold_address() {
  local note=/run/kubewright-$1 unused=(scope host)
  [ "$(cat "$note" 2>/dev/null)" = "$2" ] || release_address "$1"
  [[ $2 != *:* ]] || unused=(preferred_lft 0)
  ip address replace "$2" dev lo "${unused[@]}"
  echo "$2" >"$note"
}

release_address() {
  local note=/run/kubewright-$1
  [ -e "$note" ] || return 0
  ip address delete "$(cat "$note")" dev lo 2>/dev/null || true
  rm "$note"
}

ROUTE_PROTOCOL=198 # Marks our route, so that no other is ever removed.
SPARE_DNS=/run/systemd/resolved.conf.d/kubewright.conf

has_route() { [ -n "$(ip -4 route show default via "$1" proto $ROUTE_PROTOCOL)" ]; }

# A private network's DHCP names no DNS server.
supply_dns() {
  if [ -e /run/systemd/resolve/resolv.conf ] && [ ! -e $SPARE_DNS ] && ! grep -q ^nameserver /run/systemd/resolve/resolv.conf; then
    put $SPARE_DNS 644 $'[Resolve]\nDNS='"$*"$'\n'
    systemctl try-restart systemd-resolved
  fi
  grep -qs ^nameserver /etc/resolv.conf || printf 'nameserver %s # kubewright\n' "$@" >>/etc/resolv.conf
}

# keep_route GATEWAY DNS_SERVER...: each network manager drops foreign routes at times of its own, so this watches.
keep_route() {
  while true; do
    supply_dns "${@:2}" || true
    has_route "$1" || ip -4 route replace default via "$1" proto $ROUTE_PROTOCOL metric 50 || true
    sleep 2
  done
}

remove_route() {
  local others
  ip -4 route flush proto $ROUTE_PROTOCOL
  if grep -qs ' # kubewright$' /etc/resolv.conf; then
    others=$(grep -v ' # kubewright$' /etc/resolv.conf) || true
    echo "$others" >/etc/resolv.conf
  fi
  [ -e $SPARE_DNS ] || return 0
  rm $SPARE_DNS
  systemctl try-restart systemd-resolved
}

FORWARDING=/proc/sys/net/ipv4/ip_forward
FORWARDING_BEFORE=$STATE/os/forwarding

# start_nat RANGE
start_nat() {
  local outside
  outside=$(ip -4 route show default | sed -n '1s/.* dev \([^ ]*\).*/\1/p')
  [ -n "$outside" ] || fail "The NAT router has no default route." "Check that it has a public IPv4 address."
  nft -f - <<END
table inet kubewright-nat
delete table inet kubewright-nat
table inet kubewright-nat {
  chain passing {
    type filter hook forward priority 0; policy drop;
    ct state established,related accept
    iifname != "$outside" ip saddr $1 accept
  }
  chain leaving {
    type nat hook postrouting priority 100
    oifname "$outside" ip saddr $1 masquerade
  }
}
END
  # Only now, so that it never forwards without the rules.
  [ -e $FORWARDING_BEFORE ] || cat $FORWARDING >$FORWARDING_BEFORE
  echo 1 >$FORWARDING
}

stop_nat() {
  [ ! -e $FORWARDING_BEFORE ] || cat $FORWARDING_BEFORE >$FORWARDING
  rm -f $FORWARDING_BEFORE
  nft delete table inet kubewright-nat 2>/dev/null || true
}
