"""Single-instruction operations on the 64-bit words of a bitset."""

from typing import Any

from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from numba.extending import intrinsic, overload


def lowest_bit(word: int) -> int:
    """The position of the lowest set bit of a word that is not zero."""
    return (int(word) & -int(word)).bit_length() - 1


@overload(lowest_bit)
def _compiled_lowest_bit(word: Any) -> Any:
    def compiled(word: Any) -> Any:
        return trailing_zeros(word)

    return compiled


def highest_bit(word: int) -> int:
    """The position of the highest set bit of a word that is not zero."""
    return (int(word) % 2**64).bit_length() - 1


@overload(highest_bit)
def _compiled_highest_bit(word: Any) -> Any:
    def compiled(word: Any) -> Any:
        return 63 - leading_zeros(word)

    return compiled


def count_bits(word: int) -> int:
    """The number of set bits of a word."""
    return (int(word) % 2**64).bit_count()


@intrinsic
def _population(typing: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, values: builder.ctpop(values[0])


@overload(count_bits)
def _compiled_count_bits(word: Any) -> Any:
    def compiled(word: Any) -> Any:
        return _population(word)

    return compiled
