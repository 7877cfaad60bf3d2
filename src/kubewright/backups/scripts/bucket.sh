# Lists, uploads and deletes in a bucket. Secrets pass only through bash's builtins and pipes.
#
# Requests are signed here, because before 7.87 `curl --aws-sigv4` signs an upload as if it were empty.
# RHEL 9 has 7.76, and Ubuntu 22.04 has 7.81.

to_hex() { od -An -v -tx1 | tr -d ' \n'; }
from_hex() {
  local i
  for ((i = 0; i < ${#1}; i += 2)); do printf '%b' "\\x${1:i:2}"; done
}
sha256() { sha256sum | { read -r sum _; echo "$sum"; }; }

# padded HEX_KEY BYTE: one block of HMAC.
padded() {
  local i byte
  for ((i = 0; i < 128; i += 2)); do
    printf -v byte %02x $((16#0${1:i:2} ^ $2))
    printf '%b' "\\x$byte"
  done
}

# hmac HEX_KEY TEXT: `openssl dgst -hmac` would show the key to anyone who lists processes.
hmac() {
  local key=$1 inner
  ((${#key} <= 128)) || key=$(from_hex "$key" | sha256)
  inner=$({ padded "$key" 0x36; printf %s "$2"; } | sha256)
  { padded "$key" 0x5c; from_hex "$inner"; } | sha256
}

encoded() {
  local i
  for ((i = 0; i < ${#1}; i++)); do
    if [[ ${1:i:1} == [A-Za-z0-9._~-] ]]; then printf %s "${1:i:1}"; else printf %%%02X "'${1:i:1}"; fi
  done
}

# option NAME VALUE: a line of curl's configuration.
option() {
  local value=${2//\\/\\\\}
  value=${value//\"/\\\"}
  printf '%s = "%s"\n' "$1" "${value//[$'\r\n']/}"
}

# s3_options METHOD PATH QUERY FILE: the query must be sorted and encoded.
s3_options() {
  local origin=${ORIGIN/\{region\}/$REGION} names='host;x-amz-content-sha256;x-amz-date'
  local time body headers scope request key part
  body=$(sha256 <"${4:-/dev/null}")
  time=$(date -u +%Y%m%dT%H%M%SZ)
  scope=${time:0:8}/$REGION/s3/aws4_request
  headers=("host:${origin#*://}" "x-amz-content-sha256:$body" "x-amz-date:$time")
  if [ -n "$4" ]; then  # Buckets with Object Lock demand it.
    headers=("content-md5:$(md5 "$4")" "${headers[@]}") names="content-md5;$names"
  fi
  request=$({ printf '%s\n' "$1" "$2" "$3" "${headers[@]}" "" "$names"; printf %s "$body"; } | sha256)
  key=$(printf %s "AWS4$SECRET_KEY" | to_hex)
  for part in ${scope//\// }; do key=$(hmac "$key" "$part"); done
  key=$(hmac "$key" "$(printf '%s\n' AWS4-HMAC-SHA256 "$time" "$scope" "$request")")
  option url "$origin$2${3:+?$3}"
  for part in "${headers[@]}"; do option header "${part/:/: }"; done
  option header "Authorization: AWS4-HMAC-SHA256 Credential=$ACCESS_KEY/$scope, SignedHeaders=$names, Signature=$key"
}

azure_options() {
  option url "$ORIGIN$2?${3:+$3&}$SAS_TOKEN"
  option header "x-ms-version: 2020-10-02"
  [ -n "$4" ] || return 0
  option header "x-ms-blob-type: BlockBlob"
  option header "Content-MD5: $(md5 "$4")"
}

md5() { from_hex "$(md5sum <"$1" | cut -c-32)" | base64; }

# elements NAME: the text of each in the last answer.
elements() { { grep -ao "<$1>[^<]*" "$DRAFT/answer" || true; } | cut -d'>' -f2-; }

# request WHAT METHOD PATH QUERY [FILE]
request() {
  local options status region
  options=$("${API}_options" "$2" "$3" "$4" "${5-}")
  : >"$DRAFT/answer"
  status=$(printf '%s\n' "$options" | curl -q --config - -sS --globoff -X "$2" ${5:+-T "$5"} --retry 3 \
    --connect-timeout 15 --speed-limit 1000 --speed-time 60 -o "$DRAFT/answer" -D "$DRAFT/headers" -w '%{http_code}' \
    2>"$DRAFT/complaint") || fail "Cannot $1 $URL: $(tail -n 1 "$DRAFT/complaint" | cut -c-300)"
  # Another control plane may have deleted it first.
  [[ $status != 2?? && $2$status != DELETE404 ]] || return 0
  # A host cannot know the user's AWS_REGION, but S3 says where the bucket is.
  region=$(sed -n 's/^x-amz-bucket-region: *\([-a-z0-9]\+\)\r$/\1/Ip' "$DRAFT/headers" | tail -n 1)
  if [[ -n $region && $region != "$REGION" && -z ${REDIRECTED-} ]]; then
    REGION=$region REDIRECTED=yes
    request "$@"
    return
  fi
  # Only the code: the rest of the answer may quote the request.
  fail "Cannot $1 $URL: HTTP $status$(elements Code | sed -En '1s/^\w{1,60}$/ &/p')."
}

list_bucket() {
  local next="" prefix key
  prefix=$(encoded "$PREFIX")
  while true; do
    if [ "$API" = azure ]; then
      request list GET "$BUCKET_PATH" "comp=list${next:+&marker=$next}&prefix=$prefix&restype=container"
      elements Name
      next=$(elements NextMarker)
    else
      request list GET "$BUCKET_PATH" "${next:+continuation-token=$next&}list-type=2&prefix=$prefix"
      elements Key
      next=$(elements NextContinuationToken)
    fi >"$DRAFT/page"
    while read -r key; do echo "${key#"$PREFIX"}"; done <"$DRAFT/page"
    [ -n "$next" ] || return 0
    next=$(encoded "$next")
  done
}

upload() { request "upload to" PUT "$BUCKET_PATH/$PREFIX${1##*/}" "" "$1"; }
delete() { request "delete old backups in" DELETE "$BUCKET_PATH/$PREFIX$1" ""; }
