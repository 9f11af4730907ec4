"""`.npy` files, and what an array of numbers stands for."""

from pathlib import Path
from tokenize import TokenError

import numpy as np

from .colour import grey
from .reading import Options, Reading, require_size, sides


def read_array(path: Path, options: Options) -> Reading:
    try:
        array: np.ndarray = np.lib.format.open_memmap(path, mode="r")  # reads the header alone
    except (ValueError, OverflowError, SyntaxError, TokenError) as error:
        raise ValueError(
            f"it is damaged, or is not one array of numbers from np.save ({error})"
        ) from error
    if array.dtype.kind not in "biuf" or not array.ndim or not array.size:
        raise ValueError(
            f"it holds {array.dtype} of shape {array.shape}: save an array of real numbers"
        )
    notes = []
    if isinstance(options.frame, int):
        if array.ndim == 1:
            raise ValueError("it has one axis, and so no frames: leave out --frame")
        notes.append(f"this is entry {options.frame} of {len(array)} along the first axis")
        array = array[options.frames(len(array))[0]]
    kind = options.kind or _guess(array, notes)
    what = "an array that is not read --as colour"
    options.allow("frame channel background" if kind == "colour" else "frame", kind, what)
    require_size(array.shape[:-1] if kind == "colour" else array.shape)
    if kind != "colour":
        return interpret(np.array(array, dtype=np.float64), kind, notes)
    if array.ndim not in (3, 4) or array.shape[-1] not in (3, 4):
        raise ValueError(f"its shape is {array.shape}: colour needs (rows, columns, 3 or 4)")
    # As Matplotlib has it: whole numbers run to 255, and others to 1.
    white = 65535 if array.dtype.str[1:] == "u2" else 255 if array.dtype.kind in "iu" else 1
    notes.append(f"the values are divided by {white}, which is white")
    return interpret(grey(np.array(array, dtype=np.float64), white, options, notes), "image", notes)


def _guess(array: np.ndarray, notes: list[str]) -> str:
    if array.ndim == 2:
        square = ", --as distances" * (array.shape[0] == array.shape[1])
        notes.append(f"its shape does not say what it is (--as points, --as image{square})")
        return "points" if array.shape[1] <= 3 else "image"
    if array.ndim == 3:
        notes.append("its shape does not say what it is (--as image, --as colour, --frame N)")
        return "colour" if array.shape[2] in (3, 4) else "image"
    notes.append("it could be points on a line (--as points)")
    return "image"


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
        summary = f"the distances between {len(values)} points"
    else:
        summary = f"{('a signal', 'an image', 'a volume')[values.ndim - 1]} of "
        summary += f"{sides(values.shape)} values"
    return Reading(kind, values, [summary, *notes])
