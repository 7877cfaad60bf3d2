"""Builds what the real clusters need from the internet, once."""
