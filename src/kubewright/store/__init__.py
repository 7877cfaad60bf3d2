"""What the world cannot tell: secrets, host keys, pinned versions, allocations, and the lock."""
