"""Machines that are Podman containers on this machine, running systemd and sshd."""
