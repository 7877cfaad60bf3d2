# RKE2 from Rancher's repositories. The caller sets RPM_SITE, RPM_CHANNEL, RPM_KEY, RPM_PACKAGE and RPM_WAIT.
RPM_KEY_FILE=$STATE/rancher.key

rpm_flavour() (
  . /etc/os-release
  case "$ID ${ID_LIKE-} ${VERSION_ID-}" in
    'sles '* | 'sle-micro '* | 'sl-micro '*) echo slemicro ;;
    *suse*) echo microos ;;
    *' '8 | *' '8.* | *' '9 | *' '9.* | *' '10 | *' '10.*) [[ "$ID ${ID_LIKE-}" != *rhel* ]] || echo "centos/${VERSION_ID%%.*}" ;;
  esac
)

fetch_rpm_key() {
  local folder found
  folder=$(mktemp -d)
  curl -fsSL --retry 3 --connect-timeout 15 -o "$folder/key" "$RPM_SITE/public.key" ||
    fail "Cannot download $RPM_SITE/public.key." "Check the host's way out, or set kubernetes.install.mirror."
  found=$(gpg --batch --homedir "$folder" --with-colons --show-keys "$folder/key" | grep -A1 ^pub | grep ^fpr | cut -d: -f10) || true
  [ "$found" = "$RPM_KEY" ] ||
    fail "$RPM_SITE/public.key is not Rancher's key $RPM_KEY." "Nothing was installed. Check the mirror or any proxy."
  put $RPM_KEY_FILE 644 "$(cat "$folder/key")"$'\n'
  rm -r "$folder"
}

# add_repositories VERSION: each minor release has its own. dnf's stay off, so that no update moves RKE2.
add_repositories() {
  local flavour file=/etc/yum.repos.d/kubewright-rke2.repo enabled=0 part minor=${1%.*}
  flavour=$(rpm_flavour)
  [ -n "$flavour" ] || fail "Rancher has no packages for its system." "Use RHEL 8 to 10, a relative or SUSE, or method: tar."
  [[ $flavour == centos/* ]] || file=/etc/zypp/repos.d/kubewright-rke2.repo enabled=1
  [ -e $RPM_KEY_FILE ] || fetch_rpm_key
  echo $file >>$STATE/installed
  put $file 644 "$(
    for part in "common/$flavour/noarch" "$minor/$flavour/$(uname -m)"; do
      printf '%s\n' "[kubewright-rke2-${part%%/*}]" "name=RKE2 ${part%%/*}" "baseurl=$RPM_SITE/rke2/$RPM_CHANNEL/$part" \
        enabled=$enabled gpgcheck=1 repo_gpgcheck=1 gpgkey=file://$RPM_KEY_FILE
    done
  )"$'\n'
  wait_until "$RPM_WAIT" packages_are_free || fail "The package lock is still held after $RPM_WAIT s." "Run apply again later."
}

lacks_package() {
  fail "Cannot get $RPM_PACKAGE $1 from Rancher's $RPM_CHANNEL repository." \
    "Check the host's way out. A new release may be only in kubernetes.rke2.rpm_channel: latest."
}

# install_rpm VERSION: an older one too. zypper's locks keep updates away from it.
install_rpm() {
  local packages=({rke2-common,"$RPM_PACKAGE"}-"${1/+/\~}")
  if ! rpm -q --quiet "${packages[@]}"; then
    add_repositories "$1"
    say "installing ${packages[1]}"
    if [[ $(rpm_flavour) == centos/* ]]; then
      dnf -y --enablerepo 'kubewright-rke2-*' install "${packages[@]}"
    else
      # The policy's scripts keep their state in that folder.
      change_system sh -ec 'mkdir -p /var/lib/rpm-state; zypper -n removelock "rke2-*"
        zypper -n --gpg-auto-import-keys install --oldpackage "$@"; zypper -n addlock "rke2-*"' sh "${packages[@]}"
    fi || lacks_package "$1"
  fi
  link_rke2 /usr/bin/rke2
}

# stage_rpm VERSION PATH: the two files there hold the versions between which `try_program` switches.
stage_rpm() {
  local package=$RPM_PACKAGE-${1/+/\~}
  if ! rpm -q --quiet "$package"; then
    add_repositories "$1"
    if [[ $(rpm_flavour) == centos/* ]]; then
      dnf -y --enablerepo 'kubewright-rke2-*' --downloadonly install "$package"
    else
      zypper -n --gpg-auto-import-keys search --match-exact --details "$RPM_PACKAGE" | grep -F "${1/+/\~}" >/dev/null
    fi || lacks_package "$1"
  fi
  put "$2" 644 "$1"
  [ -e "$2.previous" ] || put "$2.previous" 644 "$(rpm -q --qf '%{VERSION}' "$RPM_PACKAGE" | tr '~' +)"
}
replace_program() { install_rpm "$(cat "$1")"; }

remove_rpm() {
  local name installed=()
  for name in rke2-{server,agent,common,selinux}; do ! rpm -q --quiet $name || installed+=("$name"); done
  ((${#installed[@]})) || return 0
  if [[ $(rpm_flavour) == centos/* ]]; then
    rpm -e "${installed[@]}"
  else
    change_system sh -ec 'zypper -n removelock "rke2-*"; rpm -e "$@"' sh "${installed[@]}"
  fi
}
