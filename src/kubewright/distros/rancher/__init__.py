"""What k3s and RKE2 have in common. RKE2 is built on k3s's supervisor, tokens, certificates and care of etcd."""
