"""`.npy` files, and what an array of numbers stands for."""

from pathlib import Path
from tokenize import TokenError

import numpy as np

from ..._core.types import Array
from .diagram import is_diagram, read_diagram
from .pixels import grey
from .reading import Options, Reading, require_size, sides


def read_array(path: Path, options: Options) -> Reading:
    try:
        array: np.ndarray = np.lib.format.open_memmap(path, mode="r")  # reads the header alone
    except (ValueError, OverflowError, SyntaxError, TokenError) as error:
        raise ValueError(f"it is damaged, or not one array of numbers ({error})") from error
    return from_array(array, options)


def from_array(array: np.ndarray, options: Options) -> Reading:
    if options.kind == "graph":
        raise ValueError("an array cannot be read --as graph: save its edges with np.savetxt")
    if array.dtype.kind not in "biuf" or not array.ndim or not array.size:
        raise ValueError(f"it holds {array.dtype} of shape {array.shape}: save real numbers")
    notes: list[str] = []
    if isinstance(options.frame, int):
        if array.ndim == 1:
            raise ValueError("it has one axis, and so no frames: leave out --frame")
        array = array[options.frames(len(array), notes)[0]]
    kind = options.kind or _guess(array, notes)
    what = "an array that is not read --as colour"
    options.allow("frame channel background" if kind == "colour" else "frame", kind, what)
    require_size(array.shape[:-1] if kind == "colour" else array.shape)
    if kind == "diagram":
        return read_diagram(np.array(array, dtype=np.float64), notes)
    if kind != "colour":
        return interpret(np.array(array, dtype=np.float64), kind, notes)
    if array.ndim not in (3, 4) or array.shape[-1] not in (3, 4):
        raise ValueError(f"its shape is {array.shape}: colour needs (rows, columns, 3 or 4)")
    options.refuse_numbered_channel()
    # As Matplotlib has it: whole numbers run to 255, and others to 1.
    white = 65535 if array.dtype.str[1:] == "u2" else 255 if array.dtype.kind in "iu" else 1
    notes.append(f"the values are divided by {white}, which is white")
    return interpret(grey(np.array(array, dtype=np.float64), white, options, notes), "image", notes)


def _guess(array: np.ndarray, notes: list[str]) -> str:
    if array.ndim == 2:
        require_size(array.shape)
        if is_distances(matrix := np.asarray(array, np.float64), notes):
            return "distances"
        if is_diagram(matrix):
            if array.shape[1] == 2:
                raise ValueError(
                    "a row ends in infinity, as a bar of a persistence diagram does: "
                    "give --as diagram or, if the rows are points, remove that one"
                )
            notes.append("its rows are bars, and one never dies (--as image)")
            return "diagram"
        square = ", --as distances" if array.shape[0] == array.shape[1] else ""
        notes.append(f"its shape does not say what it is (--as points, --as image{square})")
        return "points" if array.shape[1] <= 3 else "image"
    if array.ndim == 3:
        notes.append("its shape does not say what it is (--as image, --as colour, --frame N)")
        return "colour" if array.shape[2] in (3, 4) else "image"
    notes.append("it could be points on a line (--as points)")
    return "image"


def is_distances(matrix: Array, notes: list[str]) -> bool:
    """Whether it is mostly positive, and within 1% of symmetric with a zero diagonal.

    The margin is wide so that `Rips` decides what is rounding, and names a real asymmetry.
    """
    if not len(matrix) == matrix.shape[1] > 3:
        return False
    is_half, matrix = _is_half(matrix), _mirrored(matrix)
    if (matrix > 0).mean() <= 0.5:
        return False
    margin = 0.01 * matrix.max(initial=0, where=np.isfinite(matrix))
    hollow = (abs(matrix.diagonal()) <= margin).all() and matrix.min() >= -margin
    if found := bool(hollow and np.allclose(matrix, matrix.T, rtol=0, atol=margin)):
        form = "a triangle filled up with zeros" if is_half else "symmetric with a zero diagonal"
        notes.append(f"it is {form} (--as points, --as image)")
    return found


def _is_half(matrix: Array) -> bool:
    return not (np.triu(matrix).any() and np.tril(matrix).any())


def _mirrored(matrix: Array) -> Array:
    """The whole matrix, if only one triangle is given and zeros fill the rest."""
    return matrix + matrix.T if _is_half(matrix) else matrix


def interpret(values: np.ndarray, kind: str, notes: list[str]) -> Reading:
    """`values` as `kind`, checked, with a first note that says what they are."""
    bad = ~np.isfinite(values) if kind == "points" else ~(values > -np.inf)
    if bad.any():
        where = np.unravel_index(bad.argmax(), bad.shape)
        remedy = "remove that point" if kind == "points" else "use +inf for what is missing"
        raise ValueError(f"it holds {values[where]} at {[*map(int, where)]}: {remedy}")
    if values.ndim > (3 if kind == "image" else 2):
        raise ValueError(f"its shape is {values.shape}: pick one sample with --frame N")
    if kind == "points":
        values = values.reshape(len(values), -1)
        summary = f"{len(values)} points in {values.shape[1]}-D"
    elif kind == "distances":
        if values.shape != (len(values),) * 2:
            raise ValueError(f"its shape is {values.shape}: distances need a square matrix")
        values = _mirrored(values)
        summary = f"the distances between {len(values)} points"
    else:
        summary = f"{('a signal', 'an image', 'a volume')[values.ndim - 1]} of "
        summary += f"{sides(values.shape)} values"
    return Reading(kind, values, [summary, *notes])
