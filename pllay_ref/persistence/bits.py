"""Single-instruction operations on the 64-bit words of a bitset."""

from typing import Any

from numba.extending import overload
from numba.cpython.unsafe.numbers import trailing_zeros


def lowest_bit(word: int) -> int:
    """The position of the lowest set bit of a word that is not zero."""
    return (int(word) & -int(word)).bit_length() - 1


@overload(lowest_bit)
def _compiled_lowest_bit(word: Any) -> Any:
    return lambda word: trailing_zeros(word)
