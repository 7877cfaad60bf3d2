# Starts @TITLE@ on this host, and changes its settings or its version. UNIT is @SERVER@ on a server, and @AGENT@ elsewhere.
SETTINGS=/etc/rancher/@NAME@
# Holds the last settings that worked, for as long as others are on trial. It outlives a run that is killed.
TRIAL=$STATE/trial

# rehearse SELINUX
rehearse() {
  @NAME@ --version >/dev/null || fail "@TITLE@ does not run on this host." "Mend the cause above, then run apply again."
  if [ -n "$1" ] && ! grep -qw @NAME@ <(semodule -l 2>/dev/null || true); then
    fail "SELinux is to be enforcing, and the host has no policy for @TITLE@." "Install @NAME@-selinux, or set os.selinux: permissive."
  fi
}

is_up() {
  systemctl -q is-active $UNIT && curl -fsS --noproxy '*' --max-time 3 http://localhost:10248/healthz &&
    { [ $UNIT != @SERVER@ ] || api_is_ready; }
}
has_settled() { is_up || (($(systemctl show --value -p NRestarts $UNIT) >= 8)); }

# A start that blocked would last for as long as etcd has no majority.
start_@NAME@() {
  # The policy for @TITLE@, where there is one, knows the program by this label.
  chcon -u system_u -r object_r -t container_runtime_exec_t /usr/local/bin/@NAME@ 2>/dev/null || true
  systemctl stop $UNIT
  systemctl reset-failed $UNIT 2>/dev/null || true
  systemctl -q enable --now --no-block $UNIT
}
comes_up() {
  start_@NAME@
  say "waiting for @TITLE@"
  wait_until @SECONDS@ has_settled && wait_until 10 is_up && return
  unit_log $UNIT 12 | cut -c-300
  return 1
}
restart_or_fail() { comes_up || fail "@TITLE@ does not start." "Mend the cause above, then run apply again."; }

note_membership() { put $STATE/joined 644 "$MEMBERSHIP"; }

# A server enters etcd as a learner, and the leader promotes it once it has caught up.
enter() {
  touch $STATE/entering
  if ! comes_up; then
    # Left running, it could become a member while kubewright takes it for none. One that has a vote must go on.
    [ -d $ETCD_DATA/member ] || systemctl -q disable --now $UNIT
    rm $STATE/entering
    fail "@TITLE@ does not start." "Mend the cause above, then run apply again."
  fi
  rm $STATE/entering
  [ $UNIT != @SERVER@ ] || wait_for_etcd
  note_membership
}

keep_settings() {
  [ $UNIT != @SERVER@ ] || wait_for_etcd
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
    put_settings_back || fail "@TITLE@ starts neither with the new settings nor with the old." "See its log above."
    fail "@TITLE@ does not start with the new settings, and has its old ones back." "Correct them, then run apply again."
  fi
  rm -r $TRIAL
  [ $UNIT != @SERVER@ ] || wait_for_etcd
}
