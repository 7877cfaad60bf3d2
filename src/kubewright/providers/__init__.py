"""Where machines come from, one module or folder a target."""
