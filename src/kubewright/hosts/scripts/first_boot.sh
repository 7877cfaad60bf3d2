# Takes the set-up script, its stand-ins for the name and the address, and the range that the address is in.
set -euo pipefail
name=$(cut -d. -f1 /proc/sys/kernel/hostname)
address=$(ip -4 -o address show scope global to "$4" | sed -n '1s|.* inet \([0-9.]*\).*|\1|p')
[[ $name =~ ^[a-z0-9-]+$ ]] || { echo "The host's name, $name, cannot be a node's."; exit 1; }
[ -n "$address" ] || { echo "It has no address in $4 yet."; exit 1; }
bash <(sed "s/$2/$name/g; s/$3/$address/g" "$1") </dev/null
rm "$1"
