"""Many pairs of diagrams, matched in one call.

The bars of all diagrams lie in two tables, `a` and `b`, in `essential_last` order. A problem is a
row of `spans`: the first row and the end of its bars in `a`, and then in `b`. Small problems are
solved in one kernel, since Python would take longer to start each than to solve it.
"""

import numpy as np

from .._core.jit import kernel, outer_kernel
from .._core.switches import Switch
from .._core.types import Array, Index, Mask
from ..diagrams import Diagrams
from .bottleneck_search import bottleneck_partners, few_bottleneck_partners
from .ground import pairs_and_costs
from .transport import few_wasserstein_partners, wasserstein_partners

# The most finite bars on either side of a small problem.
_FEW_FOR_WASSERSTEIN = Switch(128, low=0, high=2**10)
_FEW_FOR_BOTTLENECK = Switch(48, low=0, high=2**10)


def bytes_a_bar(q: float) -> int:
    """What one problem needs while it is solved."""
    return 256 if q == np.inf else 2048


def seconds_to_match(problems: float, bars: float, pairs: float) -> float:
    """A rough time for `problems` that have so many `bars`, and `pairs` of bars, in all."""
    return 2e-6 * problems + 2e-7 * bars + 2e-8 * pairs


def essential_last(bars: Array, *groups: Index) -> Index:
    """An order that has each group's finite bars as they were, then its essential ones by birth."""
    return np.lexsort((np.where(bars[:, 1] == np.inf, bars[:, 0], -np.inf), *groups))


def table(diagrams: Diagrams) -> tuple[Array, Index]:
    """The bars of a batch in `essential_last` order, and the row that each had."""
    rows = essential_last(diagrams.bars, diagrams.dim, diagrams.sample)
    return diagrams.bars[rows], rows


def match(a: Array, b: Array, spans: Index, q: float, ground: float) -> tuple[Index, Array, Index]:
    """An optimal matching for each problem, as `pairs_and_costs` gives them."""
    partners, finite, places = _pair_essential_bars(a, b, spans)
    if q == np.inf:
        left = _small_bottleneck(a, b, finite, places, ground, partners)
    else:
        left = _small_wasserstein(a, b, finite, places, q, ground, partners)
    for problem in left.nonzero()[0]:
        first_a, end_a, first_b, end_b = finite[problem]
        bars = a[first_a:end_a], b[first_b:end_b]
        with np.errstate(over="ignore"):  # a cost beyond float64 is inf
            if q == np.inf:
                found = bottleneck_partners(*bars, ground)
            else:
                found = wasserstein_partners(*bars, q, ground)
        partners[places[problem] :][: len(found)] = found
    return pairs_and_costs(a, b, spans, partners, ground)


@outer_kernel
def _pair_essential_bars(a: Array, b: Array, spans: Index) -> tuple[Index, Index, Index]:
    """`partners` in which only the essential bars are paired, in order of birth.

    Also the spans of the finite bars, and each problem's first place in `partners`.
    """
    finite, places, size = spans.copy(), np.empty(len(spans), np.int64), 0
    for problem, span in enumerate(finite):
        places[problem] = size
        size += span[1] - span[0]
        while span[1] > span[0] and a[span[1] - 1, 1] == np.inf:
            span[1] -= 1
        while span[3] > span[2] and b[span[3] - 1, 1] == np.inf:
            span[3] -= 1
    partners = np.full(size, -1)
    for problem, span in enumerate(finite):
        for k in range(min(spans[problem, 1] - span[1], spans[problem, 3] - span[3])):
            partners[places[problem] + span[1] - span[0] + k] = span[3] - span[2] + k
    return partners, finite, places


@kernel
def _small_bottleneck(
    a: Array, b: Array, spans: Index, places: Index, ground: float, partners: Index
) -> Mask:
    """Fill in the `partners` of the small problems, and mark the problems that are left."""
    left = np.zeros(len(spans), np.bool_)
    for problem, span in enumerate(spans):
        ours, theirs, place = a[span[0] : span[1]], b[span[2] : span[3]], places[problem]
        if len(ours) and len(theirs):
            left[problem] = max(len(ours), len(theirs)) > _FEW_FOR_BOTTLENECK.value
            if not left[problem]:
                few_bottleneck_partners(ours, theirs, ground, partners[place : place + len(ours)])
    return left


@kernel
def _small_wasserstein(
    a: Array, b: Array, spans: Index, places: Index, q: float, ground: float, partners: Index
) -> Mask:
    """As `_small_bottleneck`. A small problem is left too if its matching is not proved optimal."""
    left = np.zeros(len(spans), np.bool_)
    for problem, span in enumerate(spans):
        ours, theirs, place = a[span[0] : span[1]], b[span[2] : span[3]], places[problem]
        if len(ours) and len(theirs):
            left[problem] = max(len(ours), len(theirs)) > _FEW_FOR_WASSERSTEIN.value
            if not left[problem]:
                found = partners[place : place + len(ours)]
                left[problem] = not few_wasserstein_partners(ours, theirs, q, ground, found)
    return left
