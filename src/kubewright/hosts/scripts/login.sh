# Changes the way in. The old way stays open until kubewright has come in by the new one.

ssh_ports() {
  if systemctl -q is-active ssh.socket 2>/dev/null; then
    systemctl show --value -p Listen ssh.socket | sed -n 's/^\(.*:\)\?\([0-9]*\) (Stream)$/\2/p'
  else
    mkdir -p /run/sshd
    sshd -T | sed -n 's/^port //p'
  fi | sort -un
}

listen_on() {
  local port main=/etc/ssh/sshd_config
  (($#)) || fail "sshd would be left with no port." "Put ssh.port back."
  [ -e $main ] || cp /usr/etc/ssh/sshd_config $main
  # Port lines add up, so every other one has to go. Ours come first, ahead of any Match block.
  sed -i --follow-symlinks 's/^\s*port[ \t=]/#&/I' $main $(ls $main.d/*.conf 2>/dev/null || true)
  for port in "$@"; do
    sed -i --follow-symlinks "1i Port $port" $main
    if has selinuxenabled && selinuxenabled && has semanage; then semanage port -a -t ssh_port_t -p tcp "$port" || true; fi
  done
  mkdir -p /run/sshd
  sshd -t
  if systemctl -q is-active ssh.socket 2>/dev/null; then
    put /etc/systemd/system/ssh.socket.d/zz-kubewright.conf 644 "$(printf '[Socket]\nListenStream=\n'
      printf 'BindIPv6Only=both\n'; printf 'ListenStream=%s\n' "$@")"
    systemctl daemon-reload
    # The service holds the old sockets. Stopping it leaves open sessions alone.
    systemctl stop ssh.service ssh.socket
    systemctl start ssh.socket
  else
    systemctl reload ssh.service 2>/dev/null || systemctl reload sshd.service
  fi
  # A reload returns before it has happened. A port that stays shut is for the login that follows to report.
  for port in "$@"; do wait_until 10 is_listening "$port" || true; done
}

is_listening() { [ -n "$(ss -Hltn "sport = :$1")" ]; }

keys_of() { echo "$(getent passwd "$1" | cut -d: -f6)/.ssh/authorized_keys"; }

# open_login OLD_PORT OLD_USER OLD_KEY PORT USER KEY MAY_ADD_USER
open_login() {
  local keys
  if ! id "$5" &>/dev/null; then
    [ "$7" = True ] || fail "It has no user $5." "Create that user, with sudo, or put ssh.user back."
    useradd --badname --create-home --no-user-group --shell /bin/bash "$5"
    put "/etc/sudoers.d/kubewright-$(id -u "$5")" 440 "\"$5\" ALL=(ALL) NOPASSWD: ALL"$'\n'
  fi
  keys=$(keys_of "$5")
  if [ -n "$6" ] && ! grep -qsF -- "$6" "$keys"; then
    [ -d "${keys%/*}" ] || install -d -m 700 -o "$5" "${keys%/*}"
    [ -e "$keys" ] || install -m 600 -o "$5" /dev/null "$keys"
    printf '\n%s\n' "$6" >>"$keys"
  fi
  put $STATE/old-login 600 "$1"$'\n'"$2"$'\n'"$3"$'\n'"$(ssh_ports | xargs)"$'\n'
  [ "$1" = "$4" ] || listen_on $({ ssh_ports; echo "$4"; } | sort -un)
}

# The new way did not work.
abandon_login() {
  local before
  before=$(tail -n 1 $STATE/old-login)
  [ "$before" = "$(ssh_ports | xargs)" ] || listen_on $before
  rm $STATE/old-login
}

# close_old_login PORT USER KEY: of the way by which this script came in.
close_old_login() {
  local port user key
  [ -e $STATE/old-login ] || return 0
  { read -r port; read -r user; read -r key; } <$STATE/old-login
  if [ -n "$key" ] && [ -n "$3" ] && [ "$user $key" != "$2 $3" ] && [ -e "$(keys_of "$user")" ]; then
    sed -i --follow-symlinks "\\|$key|d" "$(keys_of "$user")"
  fi
  [ "$port" = "$1" ] || listen_on $(ssh_ports | grep -vx "$port")
  rm $STATE/old-login
}
