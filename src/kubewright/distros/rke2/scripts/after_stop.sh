# Runs after RKE2 has stopped. Its next start needs containerd and the kubelet gone, while the pods go on.
bin='/var/lib/rancher/rke2/data/*/bin'
find /proc/[0-9]*/exe -maxdepth 0 \( -lname "$bin/containerd" -o -lname "$bin/kubelet" \) 2>/dev/null |
  cut -d/ -f3 | xargs -r kill 2>/dev/null || true
