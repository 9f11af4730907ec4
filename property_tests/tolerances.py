"""The error analysis. Every tolerance in this folder comes from here.

Rounding. Each number that a test compares ends a chain of fewer than `OPERATIONS` floating-point
operations, since inputs have a few dozen entries and the longest chain sums over them once in
each stage. If `size` bounds the intermediate values, in the units of the result, then to first
order the error is at most `OPERATIONS * eps * size`. Sorting, selecting and taking a maximum add
nothing, and pass errors on without growth.

Finite differences. A generic input lies at least `MARGIN` from every kink and pole, so the
function is smooth on that scale. The four-point stencil with step `h` then errs by about
`(h / MARGIN)**4` of the derivative's size, and its weights turn an error `e` in the values into
`1.5 * e / h`. Together that is under 4e-7 of `size`, where a gradient that is 0.1% off is out
by 1e-3 of its own.
"""

import numpy as np

OPERATIONS = 1024
MARGIN = 1e-4
STEP = MARGIN / 100


def rounding(size):
    """The most that rounding can add to a result whose intermediate values stay under `size`."""
    return OPERATIONS * np.finfo(float).eps * np.asarray(size, float)


def differencing(size):
    """The most that `finite_difference` can err, if values and slopes stay under `size`."""
    return 1.5 * rounding(size) / STEP + (STEP / MARGIN) ** 4 * size


def finite_difference(function):
    """The derivative at 0 of a function of one number."""
    near, far = (function(h) - function(-h) for h in (STEP, 2 * STEP))
    return (8 * near - far) / (12 * STEP)


def layer_size(layer, extent):
    """A bound on each unit's intermediate values, for bars and samples within `extent` of 0.

    It does not call `lipschitz()`, which is under test.
    """
    x = 2 * extent * layer.scale + np.abs(layer.params["mu"])
    if layer.g == "affine":
        return (np.abs(layer.params["sigma"]) * x).sum(axis=1)
    return 1 + np.exp(layer.params["log_sigma"]) * np.linalg.norm(x, axis=1)
