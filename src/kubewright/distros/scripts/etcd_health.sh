# Judges etcd's members, through the distribution's own `etcd_members` and `is_healthy`.
client_urls() { grep -o '"clientURLs":\["[^"]*' | cut -d'"' -f4; }

# describe_members LIST
describe_members() {
  local members=$1 url
  section etcd
  echo "$members"
  section etcd_healthy
  for url in $(client_urls <<<"$members"); do
    if is_healthy "$url" 2>/dev/null; then echo "$url"; fi &
  done
  wait
}

etcd_is_whole() {
  local members url
  members=$(etcd_members) || return
  [[ $members != *'"isLearner":true'* ]] || { echo "A member is still a learner."; return 1; }
  for url in $(client_urls <<<"$members"); do
    is_healthy "$url" || { echo "The member at $url is not healthy."; return 1; }
  done
}
wait_for_etcd() {
  wait_until 120 etcd_is_whole || fail "etcd is not wholly healthy after 120 s." "See kubewright status, then run apply again."
}
