"""kubeadm, with all control planes started at once."""
