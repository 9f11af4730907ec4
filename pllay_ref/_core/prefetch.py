"""Asking for memory ahead of time, where a loop knows which rows it will read out of order."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from .jit import instruction

AHEAD = 20  # rows; about what a loop gets through while one load from memory is under way


def _emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    row = context.cast(builder, values[1], signature.args[1], types.intp)
    stride = builder.extract_value(array.strides, 0)
    first = cgutils.pointer_add(builder, array.data, builder.mul(row, stride), cgutils.voidptr_t)
    last = cgutils.pointer_add(builder, first, builder.sub(stride, stride.type(1)))
    word = cgutils.int32_t
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for address in first, last:  # a row may lie in two cache lines
        builder.call(function, [address, word(0), word(3), word(1)])  # to read, keep near, data
    return context.get_dummy_value()


@instruction(lambda array, row: types.none, _emit)
def prefetch(array: np.ndarray, row: int) -> None:
    """Start to load `array[row]`. It changes nothing, and `row` may be out of bounds."""
