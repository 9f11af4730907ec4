"""Inputs that have parts: pairs, lists of samples, and `Diagrams` as plain arrays."""
