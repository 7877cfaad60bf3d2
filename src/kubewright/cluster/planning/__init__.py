"""From the file and an observation to steps. All of it is pure."""
