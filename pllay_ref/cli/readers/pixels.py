"""Pixels as a viewer shows them: upright, grey, and on a background."""

import numpy as np

from ..._core.types import Array
from .reading import Options

ORIENTATION = 274  # the tag's number, in both TIFF and Exif
# ITU-R BT.601, in thousandths: whole numbers keep a grey pixel's value exact.
_LUMA = (299.0, 587.0, 114.0)
_CHANNELS = ("red", "green", "blue")

# Pixels as `(rows, columns, channels)`, and the value of white, which measurements lack.
Frame = tuple[np.ndarray, float | None]


def grey(pixels: np.ndarray, white: float, options: Options, notes: list[str]) -> Array:
    """`(..., channels)` to `(...)`, divided by `white`. The channels are L, LA, RGB or RGBA."""
    colours = 3 if pixels.shape[-1] >= 3 else 1
    alpha = _opacity(pixels[..., colours], white) if pixels.shape[-1] > colours else None
    if options.channel == "alpha":
        if alpha is None:
            raise ValueError("it has no transparency: leave out --channel alpha")
        notes.append("the values are the opacities")
        return alpha
    if colours == 1 or (pixels[..., 1:3] == pixels[..., :1]).all():
        values = pixels[..., 0] / white
    elif isinstance(options.channel, str):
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


def _opacity(alpha: np.ndarray, white: float) -> Array:
    """From 0 to 1. The type of an array does not tell its scale, but an opaque one needs none."""
    low, high = alpha.min(), alpha.max()
    if low == high and (high >= white or high == 255):
        return np.ones(alpha.shape)
    if low < 0 or high > white:
        raise ValueError(
            f"its alpha runs from {low:g} to {high:g}, and not within 0 to {white:g}: save it as "
            "uint8, or as floats from 0 to 1; an array that is a volume needs --as image"
        )
    return alpha / white


def upright(pixels: np.ndarray, orientation: int | None) -> np.ndarray:
    """Exif's orientations from 5 to 8 swap the axes, and then flip as those from 1 to 4 do."""
    pixels = np.atleast_3d(pixels).swapaxes(0, int(orientation in (5, 6, 7, 8)))
    flips = {2: (1,), 3: (0, 1), 4: (0,), 6: (1,), 7: (0, 1), 8: (0,)}
    return np.flip(pixels, flips.get(orientation or 1, ()))
