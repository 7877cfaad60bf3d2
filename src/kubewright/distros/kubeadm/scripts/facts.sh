# "whole" stands last only if every request was answered. Otherwise a missing name would read as a missing object.
if [ -e /etc/kubernetes/admin.conf ]; then
  ask() { kube --request-timeout 20s get "$@" 2>/dev/null; }
  section readyz
  api_is_ready 2>&1 &&
    section objects &&
    ask -n kube-system nodes,daemonsets,deployments -o json &&
    section version &&
    sed -n 's/^kubernetesVersion: //p' < <(ask -n kube-system configmap/kubeadm-config -o 'jsonpath={.data.*}') &&
    section names &&
    ask -n kube-system configmaps,secrets -o name &&
    ask -n kube-flannel daemonsets -o name &&
    echo whole
fi
