"""A prediction to a number."""
