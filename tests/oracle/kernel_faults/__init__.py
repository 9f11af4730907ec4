"""Faults of tuned kernels, each planted in the reference. Importing a module registers its own."""

from . import shortcuts, sizes, state, strides
from .planting import KERNEL_FAULTS

__all__ = ["KERNEL_FAULTS", "shortcuts", "sizes", "state", "strides"]
