replace_program() {
  install -m 755 "$1" /usr/local/bin/@NAME@.kubewright-new
  mv -f /usr/local/bin/@NAME@{.kubewright-new,}
}

# try_program STAGED
try_program() {
  [ -e "$1.previous" ] || { cp /usr/local/bin/@NAME@ "$1.part" && mv "$1.part" "$1.previous"; }
  replace_program "$1"
  if ! comes_up; then
    replace_program "$1.previous"
    if ! put_settings_back; then
      replace_program "$1"
      comes_up >/dev/null || true
      fail "Neither @TITLE@ starts. The new one stays, since etcd's data may need it now." "Run apply again, or restore."
    fi
    fail "The new @TITLE@ does not start, and the old one is back." "Mend the cause above, then run apply again."
  fi
  rm -r $TRIAL "${1%/*}"
  [ $UNIT != @SERVER@ ] || wait_for_etcd
}

# It does not wait: with expired certificates no server comes back before the others do.
renew_server() {
  systemctl stop $UNIT
  if ! @NAME@ certificate rotate; then
    start_@NAME@
    fail "@TITLE@ could not renew its certificates." "Mend the cause above, then run apply again."
  fi
  start_@NAME@
}
