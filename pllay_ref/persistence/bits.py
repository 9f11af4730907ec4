"""Single-instruction operations on the 64-bit words of a bitset."""

from typing import Any

from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from numba.extending import intrinsic, overload


def lowest_bit(word: int) -> int:
    """The position of the lowest set bit of a word that is not zero."""
    return (int(word) & -int(word)).bit_length() - 1


def highest_bit(word: int) -> int:
    """The position of the highest set bit of a word that is not zero."""
    return (int(word) % 2**64).bit_length() - 1


def count_bits(word: int) -> int:
    """The number of set bits of a word."""
    return (int(word) % 2**64).bit_count()


@intrinsic
def _population(typing: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, values: builder.ctpop(values[0])


# The functions above say what is meant. In a kernel, each is replaced by its instruction.
overload(lowest_bit)(lambda word: lambda word: trailing_zeros(word))
overload(highest_bit)(lambda word: lambda word: 63 - leading_zeros(word))
overload(count_bits)(lambda word: lambda word: _population(word))
