"""What the faults are registered and built with."""

from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from pllay_ref import Gradients, oracle


class KernelFault(NamedTuple):
    stage: str
    trait: str  # of the cases that show it on every seed
    make: object

    def backend(self, stage=None):
        return SimpleNamespace(dtype=np.float32, **{stage or self.stage: self.make})


KERNEL_FAULTS = {}


def fault(stage, trait):
    def register(make):
        KERNEL_FAULTS[make.__name__] = KernelFault(stage, trait, make)
        return make

    return register


def zeroed(array, index):
    array = np.array(array)
    array[index] = 0
    return array


def with_parameter_gradients(stage, change):
    """`change(pullback, dy)` gives them."""

    def candidate(x):
        y, back = oracle.reference(stage)(x)
        return y, lambda dy: Gradients(back(dy).input, change(back, dy))

    return candidate
