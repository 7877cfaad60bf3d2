"""Installs, changes and removes what runs on a cluster: add-ons and the user's workloads."""
