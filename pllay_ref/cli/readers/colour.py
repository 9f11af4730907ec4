"""From the channels of a picture to one value a pixel."""

import numpy as np

from ..._core.types import Array
from .reading import Options

# ITU-R BT.601, in thousandths: whole numbers keep a grey pixel's value exact.
_LUMA = (299.0, 587.0, 114.0)
_CHANNELS = ("red", "green", "blue")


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
