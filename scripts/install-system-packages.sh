#!/usr/bin/env bash
# Installs what `local` and the tests need and this machine lacks. Run as root.
set -euo pipefail

if [[ $(uname) != Linux ]]; then
  echo "The demo and the real clusters need Linux. Use a virtual machine, or run: make check" >&2
  exit 1
fi

packages=(podman runc netavark iptables iproute2 mmdebstrap debian-archive-keyring openssh-client git hcloud-cli pebble)
if ! command -v apt-get >/dev/null; then
  for program in podman runc iptables ip mmdebstrap ssh git; do
    command -v $program >/dev/null || { echo "Install these, then try again: ${packages[*]}" >&2; exit 1; }
  done
  exit 0
fi

python3 -c 'import ensurepip' 2>/dev/null || packages+=(python3-venv)
missing=()
for package in "${packages[@]}"; do
  [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
done
((${#missing[@]})) || exit 0

echo "Installing ${missing[*]}"
# One unrelated repository that is out of reach need not stop the install.
apt-get -qq update || true
DEBIAN_FRONTEND=noninteractive apt-get -qq --yes --no-install-recommends install "${missing[@]}" >/dev/null
