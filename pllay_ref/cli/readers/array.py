"""`.npy` files, and what an array of numbers stands for."""

from pathlib import Path
from tokenize import TokenError

import numpy as np

from ..._core.types import Array
from .reading import Options, Reading, require_size, sides

# ITU-R BT.601, in thousandths: whole numbers keep a grey pixel's value exact.
_LUMA = (299.0, 587.0, 114.0)
_CHANNELS = ("red", "green", "blue")


def read_array(path: Path, options: Options) -> Reading:
    try:
        array: np.ndarray = np.lib.format.open_memmap(path, mode="r")  # reads the header alone
    except (ValueError, OverflowError, SyntaxError, TokenError) as error:
        raise ValueError(f"it is damaged, or not one array of numbers ({error})") from error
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
        require_size(array.shape)
        if is_distances(np.asarray(array, np.float64), notes):
            return "distances"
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
    if not len(matrix) == matrix.shape[1] > 3 or (matrix > 0).mean() <= 0.5:
        return False
    margin = 0.01 * matrix.max(initial=0, where=np.isfinite(matrix))
    hollow = (abs(matrix.diagonal()) <= margin).all() and matrix.min() >= -margin
    if found := bool(hollow and np.allclose(matrix, matrix.T, rtol=0, atol=margin)):
        notes.append("it is symmetric with a zero diagonal (--as points, --as image)")
    return found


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


def grey(pixels: np.ndarray, white: float, options: Options, notes: list[str]) -> Array:
    """`(..., channels)` to `(...)`, divided by `white`. The channels are L, LA, RGB or RGBA."""
    colours = 3 if pixels.shape[-1] >= 3 else 1
    alpha = pixels[..., colours] / white if pixels.shape[-1] > colours else None
    if options.channel == "alpha":
        if alpha is None:
            raise ValueError("it has no transparency: leave out --channel alpha")
        notes.append("the values are the opacities")
        return alpha
    if colours == 1 or (pixels[..., 1:3] == pixels[..., :1]).all():
        values = pixels[..., 0] / white
    elif options.channel:
        notes.append(f"the values are the {options.channel} channel")
        values = pixels[..., _CHANNELS.index(options.channel)] / white
    else:
        notes.append("colour is read as grey, 0.299 R + 0.587 G + 0.114 B (--channel picks one)")
        values = sum(weight * pixels[..., i] for i, weight in enumerate(_LUMA)) / (1000 * white)
    if alpha is None or (alpha == 1).all():
        return values
    # A white drawing would vanish on white.
    background = options.background or ("black" if (values[alpha > 0] == 1).all() else "white")
    if background == "mask":
        notes.append("wholly transparent pixels are left out")
        return np.where(alpha > 0, values, np.inf)
    notes.append(f"transparent pixels lie on {background} (--background white, black or mask)")
    level = float(background == "white")
    return np.where(alpha == 1, values, level + alpha * (values - level))
