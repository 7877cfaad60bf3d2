# Talks to this control plane's own API server, which works even while its proxy does not.
kube() { kubectl --kubeconfig /etc/kubernetes/admin.conf --server https://127.0.0.1:6443 --cache-dir /run/kubewright-kubectl "$@"; }
