# Talks to the API, with the rights of $KUBE_LOGIN. RKE2 unpacks kubectl as it first starts.
kube() { /var/lib/rancher/rke2/bin/kubectl --kubeconfig $KUBE_LOGIN --cache-dir /run/kubewright-kubectl "$@"; }
