# Leaves the metadata service to root on the host itself. Routing rules hold for pod networks that bypass netfilter.
set -euo pipefail

# rule PRIORITY WORD...: systemd-networkd removes rules that it does not know, unless they are the kernel's.
rule() {
  [ -n "$(ip -4 rule show priority "$1" to 169.254.169.254)" ] ||
    ip -4 rule add priority "$1" to 169.254.169.254 protocol kernel "${@:2}"
}
rule 1 iif lo uidrange 0-0 lookup main
rule 2 prohibit
