# The files that a host has from a bundle, in $SENT.

sent_files() { find $SENT -type f -printf '%P\n' 2>/dev/null || true; }
sent_checksums() { find $SENT -type f -exec sha256sum {} + 2>/dev/null || true; }

# keep_only_files PATH...
keep_only_files() {
  local path
  sent_files | while read -r path; do [[ " $* " == *" $path "* ]] || rm -f "$SENT/$path"; done
}

# What install_packages would find: programs by their names, and packages with a colon before theirs.
installed_things() {
  ls /usr/local/{,s}bin/ /usr/{,s}bin/ /{,s}bin/ 2>/dev/null | sort -u || true
  find /etc/ssl/certs/ca-certificates.crt -size +0 2>/dev/null || true
  # Where these are off, nothing asks for their tools.
  grep -qsx Y /sys/module/apparmor/parameters/enabled || echo apparmor_parser
  selinuxenabled 2>/dev/null || echo restorecond
  if has dpkg-query; then
    dpkg-query -W -f '${db:Status-Status} :${Package}\n' | sed -n 's/^installed //p' || true
  elif has rpm; then
    rpm -qa --queryformat ':%{NAME}\n' || true
  fi
}
