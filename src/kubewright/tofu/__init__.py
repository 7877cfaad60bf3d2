"""Drives OpenTofu for the clouds whose providers know their retries and ordering. It knows no cloud itself."""
