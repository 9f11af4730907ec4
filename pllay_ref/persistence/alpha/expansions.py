"""The exact sign of a small determinant, in the expansions of Shewchuk (1997).

An expansion is a sum of floats whose bits do not overlap, held smallest first, so its sign is that
of its last term. Expansion `e` is `terms[e, :lengths[e]]`. Nothing overflows or underflows if
coordinates are multiples of 2**-200 below 2**160.
"""

import numpy as np

from ..._core.jit import kernel, subroutine
from ..._core.types import Array, Index
from .vectors import Corners, Vector

_MINORS = 16  # one expansion for each set of the matrix's rows; those of its entries follow
_LONGEST = 1821  # terms, each with a bit of its own between 2**-1000 and 2**820, and one to spare


@kernel
def exact_sign(corners: Corners, origin: Vector, size: int, axes: int) -> float:
    """A number with the sign of the determinant of the first `size` corners, less `origin`.

    If `size` is more than `axes`, the last column holds the squared lengths of the rows.
    """
    terms, lengths = np.empty((2 * _MINORS, _LONGEST)), np.empty(2 * _MINORS, np.int64)
    for expansion in range(len(lengths)):
        lengths[expansion] = 0
    for i in range(size):
        for axis in range(axes):
            entry = _MINORS + 4 * i + axis
            _add(terms, lengths, entry, corners[i][axis])
            _add(terms, lengths, entry, -origin[axis])
            if size > axes:
                _add_product(terms, lengths, _MINORS + 4 * i + axes, entry, entry, 1.0)
    terms[0, 0], lengths[0] = 1.0, 1  # the minor on no rows
    for rows in range(1, 1 << size):
        # Laplace's expansion of the minor on these rows, along its last column.
        column = (rows & 1) + (rows >> 1 & 1) + (rows >> 2 & 1) + (rows >> 3) - 1
        sign = 1.0
        for i in range(size - 1, -1, -1):
            if rows >> i & 1:
                _add_product(terms, lengths, rows, rows ^ (1 << i), _MINORS + 4 * i + column, sign)
                sign = -sign
    whole = (1 << size) - 1
    return terms[whole, lengths[whole] - 1] if lengths[whole] else 0.0


@subroutine
def _add(terms: Array, lengths: Index, to: int, x: float) -> None:
    """Add `x` to an expansion, without error (Knuth's two-sum). Zeros are left out."""
    if x != 0:
        count = 0
        for i in range(lengths[to]):
            total = x + terms[to, i]
            taken = total - x
            error = (x - (total - taken)) + (terms[to, i] - taken)
            x, terms[to, count] = total, error
            count += error != 0
        terms[to, count], lengths[to] = x, count + (x != 0)


@subroutine
def _halves(x: float) -> tuple[float, float]:
    """Two floats of 26 bits that add up to `x` (Dekker 1971)."""
    spread = (2.0**27 + 1) * x
    high = spread - (spread - x)
    return high, x - high


@subroutine
def _add_product(terms: Array, lengths: Index, to: int, left: int, right: int, sign: float) -> None:
    """Add `sign` times the product of two expansions to a third, without error."""
    for i in range(lengths[left]):
        x = sign * terms[left, i]
        a, b = _halves(x)
        for j in range(lengths[right]):
            c, d = _halves(terms[right, j])
            product = x * terms[right, j]
            _add(terms, lengths, to, b * d - (((product - a * c) - b * c) - a * d))
            _add(terms, lengths, to, product)
