# What RKE2 needs of the system that the host turns out to have.
SWITCHED_OFF=$STATE/rke2-switched-off IGNORED=/etc/NetworkManager/conf.d/kubewright-rke2.conf

is_like() ( . /etc/os-release; [[ "$ID ${ID_LIKE-}" == *$1* ]] )
is_on() { systemctl -q is-enabled "$1" 2>/dev/null || systemctl -q is-active "$1" 2>/dev/null; }

firewall_units() {
  echo firewalld.service
  # Debian's is the user's own doing. CIS images of RHEL come with one that drops what pods send.
  ! is_like rhel || echo nftables.service
}
# nm-cloud-setup adds a routing table that takes the pods' packets.
cloud_setup_units() { printf '%s\n' nm-cloud-setup.{timer,service}; }

switch_off() {
  local unit
  for unit in "$@"; do
    is_on "$unit" || continue
    say "switching off $unit"
    echo "$unit" >>$SWITCHED_OFF
    systemctl -q disable --now "$unit"
  done
}

# switch_back UNIT...: only what was switched off here.
switch_back() {
  local unit
  for unit in "$@"; do
    grep -qsx "$unit" $SWITCHED_OFF || continue
    systemctl -q enable --now --no-block "$unit"
    sed -i "/^$unit\$/d" $SWITCHED_OFF
  done
}

are_off() {
  local unit
  for unit in "$@"; do ! is_on "$unit" || return 1; done
}

ignore_pod_interfaces() {
  local name names=
  [ -d /etc/NetworkManager ] || return 0
  for name in 'flannel*' 'cali*' 'tunl*' 'vxlan*.calico' wireguard.cali wg-v6.cali 'cilium_*' 'lxc*' cni0; do
    names+=${names:+;}interface-name:$name
  done
  put $IGNORED 644 $'[keyfile]\n'"unmanaged-devices+=$names"$'\n'
  ! systemctl -q is-active NetworkManager || systemctl reload NetworkManager
}

# keep_forwarding FAMILY...: wicked sets these two anew from the files, each time it touches the network.
keep_forwarding() {
  local file=/etc/sysctl.d/90-kubewright-wicked.conf
  systemctl -q is-active wicked || return 0
  echo $file >>$STATE/installed
  put $file 644 "$(printf 'net.ipv%s.conf.all.forwarding=1\n' "$@")"$'\n'
}

# add_system_packages SECONDS
add_system_packages() {
  local missing=() has_apparmor=
  ! grep -qsx Y /sys/module/apparmor/parameters/enabled || has_apparmor=yes
  if ! is_like suse; then
    [ -z "$has_apparmor" ] || ! is_like debian || install_packages "$1" apparmor_parser:apparmor
    return
  fi
  has iptables || missing+=(iptables)
  [ -z "$has_apparmor" ] || has apparmor_parser || missing+=(apparmor-parser)
  # It labels the files that RKE2 unpacks.
  ! selinuxenabled 2>/dev/null || has restorecond || missing+=(restorecond)
  if ((${#missing[@]})); then
    say "installing ${missing[*]}"
    change_system env ZYPP_LOCK_TIMEOUT="$1" zypper -n install --no-recommends "${missing[@]}" ||
      fail "Cannot install ${missing[*]}." "Register the system, or put them in its image."
  fi
  ! selinuxenabled 2>/dev/null || systemctl -q enable --now --no-block restorecond.service
}

# Nothing runs from /tmp or a home folder, so those may be noexec.
require_exec() {
  local folder
  for folder in /var/lib/rancher /opt; do
    mkdir -p $folder
    [[ ,$(findmnt -n -o OPTIONS -T $folder), != *,noexec,* ]] ||
      fail "$folder is mounted noexec, and RKE2 runs programs from it." "Mount it without that, then run apply again."
  done
}

add_etcd_user() {
  # RKE2 looks only in these two files.
  grep -qs '^etcd:' /etc/group || groupadd -r etcd
  grep -q '^etcd:' /etc/passwd || useradd -r -M -g etcd -s /sbin/nologin -c etcd etcd
}

restore_system() {
  switch_back $(firewall_units) $(cloud_setup_units)
  rm -f $IGNORED
}
