"""Every constant that decides a verdict. Limits on work stand beside the work that they limit.

A sum of `n` terms errs by at most `n * eps` of their size. `rounding_of` allows `eps ** 0.75`,
which is that bound for 8,192 terms in float64 and 54 in float32; errors of mixed sign grow as
`sqrt(n)`, so it also covers some 3,000 terms in float32.

Two values that are each off by `e` differ by up to `2 * e`. That is the factor 2 in the rules, and
their factor 4 doubles it once more for the terms of second order.

The constants marked empirical have no derivation. They are set so that the PyTorch and JAX backends
of the tests raise no alarm, while every planted fault is still caught.
"""

from typing import Any

import numpy as np

from .precision import eps_of, storage_of


def rounding_of(dtype: Any) -> float:
    """The relative error allowed to one stage: it may lose a quarter of its digits."""
    return float(eps_of(dtype) ** 0.75)


def underflow_of(dtype: Any) -> float:
    """The absolute error that is always allowed: numbers below it may be flushed to 0."""
    return float(np.finfo(storage_of(dtype)).tiny)


def clear_of(dtype: Any) -> float:
    """The share of its scale above which a bar or a step is clear of rounding. It is empirical."""
    return min(100 * rounding_of(dtype), 0.1)


# A stable method may move each coordinate by `eps` of its size, as centring a cloud does. This
# share of `rounding_of`, which is at least 54 `eps`, allows that, but not squares that cancel.
COORDINATES = 1 / 50
TERMS = 1 / 8  # of `rounding_of`, or at least 6 `eps`: the error of each term of a gradient
SOLVER = 1e-6  # ten times the feasibility tolerance of HiGHS, which solves the linear programs

# Empirical, in units of `rounding_of`.
NOISE = 10  # a gradient's error below this is never blamed on ill-conditioning
HINT = 30  # a convention explains a wrong answer that it matches this closely
NEAR_TERMS, FAR_TERMS = 1 / 8, 1 / 64  # cancellation in a DTM's slope in a neighbour, or any point

# Empirical, as plain ratios.
COARSEST = 0.05  # a tolerance above this share of a result judges nothing
STEEPEST = 1e3  # an output that moves this much faster than its input is taken to jump
NEARBY = 0.01  # the step to a nearby input, over the input's range
BETTER = 0.01  # the share of the error that a convention may leave
UNSEEN = 16  # how far past the largest jump that probes saw another branch may lie
SAME = 1e-9  # how far a sample's output may depend on its batch
SLOPE = 10  # an approximation's slope along the input may err by this times its accuracy
NOISY = 0.1  # rounding noise changes by this share of itself when the input moves by as little
ENOUGH = 1 / 4  # the share of the generic cases asked for that must be judged, for a pass
MAJORITY = 0.5  # the share of the probes that must agree on the two sides of a kink

# Empirical, as counts.
FEW_PROBES, MANY_PROBES, MOST_PROBES = 3, 24, 96  # pairs: to notice a kink, to map it, to be sure
NEARBY_INPUTS = 4  # tried for a sample that could not be judged
REPEATS = 3  # times that a failing case is run again, to see whether it fails each time
SEARCHED, SEARCHED_GROWN = 200, 20  # cases that must pass, before a known failure is called mended
FURTHER = 5  # from the third of them on, each is this many times as far away as the last
