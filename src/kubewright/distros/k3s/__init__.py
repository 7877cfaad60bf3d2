"""k3s, with embedded etcd."""
