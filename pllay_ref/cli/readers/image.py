"""Image files, upright and at their full depth, with 0 for black and 1 for white.

Pillow keeps only 8 bits of a colour, so tifffile decodes TIFF, and libpng a PNG.
"""

import logging
import re
import struct
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from ..._core.extras import require
from .array import interpret
from .pixels import ORIENTATION, Frame, grey, upright
from .reading import MAX_VALUES, Options, Reading, require_size
from .tiff import tiff_frames

_FORMATS = ("BMP", "GIF", "JPEG", "PNG", "PPM", "WEBP")
_DAMAGE = (OSError, SyntaxError, EOFError, RuntimeError, TypeError, LookupError, struct.error)


def read_image(path: Path, options: Options) -> Reading:
    options.allow("frame channel background", "image colour", "an image file")
    pillow, tifffile = require("PIL.Image", "images"), require("tifffile", "images")
    notes: list[str] = []
    tifffile.logger().addFilter(_raise_errors)
    try:
        with path.open("rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore", pillow.DecompressionBombWarning)  # ours is stricter
            if file.peek().startswith((b"II", b"MM")):
                with tifffile.TiffFile(file) as tiff:
                    frames = tiff_frames(tiff, options, notes)
            else:
                options.refuse_numbered_channel()
                image = pillow.open(file, formats=_FORMATS)
                chosen = options.frames(getattr(image, "n_frames", 1), notes)
                frames = [_pillow_frame(image, path, i, len(chosen)) for i in chosen]
    except pillow.DecompressionBombError as error:
        raise ValueError(f"it is over the limit of {MAX_VALUES:,} pixels: crop it") from error
    except (*_DAMAGE, tifffile.TiffFileError) as error:
        raise ValueError(f"it is damaged, or cannot be read as an image ({error})") from error
    finally:
        tifffile.logger().removeFilter(_raise_errors)
    if len({(pixels.shape, white) for pixels, white in frames}) > 1:
        raise ValueError("its frames differ in size, depth or colours: pick one with --frame N")
    pixels, white = frames[0]
    pixels = np.stack([frame[0] for frame in frames]) if len(frames) > 1 else pixels
    values = grey(pixels, white or 1.0, options, notes)
    scale = f"0 is black and 1 is white ({white:g} in the file)" if white else "values as stored"
    return interpret(values, "image", [*notes, f"upright, as a viewer shows it; {scale}"])


def _raise_errors(record: logging.LogRecord) -> None:
    """Of a stack that is cut short, tifffile would log an error and give the first frames."""
    if record.levelno >= logging.ERROR:
        raise OSError(record.getMessage())


def _pillow_frame(image: Any, path: Path, index: int, count: int) -> Frame:
    require_size((count, image.height, image.width))
    image.seek(index)
    if image.format == "PNG" and not image.is_animated:
        pixels = require("imagecodecs", "images").png_decode(path.read_bytes())
    elif image.mode.startswith("I"):
        pixels = np.asarray(image, np.uint16)
    elif image.mode == "F":
        raise ValueError("it holds floats, which would be rounded: save it as TIFF")
    elif _has_deep_colour(image, path):
        raise ValueError("its 16-bit colours would be rounded to 8 bits: save it as TIFF")
    else:
        pixels = np.asarray(image.convert("RGBA"))
    return upright(pixels, image.getexif().get(ORIENTATION)), float(np.iinfo(pixels.dtype).max)


def _has_deep_colour(image: Any, path: Path) -> bool:
    """Pillow does not tell: it is byte 24 of a PNG, and the fourth word of a PPM."""
    with path.open("rb") as file:
        head = file.read(4096)
    if image.format == "PPM" and image.mode == "RGB":
        return int(re.sub(rb"#.*", b"", head).split()[3]) > 255
    return image.format == "PNG" and head[24] == 16
