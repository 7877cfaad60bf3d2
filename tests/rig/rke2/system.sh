#!/bin/bash
# Adds package managers, users and the kernel's settings to k3s's stand-in system. A package is a line of $PACKAGES.
PACKAGES=/var/lib/packages

has_package() { grep -qsE "^$1(-[0-9].*)?\$" $PACKAGES; }

# install_from REPOSITORY_FILE PACKAGE...
install_from() {
  local version=${2##*-} name
  grep -q "^baseurl=http://.*/rke2/stable/${version%.*}/" "$1" || { echo "No match for $2" >&2; exit 1; }
  [ -z "${ONLY_DOWNLOAD-}" ] || return 0
  touch $PACKAGES
  sed -i '/^rke2-/d' $PACKAGES
  printf '%s\n' rke2-selinux "${@:2}" >>$PACKAGES
  # /usr/bin is this machine's own.
  printf '#!/bin/sh\nexec $PROGRAMS rke2 v%s "$@"\n' "${version/\~/+}" >/opt/packaged-rke2
  chmod +x /opt/packaged-rke2
}

require_writable() {
  [ -n "${IN_SNAPSHOT-}" ] || [ ! -e /usr/local/sbin/transactional-update ] || { echo "Read-only file system" >&2; exit 1; }
}

case "${0##*/} $*" in
  'systemctl -q is-enabled '*) [ -e "/run/units/$3" ] ;;
  'systemctl -q enable --now --no-block '*.service | 'systemctl -q enable --now --no-block '*.timer) : >"/run/units/${@: -1}" ;;
  'systemctl reload NetworkManager' | 'systemctl restart fapolicyd' | 'fagenrules --load') echo "$*" >>/run/reloads ;;
  'sysctl -q -p '*) while IFS='=' read -r key value; do echo "$value" >"/proc/sys/${key//.//}"; done <"$3" ;;
  'groupadd -r etcd') echo 'etcd:x:990:' >>/etc/group ;;
  'useradd -r -M -g etcd '*) echo 'etcd:x:990:990::/:/sbin/nologin' >>/etc/passwd ;;
  'restorecon -R -i '*) ;;
  'selinuxenabled ') [ -e /run/selinux ] ;;
  'findmnt -n -o OPTIONS -T '*) cat /run/mount-options 2>/dev/null || echo rw ;;
  'gpg --batch '*' --show-keys '*) printf 'pub:-\nfpr:::::::::%s:\n' "$(cat "${@: -1}")" ;;
  'ln -sfn /usr/bin/rke2 '*) exec /bin/ln -sfn /opt/packaged-rke2 "$3" ;;
  'ln '*) exec /bin/ln "$@" ;;
  'rpm -q --quiet '*) for name in "${@:3}"; do has_package "$name" || exit; done ;;
  'rpm -q --qf %{VERSION} '*) sed -n "s/^$4-//p" $PACKAGES ;;
  'rpm -e '*) require_writable; for name in "${@:2}"; do sed -i "/^$name/d" $PACKAGES; done ;;
  'dnf -y --enablerepo kubewright-rke2-* install '*) install_from /etc/yum.repos.d/kubewright-rke2.repo "${@:5}" ;;
  'dnf -y --enablerepo kubewright-rke2-* --downloadonly install '*) ONLY_DOWNLOAD=yes install_from /etc/yum.repos.d/kubewright-rke2.repo "${@:6}" ;;
  'zypper -n addlock rke2-*') : >/run/zypper-lock ;;
  'zypper -n removelock rke2-*') rm -f /run/zypper-lock ;;
  'zypper -n --gpg-auto-import-keys search '*) printf 'v | %s | package | %s-0\n' "${@: -1}" 1.34.3~rke2r2 ;;
  'zypper -n --gpg-auto-import-keys install --oldpackage '*)
    require_writable
    [ ! -e /run/zypper-lock ] && install_from /etc/zypp/repos.d/kubewright-rke2.repo "${@:5}" ;;
  'zypper -n install --no-recommends '*) require_writable; printf '%s\n' "${@:4}" >>$PACKAGES ;;
  'transactional-update -n --no-selfupdate --continue run '*) IN_SNAPSHOT=yes exec "${@:5}" ;;
  'transactional-update -n apply') [ ! -e /run/cannot-apply ] ;;
  *) . "$(dirname "$(readlink "$0")")/../k3s/system.sh" ;;
esac
