"""`Diagrams` to arrays."""
