"""What a case is."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple


class Size(IntEnum):
    """A small case is held to the literal twin, and any other to an outside witness."""

    small, medium, large, huge = range(4)

    def pick(self, rng, *most):
        """A count, from the most for each size. Only a small one may be far under its most."""
        return int(rng.uniform(0.6 if self else 0.1, 1) * most[self]) + 1


class Case(NamedTuple):
    """Only `run` is under the forced switches, so it also builds the stage."""

    text: str
    run: Callable  # gives what the package finds
    judge: Callable  # asserts that this is right


def choose(rng, *options):
    """One of `options`, as it is: NumPy would convert them."""
    return options[rng.integers(len(options))]
