# change_system COMMAND...: where the system is read-only, in a new snapshot that then takes the running one's place.
change_system() {
  has transactional-update || { "$@"; return; }
  transactional-update -n --no-selfupdate --continue run "$@" || return
  transactional-update -n apply ||
    fail "Its new packages are in a snapshot that cannot be applied while it runs." "Reboot it, then run apply again."
}
