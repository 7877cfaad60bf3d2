"""Hetzner Cloud, through its own SDK. Labels are the only state."""
