"""RKE2, whose etcd and control plane are static pods."""
