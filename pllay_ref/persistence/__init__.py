"""Values on cells to `Diagrams`."""
