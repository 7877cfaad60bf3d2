# Starts k3s on this host, and changes its settings or its version. UNIT is k3s on a server, and k3s-agent elsewhere.
SETTINGS=/etc/rancher/k3s
# Holds the last settings that worked, for as long as others are on trial. It outlives a run that is killed.
TRIAL=$STATE/trial

# rehearse SELINUX
rehearse() {
  k3s --version >/dev/null || fail "k3s does not run on this host." "Mend the cause above, then run apply again."
  if [ -n "$1" ] && ! grep -qw k3s <(semodule -l 2>/dev/null || true); then
    fail "SELinux is to be enforcing, and the host has no policy for k3s." "Install k3s-selinux, or set os.selinux: permissive."
  fi
}

is_up() {
  systemctl -q is-active $UNIT && curl -fsS --noproxy '*' --max-time 3 http://localhost:10248/healthz &&
    { [ $UNIT != k3s ] || api_is_ready; }
}
has_settled() { is_up || (($(systemctl show --value -p NRestarts $UNIT) >= 8)); }

# A start that blocked would last for as long as etcd has no majority.
start_k3s() {
  # The policy for k3s, where there is one, knows the program by this label.
  chcon -u system_u -r object_r -t container_runtime_exec_t /usr/local/bin/k3s 2>/dev/null || true
  systemctl stop $UNIT
  systemctl reset-failed $UNIT 2>/dev/null || true
  systemctl -q enable --now --no-block $UNIT
}
comes_up() {
  start_k3s
  say "waiting for k3s"
  wait_until 300 has_settled && wait_until 10 is_up && return
  unit_log $UNIT 12 | cut -c-300
  return 1
}
restart_or_fail() { comes_up || fail "k3s does not start." "Mend the cause above, then run apply again."; }

note_membership() { put $STATE/joined 644 "$MEMBERSHIP"; }

# A server enters etcd as a learner, and the leader promotes it once it has caught up.
enter() {
  touch $STATE/entering
  if ! comes_up; then
    # Left running, it could become a member while kubewright takes it for none. One that has a vote must go on.
    [ -d $ETCD_DATA/member ] || systemctl -q disable --now $UNIT
    rm $STATE/entering
    fail "k3s does not start." "Mend the cause above, then run apply again."
  fi
  rm $STATE/entering
  [ $UNIT != k3s ] || wait_for_etcd
  note_membership
}

keep_settings() {
  [ $UNIT != k3s ] || wait_for_etcd
  if [ ! -d $TRIAL ]; then
    rm -rf $TRIAL.new
    cp -a $SETTINGS $TRIAL.new
    mv $TRIAL.new $TRIAL
  fi
}
put_settings_back() {
  cp -a $TRIAL/. $SETTINGS
  rm -r $TRIAL
  comes_up >/dev/null
}

try_settings() {
  # From here it has neither its old settings nor the new, even if the file is put back.
  put $STATE/joined 644 "${MEMBERSHIP%% *} pending"
  if ! comes_up; then
    put_settings_back || fail "k3s starts neither with the new settings nor with the old." "See its log above."
    fail "k3s does not start with the new settings, and has its old ones back." "Correct them, then run apply again."
  fi
  rm -r $TRIAL
  [ $UNIT != k3s ] || wait_for_etcd
}

# k3s leaves them in force when its policy controller is switched off.
drop_policy_rules() {
  local name
  for name in iptables ip6tables; do
    has $name-save && grep -q KUBE-ROUTER <($name-save 2>/dev/null) || continue
    $name-save | grep -v KUBE-ROUTER | $name-restore
  done
}

replace_program() {
  install -m 755 "$1" /usr/local/bin/k3s.kubewright-new
  mv -f /usr/local/bin/k3s{.kubewright-new,}
}

# try_program STAGED
try_program() {
  [ -e "$1.previous" ] || { cp /usr/local/bin/k3s "$1.part" && mv "$1.part" "$1.previous"; }
  replace_program "$1"
  if ! comes_up; then
    replace_program "$1.previous"
    if ! put_settings_back; then
      replace_program "$1"
      comes_up >/dev/null || true
      fail "Neither k3s starts. The new one stays, since etcd's data may need it now." "Run apply again, or restore."
    fi
    fail "The new k3s does not start, and the old one is back." "Mend the cause above, then run apply again."
  fi
  rm -r $TRIAL "${1%/*}"
  [ $UNIT != k3s ] || wait_for_etcd
}

# It does not wait: with expired certificates no server comes back before the others do.
renew_server() {
  systemctl stop $UNIT
  if ! k3s certificate rotate; then
    start_k3s
    fail "k3s could not renew its certificates." "Mend the cause above, then run apply again."
  fi
  start_k3s
}
