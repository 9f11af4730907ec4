"""Stages on plain arrays, with diagrams and their gradients in the padded form.

Between two modules of a framework every bar crosses here four times. So a bar is moved as one
complex number, which NumPy gathers far faster than a row, and sorts by birth, then death.
"""

from typing import Any

import numpy as np

from .._core.checks import as_real
from .._core.limits import require_memory
from .._core.types import Array, Index, Mask
from ..diagrams import Diagrams
from ..stage import Gradients, Pullback, Stage
from .tree import map_parts


def pad(x: Any, dtype: Any = np.float64) -> Any:
    """A copy of `x` that holds only arrays."""
    return map_parts(lambda p: np.array(p.padded() if isinstance(p, Diagrams) else p, dtype), x)


def unpad(takes: Any, x: Any) -> Any:
    """`x` as a stage wants it whose `takes` is given: the inverse of `pad`."""
    return _map_diagrams(lambda padded: _read(padded)[0], takes, x)


def _map_diagrams(function: Any, takes: Any, x: Any) -> Any:
    if isinstance(takes, tuple) and isinstance(x, tuple) and len(x) == len(takes):
        return tuple(_map_diagrams(function, *pair) for pair in zip(takes, x, strict=True))
    return map_parts(function, x) if takes is Diagrams else x


def rows_of(diagrams: Diagrams, padded: Array) -> Array:
    """The rows of an array in the layout of `diagrams.padded()`, lined up with `diagrams.bars`."""
    return padded.reshape(diagrams.size, *padded.shape[-3:])[diagrams.slots()]


def padded_vjp(stage: Stage, x: Any, takes: Any = None) -> tuple[Any, Pullback]:
    """`stage.vjp`, with all diagrams padded. `takes` stands in for `stage.takes`, if given."""
    sources: dict[int, tuple[Index, tuple[int, ...]]] = {}  # by the `id` of what was read

    def read(padded: Any) -> Diagrams:
        diagrams, places = _read(padded)
        sources[id(diagrams)] = places, np.shape(padded)
        return diagrams

    def gradient(part: Any, dx: Any) -> Any:
        return _spread(dx, *sources[id(part)]) if id(part) in sources else dx

    given = _map_diagrams(read, takes or stage.takes, x)
    y, back = stage.vjp(given)

    def pullback(dy: Any) -> Gradients:
        dx, params = back(map_parts(_cotangent, y, dy))
        return Gradients(map_parts(gradient, given, dx), params)

    return map_parts(_output, y), pullback


def _joined(bars: Any, name: str = "bars") -> np.ndarray:
    """`(..., 2)` births and deaths as complex numbers."""
    return np.ascontiguousarray(as_real(bars, name), np.float64).view(np.complex128)[..., 0]


def _apart(bars: np.ndarray) -> Array:
    return bars[..., None].view(np.float64)


def _spread(bars: Array, places: Index | Mask, shape: tuple[int, ...]) -> Array:
    """An array of `shape` with `bars` at these `places` among its rows, and 0 elsewhere."""
    padded = np.zeros(shape[:-1], np.complex128)
    padded.reshape(-1)[places] = _joined(bars)
    return _apart(padded)


def _used(diagrams: Diagrams) -> Mask:
    """Which rows of `diagrams.padded()` hold a bar."""
    counts = np.diff(diagrams.spans(tuple(range(diagrams.max_dim + 1))))
    rows = int(counts.max(initial=0))
    require_memory(17 * counts.size * rows, "the padded form", "pad fewer samples")
    return (np.arange(rows) < counts).reshape(*diagrams.shape, diagrams.max_dim + 1, rows)


def _output(y: Any) -> Array:
    if not isinstance(y, Diagrams):
        return np.array(y, np.float64)
    used = _used(y)
    return _spread(y.bars, used.reshape(-1), (*used.shape, 2))


def _cotangent(y: Any, dy: Any) -> Any:
    if not isinstance(y, Diagrams):
        return dy
    used = _used(y)
    # Under `vmap`, samples are filled up to the rows of the longest.
    return _apart(_joined(dy, "the cotangent")[..., : used.shape[-1]][used])


def _read(padded: Any) -> tuple[Diagrams, Index]:
    """`Diagrams.from_padded(padded)`, and for each of its bars the row that it came from."""
    array = as_real(padded, "array")
    if array.ndim < 3 or array.shape[-1] != 2 or not array.size:
        return Diagrams.from_padded(array), np.empty(0, np.int64)  # an error, or no bars
    *shape, dims, rows, _ = array.shape
    require_memory(40 * array.size, f"array of shape {array.shape}", "pass less at a time")
    table = _joined(array).reshape(-1, rows)
    # A stable sort takes linear time on rows that are in order already, as a module's are.
    order = np.argsort(table, kind="stable") + np.arange(0, table.size, rows)[:, None]
    ranked = table.reshape(-1)[order]
    kept = ranked.real < ranked.imag
    bars, places = ranked[kept], order[kept]
    huge = (bars.imag >= np.finfo(np.float32).max) & (bars.imag < np.inf)
    if huge.any() or np.isinf(bars.real).any() or not (table.real <= table.imag).all():
        return Diagrams.from_padded(array), places  # other libraries' conventions, or an error
    counts = np.count_nonzero(kept, axis=1)
    sample, dim = (np.repeat(column, counts) for column in np.divmod(np.arange(len(table)), dims))
    return Diagrams(_apart(bars), sample, dim, tuple(shape), dims - 1), places
