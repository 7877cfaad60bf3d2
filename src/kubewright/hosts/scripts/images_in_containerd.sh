# A bundle's images in containerd. A note, named like the archive's checksum, holds the name of each.
IMAGE_NOTES=$STATE/images

held_images() {
  local note names
  # While containerd is down, the notes are all that there is to go by.
  names=$(timeout 20 ctr --connect-timeout 2s -n k8s.io images ls -q 2>/dev/null) ||
    names=$(cat $IMAGE_NOTES/* 2>/dev/null) || true
  for note in "$IMAGE_NOTES"/*; do
    if [ -e "$note" ] && grep -qxFf "$note" <<<"$names"; then echo "${note##*/}"; fi
  done
}

# pin NAME VALUE: the kubelet collects no image that is pinned. With no value the label goes.
pin() {
  # Until an image is labelled as managed, containerd may replace all its labels.
  ctr -n k8s.io images label "$1" io.cri-containerd.image=managed "io.cri-containerd.pinned=$2" >/dev/null
}

# take_image FILE CHECKSUM SUFFIX NAME
take_image() {
  local note
  ctr -n k8s.io images import "$1" || fail "containerd does not take the image $4." "Check the free space in /var/lib."
  pin "$4" pinned
  # A tag may have moved to this image.
  for note in $(grep -lsxF -- "$4" $IMAGE_NOTES/* || true); do rm "$note"; done
  put "$IMAGE_NOTES/$2" 644 "$4"$'\n'
  rm "$1"
}

# keep_only_images CHECKSUM...: the others stay until the kubelet needs the space.
keep_only_images() {
  local note names
  names=$(ctr -n k8s.io images ls -q)
  for note in "$IMAGE_NOTES"/*; do
    [ -e "$note" ] && [[ " $* " != *" ${note##*/} "* ]] || continue
    if grep -qxFf "$note" <<<"$names"; then pin "$(cat "$note")" ''; fi
    rm "$note"
  done
}
