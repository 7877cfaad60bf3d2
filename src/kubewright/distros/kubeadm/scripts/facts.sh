# "whole" stands last only if every request was answered. Otherwise a missing name would read as a missing object.
if [ -e /etc/kubernetes/admin.conf ]; then
  ask() { kube --request-timeout 20s get "$@" 2>/dev/null; }
  section readyz
  api_is_ready 2>&1 &&
    # One kind comes first. Just after etcd has gone, /readyz still passes, and kubectl waits for each kind in turn.
    section version &&
    ask -n kube-system configmap/kubeadm-config --ignore-not-found -o 'jsonpath={.data.*}' |
    sed -n 's/^kubernetesVersion: //p' &&
    section objects &&
    ask -n kube-system nodes,daemonsets,deployments -o json &&
    section names &&
    ask -n kube-system configmaps,secrets -o name &&
    ask -n kube-flannel daemonsets -o name &&
    echo whole
fi
