# packages.sh PACKAGE...: makes ./repository, with these and all that they depend on, down to the C library.
# The package manager is told that nothing is installed, because a host may lack what this image has.
set -euo pipefail
export LC_ALL=C
repository=$PWD/repository scratch=$(mktemp -d)
mkdir "$repository"

if command -v apt-get >/dev/null; then
  mkdir "$scratch/partial"
  apt-get -qq -o APT::Update::Error-Mode=any update
  # What the image has and no repository offers can only be taken for granted.
  comm -23 <(dpkg-query -W -f '${Package}\n' | sort -u) <(apt-cache dumpavail | sed -n 's/^Package: //p' | sort -u) |
    xargs -r dpkg-query --status | sed -E '/^(Pre-)?Depends:/d' >"$scratch/status"
  apt-get -qqy --download-only --no-install-recommends -o Dir::State::status="$scratch/status" \
    -o Dir::Cache::archives="$scratch" -o APT::Sandbox::User=root install "$@"
  cd "$repository"
  for file in "$scratch"/*.deb; do
    name=${file##*/} name=${name//%/_} # apt would decode the % of an epoch.
    mv "$file" "$name"
    dpkg-deb --field "$name"
    printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$name" "$(stat -c %s "$name")" "$(sha256sum <"$name" | cut -c-64)"
  done >Packages
elif command -v dnf >/dev/null; then
  dnf -qy install createrepo_c 'dnf-command(download)'
  dnf -qy download --resolve --alldeps --setopt=install_weak_deps=False --arch="$(uname -m),noarch" \
    --destdir="$repository" "$@"
  # dnf checks signatures only when it installs, and has the system's keys since the install above.
  rpmkeys --define '_pkgverify_level signature' --checksig "$repository"/*.rpm
  createrepo_c --quiet --simple-md-filenames --no-database "$repository"
elif command -v zypper >/dev/null; then
  zypper --non-interactive --quiet refresh
  zypper --non-interactive --quiet --disable-system-resolvables --pkg-cache-dir "$scratch" \
    install --download-only --no-recommends --auto-agree-with-licenses "$@"
  shopt -s globstar
  mv "$scratch"/**/*.rpm "$repository"
else
  echo "It has neither apt-get, dnf nor zypper." >&2
  exit 1
fi
