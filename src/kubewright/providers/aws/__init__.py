"""Machines at AWS. boto3 looks, and OpenTofu changes."""
