"""What differs between two answers, in words, and with enough digits to show it."""

from collections import Counter
from typing import Any

import numpy as np

from ..._core.types import Array
from ..._nested.tree import leaves, parts
from ...diagrams import Diagrams
from ..flattening import gaps, largest, per_leaf
from ..ties.branches import Branches


def digits(size: float, gap: float) -> int:
    """The significant digits that tell numbers of `size` apart if they differ by `gap`."""
    return int(np.clip(3 + np.log10(size or 1) - np.log10(gap or 1), 7, 17))


def _is_not(theirs: float, ours: float) -> str:
    gap = abs(theirs - ours)
    n = digits(largest(np.array([theirs, ours])), gap)
    return f"is {theirs:.{n}g}, not {ours:.{n}g}: off by {gap:.2g}"


def wrong_values(ours: Any, theirs: Any) -> str:
    """The largest difference between two outputs of one sample."""
    table = [(gaps(a, b), a, b) for a, b in zip(parts(ours), parts(theirs), strict=True)]
    gap, a, b = max(table, key=lambda row: row[0].max(initial=0.0))
    index = tuple(int(i) for i in np.unravel_index(gap.argmax(), gap.shape))
    if not isinstance(a, Diagrams):
        entry = f"entry {list(index)}" if index else "the output"
        return f"{entry} {_is_not(b[index], np.asarray(a)[index])}"
    *inner, dim = index
    mine, its = (d[tuple(inner)].bars[d[tuple(inner)].dim == dim] for d in (a, b))
    n = digits(max(largest(mine), largest(its)), gap[index])
    clauses = _unmatched(its, mine, "has", n) + _unmatched(mine, its, "lacks", n)
    name = f"H{dim} of {inner}" if inner else f"H{dim}"
    return f"{name} {' and '.join(clauses)}: the bottleneck distance is {gap[index]:.2g}"


def _unmatched(bars: Array, others: Array, verb: str, n: int) -> list[str]:
    """A clause with the longest of `bars` that are not among `others`, to `n` digits, if any."""
    names = [f"({b + 0:.{n}g}, {d + 0:.{n}g})" for b, d in bars[np.argsort(np.subtract(*bars.T))]]
    matched = Counter(f"({b + 0:.{n}g}, {d + 0:.{n}g})" for b, d in others)
    rest = list((Counter(names) - matched).elements())
    more = f" and {len(rest) - 3} more" if len(rest) > 3 else ""
    return [f"{verb} {', '.join(rest[:3])}{more}"] if rest else []


def wrong_gradient(like: Any, right: Branches, theirs: Array, left: Array, allowed: Array) -> str:
    """Why `theirs` is not among the `right` gradients, the nearest of which leaves `left`."""
    low, high = right.reach
    size = np.maximum(per_leaf(like, right.extent), 1e-300)
    entry = int(np.lexsort((np.abs(left), np.abs(left) / size))[-1])
    if low[entry] == high[entry]:
        return (
            f"{_place(like, entry)} {_is_not(theirs[entry], right.centre[entry])}, where "
            f"{allowed[entry]:.2g} is allowed; {np.count_nonzero(left)} of {len(left)} are off"
        )
    tied = low != high
    # The program may blame any entry of a tie, even one in which the two gradients agree.
    shown = int((np.abs(theirs - right.centre) / size * tied).argmax())
    text = (
        f"the gradient is {abs(left[entry]):.2g} from every convex combination of the branches at "
        f"a tie. Against the reference's branch, {_place(like, shown)} "
        f"{_is_not(theirs[shown], right.centre[shown])}"
    )
    totals = theirs[tied].sum(), right.centre[tied].sum()
    if abs(totals[0] - totals[1]) > allowed[tied].sum():
        text += f"; the total of the tied entries {_is_not(*totals)}"
    return text


def _place(like: Any, entry: int) -> str:
    """Where an entry of the flat vector lies in a sample."""
    for n, (part, leaf) in enumerate(zip(parts(like), leaves(like), strict=True)):
        if entry < leaf.size:
            index = [int(i) for i in np.unravel_index(entry, leaf.shape)]
            place = f"entry {index}"
            if isinstance(part, Diagrams):
                bar = tuple(leaf[index[0]].tolist())
                place = f"the {('birth', 'death')[index[1]]} of the H{part.dim[index[0]]} bar {bar}"
            return f"{place} of part {n}" if isinstance(like, list | tuple) else place
        entry -= leaf.size
    raise IndexError(entry)
