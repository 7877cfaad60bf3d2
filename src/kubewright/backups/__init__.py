"""Backups: their format, where they are kept, and the timer that takes them on the control planes."""
