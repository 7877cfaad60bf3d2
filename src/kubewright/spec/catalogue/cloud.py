"""The clouds' controllers and disk drivers."""
