"""Assertions that keep count, so that a claim cannot pass on trivial examples alone."""

import functools

import numpy as np
from hypothesis import currently_in_test_context, target

from property_tests.tolerances import rounding

# A quantity counts as non-zero once it is this many times its own rounding error.
SIGNIFICANT = 1e6


class Ledger:
    """The examples of the running test, the non-trivial ones, and the largest ratio to a bound."""

    def __init__(self):
        self.clear()

    def clear(self):
        self.examples, self.live, self.ratio = 0, 0, None


ledger = Ledger()


def count(live):
    """Enter one example, which is non-trivial if `live`."""
    ledger.examples += 1
    ledger.live += bool(live)


def non_trivial(share):
    """Put above `@given`: the test fails unless this share of its examples was non-trivial."""

    def decorate(test):
        @functools.wraps(test)
        def counted(*args, **kwargs):
            test(*args, **kwargs)
            assert ledger.live >= max(1, share * ledger.examples), (
                f"vacuous: only {ledger.live} of {ledger.examples} examples were non-trivial"
            )

        return counted

    return decorate


def assert_at_most(value, bound, size):
    """`value <= bound` to rounding, entry by entry. Call it once in an example, which it counts.

    The example is non-trivial if some `value` is not 0 and its bound is finite. Hypothesis is
    steered toward the bound.
    """
    value, bound, slack = np.broadcast_arrays(value, bound, rounding(size))
    assert (value <= bound + slack).all(), f"{value} exceeds the bound {bound}"
    live = (value > SIGNIFICANT * slack) & np.isfinite(bound)
    ratio = float((value[live] / bound[live]).max(initial=0.0))
    count(live.any())
    ledger.ratio = max(ledger.ratio or 0.0, ratio)
    if currently_in_test_context():
        target(ratio, label="ratio to the bound")


def assert_attains(value, bound, size):
    """A witness: `value` equals `bound` to rounding, and is not 0. It counts as one example."""
    assert_at_most(value, bound, size)
    assert_close(value, bound, size)
    assert np.all(value > SIGNIFICANT * rounding(size)), f"{value} attains a bound of 0"


def assert_close(actual, expected, size):
    """Equal to rounding. It counts nothing."""
    assert np.shape(actual) == np.shape(expected), f"{np.shape(actual)} != {np.shape(expected)}"
    error = np.abs(np.subtract(actual, expected))
    assert (error <= rounding(size)).all(), f"{actual} is not {expected}: off by {error.max()}"
