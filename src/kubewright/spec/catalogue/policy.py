"""Policy, security and secrets."""
