"""Adapters to PyTorch and JAX. Each module imports its framework; this one imports neither."""
