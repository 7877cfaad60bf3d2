# Holds the lease for as long as lines arrive on standard input. A run that dies closes that, and so frees it at once.
# Arguments: FILE RUN HOLDER SECONDS AGAIN. The file names the last run that had the lease, its process, and who it is.
umask 077
exec 8<>"$1"
flock -w 1 8 || { echo "@@held $(cat "$1")"; exit; }
if [ -n "$5" ] && [ -s "$1" ] && ! grep -q "^$2 " "$1"; then
  echo "@@lost $(cat "$1")"
  exit
fi
printf '%s %s %s\n' "$2" $$ "$3" >"$1"
echo @@ours
while read -r -t "$4" _ && grep -q "^$2 " "$1"; do echo @@ours; done
