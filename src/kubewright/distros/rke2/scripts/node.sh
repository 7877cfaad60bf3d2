
# The static pods may read only files that have the policy's labels, and kubewright has made some of them.
label_files() { ! selinuxenabled 2>/dev/null || restorecon -R -i /var/lib/rancher/rke2/server; }

# RKE2's etcd and API server are pods. They answer with their old certificates until the new start has replaced them,
# and the next server must not begin before that. Without a majority the unit does not come up, which is no failure.
await_renewal() { wait_until "$START_SECONDS" has_settled >/dev/null || true; }
