"""Observes, plans and changes a whole cluster."""
