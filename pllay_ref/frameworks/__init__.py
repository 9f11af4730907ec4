"""Bridges to PyTorch, JAX and TensorFlow.

Each module imports its own framework, and this one imports none.
"""
