# A private certificate authority in the system's own store, which curl, the package manager and containerd all read.

AUTHORITY_FOLDERS="/etc/pki/ca-trust/source/anchors /etc/pki/trust/anchors /usr/local/share/ca-certificates"

update_trust() {
  if has update-ca-trust; then
    update-ca-trust extract
  elif has update-ca-certificates; then # Otherwise the package that brings it finds the file when it is installed.
    update-ca-certificates "$@"
  fi
}

# trust FILE
trust() {
  local folder
  for folder in $AUTHORITY_FOLDERS; do [ ! -d "$folder" ] || break; done
  install -D -m 644 "$1" "$folder/kubewright.crt"
  update_trust
}

# is_trusted FILE
is_trusted() {
  local folder
  for folder in $AUTHORITY_FOLDERS; do [ "$(cat "$folder/kubewright.crt" 2>/dev/null || true)" != "$(cat "$1")" ] || return 0; done
  return 1
}

distrust() {
  local folder
  for folder in $AUTHORITY_FOLDERS; do rm -f "$folder/kubewright.crt"; done
  update_trust --fresh
}
