# Programs that add-ons run on the host. They stay when the add-on goes, since a volume may still be mounted.

# add_programs SECONDS PROGRAM:PACKAGE...
add_programs() {
  local pair missing=()
  for pair in "${@:2}"; do has "${pair%%:*}" || missing+=("${pair#*:}"); done
  add_packages "$1" "the add-ons" "${missing[@]}"
}

start_iscsi() {
  local name=/etc/iscsi/initiatorname.iscsi
  # An image has none, or all its machines would share one.
  grep -qs ^InitiatorName= $name || put $name 600 "InitiatorName=$(iscsi-iname)"$'\n'
  modprobe iscsi_tcp || fail "Its kernel has no iscsi_tcp." "Install the kernel's extra modules, then run apply again."
  start_unit iscsid start
}
