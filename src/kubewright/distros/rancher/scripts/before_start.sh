# Runs before each start of @TITLE@, with the node's role. It keeps two keys of config.yaml right, with no restart for them.
set -euo pipefail
CONFIG=/etc/rancher/@NAME@/config.yaml ETCD_DATA=/var/lib/rancher/@NAME@/server/db/etcd

refuse() { echo "$1" >&2; exit 1; }
value_of() { sed -n "s/^$1: //p" $CONFIG | tr -d "'\""; }
set_key() { [ "$(value_of "$1")" = "$2" ] || sed -i "s|^$1: .*|$1: '$2'|" $CONFIG; }

# Left to itself, @TITLE@ would found a second cluster, or join again the one that it was taken out of.
if [ "$1" = control-plane ]; then
  [ ! -e $ETCD_DATA/tombstone ] || refuse "This server was removed from etcd. Run kubewright apply."
  [ -d $ETCD_DATA/member/wal ] || [ -e /etc/kubewright/entering ] ||
    refuse "This server has lost etcd's data. Run kubewright replace on it."
fi

# An interface may come back from a reboot under another name.
address=$(value_of node-ip)
interface=$(ip -o address show to "${address%%,*}" | { read -r _ name _ && echo "$name"; cat >/dev/null; })
[ -n "$interface" ] || refuse "No interface has the node's address ${address%%,*} yet."
set_key flannel-iface "$interface"

# @TITLE@ takes one server's address, and learns the others from that one.
[ -n "$(value_of server)" ] || exit 0
while read -r url; do
  if curl -fskg --noproxy '*' --max-time 3 -o /dev/null "$url/ping"; then
    set_key server "$url"
    exit 0
  fi
done </etc/kubewright/servers
[ -d $ETCD_DATA/member/wal ] || refuse "No server answers on port @PORT@."
