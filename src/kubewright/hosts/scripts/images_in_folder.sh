# A bundle's images as archives in $IMAGES. k3s and RKE2 import and pin what is there, at each start and as it arrives.

held_images() {
  local file
  for file in "$IMAGES"/kubewright-*; do
    [ -e "$file" ] || continue
    file=${file##*/kubewright-}
    echo "${file%%.*}"
  done
}

# take_image FILE CHECKSUM SUFFIX NAME: it gets a name that is watched for only once it is whole.
take_image() {
  mkdir -p "$IMAGES"
  mv "$1" "$IMAGES/.kubewright-new"
  mv "$IMAGES/.kubewright-new" "$IMAGES/kubewright-$2.$3"
}

# keep_only_images CHECKSUM...: the others lose their pin at the next start.
keep_only_images() {
  local checksum
  for checksum in $(held_images); do
    [[ " $* " == *" $checksum "* ]] || rm "$IMAGES/kubewright-$checksum".*
  done
}
