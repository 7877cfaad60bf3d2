# Switches automatic updates, and remembers how they were.

TIMERS_BEFORE=$STATE/os/timers
UPDATER_ADDED=$STATE/os/updater

# add_updater SECONDS PACKAGE
add_updater() {
  is_installed "$2" || echo "$2" >$UPDATER_ADDED
  add_packages "$1" os.automatic_updates "$2"
}

# On Debian it would go on updating for as long as it is installed.
remove_updater() {
  [ -e $UPDATER_ADDED ] || return 0
  remove_packages "$1" "$(cat $UPDATER_ADDED)"
  rm $UPDATER_ADDED
}

# switch_timers enable|disable TIMER...
switch_timers() {
  local timer state
  for timer in "${@:2}"; do
    state=$(systemctl is-enabled "$timer" 2>/dev/null) || true
    if [ "$state" = enabled ] || [ "$state" = disabled ]; then
      grep -qs " $timer\$" $TIMERS_BEFORE || echo "${state%d} $timer" >>$TIMERS_BEFORE
      systemctl -q "$1" --now "$timer"
    elif [ "$1" = enable ]; then
      fail "os.automatic_updates needs $timer, which is ${state:-missing}." "Mend that unit, or remove the key."
    fi
  done
}

restore_timers() {
  local verb timer
  [ -e $TIMERS_BEFORE ] || return 0
  while read -r verb timer; do systemctl -q "$verb" --now "$timer" || true; done <$TIMERS_BEFORE
  rm $TIMERS_BEFORE
}
