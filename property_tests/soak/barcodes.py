"""The case of a persistence stage: bars, critical cells and gradients, for a list of samples."""

from functools import cache

import numpy as np
from numpy.testing import assert_array_equal
from scipy.sparse import issparse

from pllay_ref import bottleneck
from pllay_ref.literal.reduction import Diagram
from property_tests.soak.case import Case
from property_tests.tolerances import rounding


def barcode_case(text, build, samples, witness, pull, exact=True):
    """`build()` makes the stage, and `witness(x)` one sample's diagrams as a twin gives them.

    `pull(x, cells, weights)` is the gradient of the weighted sum of these cells' values. Unless the
    values are `exact`, they are compared to rounding, and bars no longer than that are left out.
    Rounding also breaks ties at random: where there are some, `pull` is `None`, and only the bars
    are compared.
    """

    def run():
        diagrams, pullback = build().vjp(samples)
        found = [_by_dimension(one) for one in _samples(diagrams)]
        dy = np.concatenate([_weights(part, exact) for parts in found for part in parts])
        return found, pullback(dy).input

    @cache
    def expected(i):
        parts = witness(samples[i])
        if pull is None:
            return parts, None
        gradient = np.zeros(samples[i].shape)
        for part in parts:
            for cells, weights in zip(part[1:], _weights(part, exact).T, strict=True):
                gradient += pull(samples[i], cells[weights != 0], weights[weights != 0])
        return parts, gradient

    def judge(result):
        for i, (found, gradient) in enumerate(zip(*result, strict=True)):
            parts, wanted = expected(i)
            for dim, (ours, theirs) in enumerate(zip(found, parts, strict=True)):
                what = f"H{dim} of sample {i}"
                if pull is None:
                    _assert_near(ours.intervals, theirs.intervals, what)
                else:
                    _assert_same(ours, theirs, exact, what)
            if pull is not None:
                error = np.abs((gradient.toarray() if issparse(gradient) else gradient) - wanted)
                # A ball's centre is ill conditioned on a thin simplex, as its radius is not.
                slack = (rounding(1) if exact else 1e-8) * max(np.abs(wanted).max(), 1)
                assert error.max() <= slack, f"the gradient of sample {i} is off by {error.max()}"

    return Case(f"{text} on {[x.shape for x in samples]}", run, judge)


def _samples(diagrams):
    return [diagrams[i] for i in range(len(diagrams))]


def _by_dimension(one):
    return [Diagram(one.intervals(dim), *one.critical(dim)) for dim in range(one.max_dim + 1)]


def _lasting(part, exact):
    births, deaths = part.intervals.T
    return births < deaths if exact else births + rounding(births) < deaths


def _weights(part, exact):
    """A cotangent that follows from each bar's cells, whatever the order of the rows."""
    births, deaths = ((cells + 1) @ np.arange(1, cells.shape[1] + 1) for cells in part[1:])
    weights = np.column_stack([1.0 + (births + 2 * deaths) % 7, -1.0 - (births + deaths) % 5])
    return weights * (part.intervals < np.inf) * _lasting(part, exact)[:, None]


def _table(part, exact, width):
    """The cells, filled up to `width`, and the bars, sorted by cells and then by bars."""
    kept = _lasting(part, exact)
    cells = np.full((np.sum(kept), 2, width), -1)
    for end, own in enumerate(part[1:]):
        cells[:, end, : own.shape[1]] = own[kept]
    cells, bars = cells.reshape(-1, 2 * width), part.intervals[kept]
    order = np.lexsort(np.column_stack([cells, bars]).T[::-1])
    return cells[order], bars[order]


def _assert_same(ours, theirs, exact, what):
    width = max(cells.shape[1] for cells in (*ours[1:], *theirs[1:]))
    (cells, bars), (their_cells, their_bars) = (_table(p, exact, width) for p in (ours, theirs))
    assert len(bars) == len(their_bars), f"{what} has {len(bars)} bars, not {len(their_bars)}"
    assert_array_equal(cells, their_cells, f"the critical cells of {what}")
    same = np.isclose(bars, their_bars, rtol=0 if exact else rounding(1), atol=0)
    assert same.all(), f"{what} has {bars[~same][0]} for {their_bars[~same][0]}"


def _assert_near(ours, theirs, what):
    """On a logarithmic scale, so that a small bar is held to its own size."""
    gap = bottleneck(*(np.log(np.maximum(bars, 1e-300)) for bars in (ours, theirs)))
    assert gap <= rounding(1), f"{what} is off by a relative {gap}"
