# Takes one scheduled backup. `archive.py` reads the format, and `names.py` has the same rules for names.
set -Eeuo pipefail
export LC_ALL=C
umask 077
HERE=${BASH_SOURCE[0]%/*}
. "$HERE/settings"
. "$HERE/bucket.sh"
DRAFT=$FOLDER/.draft
STOPPED="The backup was stopped, or ran out of time."
OURS="[0-9]{8}-[0-9]{6}-$ID_PREFIX-scheduled\.tar"

# The first reason is the real one: those of the shells above only follow from it.
fail() {
  # A shell that is stopped as it forks fails twice at once. What the other does must not replace the reason.
  trap - ERR
  set +e
  if [ ! -e "$DRAFT/failed" ]; then
    rm -f "$DRAFT"/*  # Or a full disk could not take the note.
    echo "$1" >&2
    echo "$1" >"$FAILURE_NOTE"
    : >"$DRAFT/failed"
  fi
  exit 1
}

# surplus NEW: of the names on standard input, those to delete. NEW stays even if the clock was set back.
surplus() { sed -En "/^$OURS\$/p" | sort -u | head -n "-$KEEP" | sed "/^$1\$/d"; }

prune_disk() {
  local old
  for old in $(ls "$FOLDER" | surplus "$1"); do rm -f "$FOLDER/$old"; done
}

# How large the snapshot may get. It is on the disk twice for a moment, and the kubelet evicts pods below 15% free.
room() {
  local size free reserve
  read -r size free <<<"$(df -B1 --output=size,avail "$FOLDER" | tail -n 1)"
  reserve=$((size * 15 / 100 < 10 << 30 ? size * 15 / 100 : 10 << 30))
  echo $(((free - reserve) / 2))
}

take_snapshot() {
  local file=$DRAFT/snapshot.db.gz most status=0
  local full="Too little space is free in $FOLDER, and etcd needs the rest. Free some, or lower backups.keep."
  most=$(room)
  ((most > 0)) || fail "$full"
  bash -o pipefail -e "$HERE/snapshot.sh" 2>"$DRAFT/complaint" | head -c "$most" >"$file" || status=$?
  (($(stat -c %s "$file") < most)) || fail "$full"
  ((status == 0)) || fail "etcd gave no snapshot: $(tail -n 1 "$DRAFT/complaint" | cut -c-300)"
  is_whole "$file" || fail "The snapshot fails etcd's checksum."
}

is_whole() {
  local checksum trailer
  checksum=$(gzip -dc "$1" | head -c -32 | sha256sum) && trailer=$(gzip -dc "$1" | tail -c 32 | to_hex) &&
    [ "${checksum:0:64}" = "$trailer" ]
}

pack() { tar --format=gnu -C "$DRAFT" -cf - "$@"; }

write_backup() {
  if [ "$SEALED" = no ]; then
    pack manifest.json snapshot.db.gz
    return
  fi
  pack manifest.json snapshot.db.gz |
    openssl enc -aes-256-ctr -pbkdf2 -iter 10000 -md sha256 -pass "file:$HERE/key" >"$DRAFT/backup.tar.enc" ||
    fail "Cannot encrypt the backup. See: journalctl -u kubewright-backup"
  rm "$DRAFT/snapshot.db.gz"
  openssl dgst -sha256 -sign "$HERE/signing.pem" -out "$DRAFT/signature" "$DRAFT/backup.tar.enc"
  cp "$HERE/sealed.json" "$HERE/seed.json" "$DRAFT"
  pack sealed.json seed.json backup.tar.enc signature
}

send_to_bucket() {
  local old
  list_bucket >"$DRAFT/listed"
  grep -qxF "$1" "$DRAFT/listed" || upload "$FOLDER/$1"
  echo "$URL/$1" >"$UPLOAD_NOTE"
  echo "$1" >>"$DRAFT/listed"
  for old in $(surplus "$1" <"$DRAFT/listed"); do delete "$old"; done
}

main() {
  local now name copy
  now=$(date +%s)
  # Cut to the minute, so that all control planes give one slot the same name.
  name=$(date -ud "@$now" +%Y%m%d-%H%M00)-$ID_PREFIX-scheduled.tar
  prune_disk "$name"  # Beforehand too, so that a lower `keep` makes room.
  take_snapshot
  copy=$(cat "$STORE_COPY") && [[ $copy == '{'*'}' ]] || fail "$STORE_COPY is missing or damaged. Run kubewright apply."
  printf '%s,"taken":"%s"}' "${copy%\}}" "$(date -ud "@$now" +%FT%T+00:00)" >"$DRAFT/manifest.json"
  write_backup >"$DRAFT/backup.tar"
  sync "$DRAFT/backup.tar"
  mv -f "$DRAFT/backup.tar" "$FOLDER/$name"
  sync "$FOLDER"
  rm -f "$DRAFT"/*
  prune_disk "$name"
  echo "wrote $FOLDER/$name"
  [ -z "$URL" ] || send_to_bucket "$name"
  rm -f "$FAILURE_NOTE"
}

rm -rf "$DRAFT"
(umask 022; mkdir -p "${FOLDER%/*}")
install -d -m 700 "$FOLDER" "$DRAFT"
# A signal that comes as bash forks can end it without the other two traps.
trap '(($? == 0)) || (fail "$STOPPED") || true; rm -rf "$DRAFT"' EXIT
trap 'fail "\`${BASH_COMMAND:0:160}\` failed. See: journalctl -u kubewright-backup"' ERR
trap 'fail "$STOPPED"' TERM
main
