"""Plumbing that every stage shares: batches, checks, nested structures, kernels and files."""
