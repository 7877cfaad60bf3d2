"""Programs on this machine, and pinned, checksummed artifacts."""
