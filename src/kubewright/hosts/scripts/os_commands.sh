# The user's own commands.

# run_commands KEY DIGEST COMMAND...: after a failure, the same list goes on with the command that failed.
run_commands() {
  local key=$1 list=$2 number=0 command note=$STATE/os/$1.done log=$STATE/os/$1.log
  grep -qsx "$list" "$note" || put "$note" 644 "$list"$'\n'
  for command in "${@:3}"; do
    number=$((number + 1))
    ! grep -qx $number "$note" || continue
    say "running command $number of os.$key"
    put "$log" 600 ""
    # What it leaves running must hold neither the connection nor the host's lock.
    if ! bash -e <(printf '%s\n' "$command") </dev/null &>"$log" 9>&-; then
      tail -n 30 "$log"
      fail "Command $number of os.$key failed: ${command%%$'\n'*}" "Mend it, then run apply again."
    fi
    echo $number >>"$note"
  done
}
