# Talks to this server's own API.
kube() { k3s kubectl --kubeconfig /etc/rancher/k3s/k3s.yaml --cache-dir /run/kubewright-kubectl "$@"; }

# spread_dns PODS: k3s starts one, and leaves the number alone from then on. One that the user has set stays too.
spread_dns() {
  local replicas
  kube -n kube-system wait --for=create deployment/coredns --timeout 120s
  replicas=$(kube -n kube-system get deployment/coredns -o 'jsonpath={.spec.replicas}')
  [ "$replicas" != 1 ] || kube -n kube-system scale deployment/coredns --replicas "$1"
}
