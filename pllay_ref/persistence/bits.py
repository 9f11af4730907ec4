"""Single-instruction operations on the 64-bit words of a bitset."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core.cgutils import false_bit

from .._core.jit import instruction


def _on_word(emit: Callable[[Any, Any], Any]) -> Callable[[Any], Callable[[int], int]]:
    """In a kernel, `emit(builder, word)` takes the place of the decorated function."""
    return instruction(
        lambda word: word if word in (types.int64, types.uint64) else None,
        lambda context, builder, signature, values: emit(builder, values[0]),
    )


@_on_word(lambda builder, word: builder.cttz(word, false_bit))
def lowest_bit(word: int) -> int:
    """The position of the lowest set bit of a word that is not zero."""
    return (int(word) & -int(word)).bit_length() - 1


@_on_word(lambda builder, word: builder.sub(word.type(63), builder.ctlz(word, false_bit)))
def highest_bit(word: int) -> int:
    """The position of the highest set bit of a word that is not zero."""
    return (int(word) % 2**64).bit_length() - 1


@_on_word(lambda builder, word: builder.ctpop(word))
def count_bits(word: int) -> int:
    """The number of set bits of a word."""
    return (int(word) % 2**64).bit_count()
