"""Constants that choose how a result is found, and must never change what it is.

Each constant that picks a route, caps a set, sizes a buffer or triggers a retry is a `Switch` at
the top of its module. The tests find them all, and run each at both of its extremes.
"""

import ctypes
import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from llvmlite import binding
from numba import types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_getattr, models, register_model, typeof_impl

N = TypeVar("N", int, float)


class Switch(Generic[N]):
    """A number that Python and kernels read as `.value`. At `low` and `high` small input must run.

    Numba would freeze a plain global into the machine code. A kernel loads a switch from memory
    instead, so the tests force the very code that users run, and compile nothing for it.
    """

    def __init__(self, value: N, low: N, high: N) -> None:
        self.value: N = value
        self.low: N = low
        self.high: N = high
        whole = isinstance(value, int)
        self._cell: Any = (ctypes.c_int64 if whole else ctypes.c_double)(value)  # type: ignore[arg-type]
        # Cached kernels find the cell by this name, so it is the same in every process.
        home = inspect.currentframe().f_back.f_globals  # type: ignore[union-attr]
        place = sum(isinstance(other, Switch) for other in home.values())
        self._type = _SwitchType(f"{home['__name__']}.switch{place}.{type(value).__name__}", whole)
        binding.add_symbol(self._type.name, ctypes.addressof(self._cell))

    def __repr__(self) -> str:
        return self._type.name

    @contextmanager
    def forced(self, value: N) -> Iterator[None]:
        """Give the switch another value for a while, on all threads."""
        before = self.value
        self._cell.value = self.value = value  # the cell first: it refuses a wrong type
        try:
            yield
        finally:
            self.value = self._cell.value = before


class _SwitchType(types.Dummy):
    """What Numba knows of one switch: the name of its cell, and the type of the number there."""

    def __init__(self, name: str, whole: bool) -> None:
        super().__init__(name)
        self.number = types.int64 if whole else types.float64


register_model(_SwitchType)(models.OpaqueModel)
typeof_impl.register(Switch)(lambda switch, context: switch._type)


@infer_getattr
class _SwitchAttributes(AttributeTemplate):
    key = _SwitchType

    def resolve_value(self, switch: _SwitchType) -> Any:
        return switch.number


@lower_getattr(_SwitchType, "value")
def _load(context: Any, builder: Any, switch: _SwitchType, _: Any) -> Any:
    cell = context.get_c_value(builder, context.get_value_type(switch.number), switch.name)
    cell.global_constant = True  # it does not change during a call, so a loop loads it once
    return builder.load(cell)
