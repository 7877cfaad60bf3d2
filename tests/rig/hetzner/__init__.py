"""Hetzner Cloud's API on loopback. Start with `Simulator`, or the `hetzner` fixture."""

from tests.rig.hetzner.simulator import Simulator

__all__ = ["Simulator"]
