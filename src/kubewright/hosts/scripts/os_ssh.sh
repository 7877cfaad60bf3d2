# Settings for sshd, as marked blocks at the top of its file: there the first value wins.

SSHD_CONFIG=/etc/ssh/sshd_config

without_block() { sed "/^# kubewright $1 begins\$/,/^# kubewright $1 ends\$/d" $SSHD_CONFIG; }

have_sshd_config() {
  has sshd || fail "$1 needs OpenSSH's sshd, which this host lacks." "Remove that key."
  [ -e $SSHD_CONFIG ] || cp /usr/etc/ssh/sshd_config $SSHD_CONFIG
  mkdir -p /run/sshd
}

reload_sshd() {
  if systemctl -q is-active ssh.socket 2>/dev/null; then
    # A reload would try to bind the port that systemd holds. Open sessions outlive a restart.
    systemctl try-restart ssh.service
  else
    systemctl reload ssh.service 2>/dev/null || systemctl reload sshd.service
  fi
}

# replace_sshd_config KEY TEXT: sshd never sees a file that it has not accepted.
replace_sshd_config() {
  local before draft=$STATE/os/sshd_config
  before=$(cat $SSHD_CONFIG)
  [ "$before" != "$2" ] || return 0
  put "$draft" 600 "$2"$'\n'
  sshd -t -f "$draft" || fail "sshd refuses its settings with $1." "Nothing was changed. Mend what it names above."
  rm "$draft"
  printf '%s\n' "$2" >$SSHD_CONFIG
  reload_sshd && return
  printf '%s\n' "$before" >$SSHD_CONFIG
  reload_sshd || true
  fail "sshd does not reload with $1." "Its file was put back. See journalctl -u ssh -u sshd."
}

# set_sshd KEY BLOCK LINE...
set_sshd() {
  have_sshd_config "$1"
  replace_sshd_config "$1" "$(printf '%s\n' "# kubewright $2 begins" "${@:3}" "# kubewright $2 ends"; without_block "$2")"
}

unset_sshd() {
  mkdir -p /run/sshd
  [ ! -e $SSHD_CONFIG ] || replace_sshd_config "$1 taken out" "$(without_block "$2")"
}

# add_keys_file PATTERN USER: a file of our own, so that the keys by which anyone logs in now are never touched.
add_keys_file() {
  local theirs key=os.authorized_keys draft=$STATE/os/sshd_config
  have_sshd_config $key
  put "$draft" 600 "$(without_block keys)"$'\n'
  theirs=$(sshd -T -f "$draft" -C user=,host=,addr= | sed -n 's/^authorizedkeysfile //p')
  rm "$draft"
  [ -n "$theirs" ] || fail "sshd does not say where it looks for keys." "Remove $key."
  [ "$theirs" != none ] || theirs=
  set_sshd $key keys "AuthorizedKeysFile $theirs $1"
  grep -qF -- "$1" <(sshd -T -C "user=$2,host=,addr=") ||
    fail "$key has no effect: a Match block in $SSHD_CONFIG sets AuthorizedKeysFile for $2." "Remove one of them."
}
