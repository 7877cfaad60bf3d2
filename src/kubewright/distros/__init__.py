"""Kubernetes distributions: how machines become a cluster."""
