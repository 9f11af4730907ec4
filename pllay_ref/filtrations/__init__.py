"""Data to values on cells."""
