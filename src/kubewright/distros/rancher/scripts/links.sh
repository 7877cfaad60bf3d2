# link_unless_taken TARGET PATH
link_unless_taken() {
  if [ -e "$2" ] || [ -L "$2" ]; then return; fi
  mkdir -p "${2%/*}"
  echo "$2" >>$STATE/installed
  ln -s "$1" "$2"
}
