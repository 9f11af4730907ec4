"""Image files, decoded by Pillow: upright, at their full depth, 0 for black and 1 for white."""

import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..._core.extras import require
from .array import interpret
from .colour import grey
from .reading import MAX_VALUES, Options, Reading, require_size

_FORMATS = ("BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP")
_BITS, _PHOTOMETRIC, _PLANAR, _SAMPLE_FORMAT = 258, 262, 284, 339  # TIFF tags


def read_image(path: Path, options: Options) -> Reading:
    options.allow("frame channel background", "image colour", "an image file")
    pillow = require("PIL.Image", "images")
    notes: list[str] = []
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pillow.DecompressionBombWarning)  # ours is stricter
            _verify(path)
            with _opened(path) as image:
                pixels, white = _stack(image, path, options, notes)
    except pillow.DecompressionBombError as error:
        raise ValueError(f"it is over the limit of {MAX_VALUES:,} pixels: crop it") from error
    except PermissionError:
        raise
    except (OSError, SyntaxError, EOFError, TypeError, IndexError) as error:
        raise ValueError(f"it is damaged, or no image that Pillow can read ({error})") from error
    values = grey(pixels, white or 1.0, options, notes)
    scale = f"0 is black and 1 is white ({white:g} in the file)" if white else "values as stored"
    return interpret(values, "image", [*notes, f"upright, as a viewer shows it; {scale}"])


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    # Given a path, Pillow maps the file, and then garbles a TIFF that is stored sideways.
    with path.open("rb") as file:
        yield require("PIL.Image", "images").open(file, formats=_FORMATS)


def _verify(path: Path) -> None:
    """Decoding alone skips a PNG's checksums."""
    try:
        with _opened(path) as image:
            image.verify()
    except ValueError as error:  # Pillow's own, from a broken header
        raise OSError(error) from error


def _stack(
    image: Any, path: Path, options: Options, notes: list[str]
) -> tuple[np.ndarray, float | None]:
    """The chosen frames' pixels, channels last, and the value of white if there is one."""
    count = getattr(image, "n_frames", 1)
    chosen = options.frames(count)
    if len(chosen) < count:
        notes.append(f"this is frame {chosen[0]} of {count} (--frame N, or --frame all: a volume)")
    frames, whites = [], set()
    for frame in chosen:
        image.seek(frame)
        require_size((len(chosen),) * (len(chosen) > 1) + image.size[::-1])
        pixels, white = _decode(image, path)
        frames.append(pixels)
        whites.add(white)
    if len(whites) > 1 or len({pixels.shape[:2] for pixels in frames}) > 1:
        raise ValueError("its frames differ in size or depth: pick one with --frame N")
    if len({pixels.shape for pixels in frames}) > 1:
        frames = [_rgba(pixels, white or 1.0) for pixels in frames]
    return np.stack(frames) if len(frames) > 1 else frames[0], white


def _rgba(pixels: np.ndarray, white: float) -> np.ndarray:
    if pixels.shape[-1] in (1, 3):
        pixels = np.dstack([pixels, np.full_like(pixels[..., 0], white)])
    return pixels if pixels.shape[-1] == 4 else pixels[..., [0, 0, 0, 1]]


def _decode(image: Any, path: Path) -> tuple[np.ndarray, float | None]:
    """The current frame as `(rows, columns, channels)`, and the value of white."""
    tags = getattr(image, "tag_v2", {})
    bits = tags.get(_BITS, (1,))[0] if tags else 16
    signed = tags.get(_SAMPLE_FORMAT, (1,))[0] == 2
    layout = _layout(image.tile[0]) if image.tile else ""
    key = image.info.get("transparency")
    white: float | None
    if image.mode == "F" or signed or bits == 32:
        if image.tile and image.tile[0].codec_name == "libtiff":  # it has put the bytes in order
            _set_layout(image, re.sub(r"(?<=\d)B", "N", layout))
        pixels, white = _upright(image), None
        if image.mode != "F" and bits != 16:  # Pillow keeps these bits, but not their sign
            pixels = pixels.view(f"{'i' if signed else 'u'}{bits // 8}")
    elif image.mode.startswith("I"):
        pixels, white = _upright(image), 2.0**bits - 1
        if tags.get(_PHOTOMETRIC) == 0:  # Pillow inverts "white is zero" only up to 8 bits
            pixels = white - pixels
    elif re.search(r";16[BLN]", layout) or (tags and bits == 16):
        pixels, white = _deep_colour(image, path, layout), 65535.0
    elif image.format == "PPM" and image.mode == "RGB" and _ppm_white(image) > 255:
        raise ValueError("Pillow would round this PPM's colours to 8 bits: save it as PNG or TIFF")
    else:
        if key is not None and layout in ("L;2", "L;4"):  # Pillow scales pixels, but not the key
            image.info["transparency"] = key * 255 // (2 ** int(layout[-1]) - 1)
        mode = "L" if image.mode in ("1", "L") else "RGB"
        return _upright(image, "RGBA" if image.has_transparency_data else mode), 255.0
    if key is not None:
        pixels = np.dstack([pixels, (pixels != key).any(axis=-1) * np.uint16(65535)])
    return pixels, white


def _upright(image: Any, mode: str | None = None) -> np.ndarray:
    upright = require("PIL.ImageOps", "images").exif_transpose(image)
    return np.atleast_3d(np.asarray(upright.convert(mode) if mode else upright))


def _layout(tile: Any) -> str:
    """Pillow's "raw mode": how the file lays out one pixel."""
    return str(tile.args[0] if isinstance(tile.args, tuple) and tile.args else tile.args)


def _set_layout(image: Any, layout: str) -> None:
    image.tile = [
        tile._replace(args=(layout, *tile.args[1:]) if isinstance(tile.args, tuple) else layout)
        for tile in image.tile
    ]


def _ppm_white(image: Any) -> int:
    return 255 if image.tile[0].codec_name == "raw" else image.tile[0].args[1]


def _deep_colour(image: Any, path: Path, layout: str) -> np.ndarray:
    """Pillow keeps only the high byte of 16-bit colour. The other byte order gives the low one."""
    if layout == "LA;16B":
        return np.ascontiguousarray(_decoded_as("RGBA", image, path)).view(">u2")
    channels, _, order = layout.partition(";16")
    if channels not in ("RGB", "RGBA", "RGBX") or getattr(image, "tag_v2", {}).get(_PLANAR) == 2:
        raise ValueError("Pillow would round this kind of 16-bit colour to 8 bits: save it as PNG")
    little = order == "L" or (order == "N" and sys.byteorder == "little")
    low = _decoded_as(f"{channels};16{'B' if little else 'L'}", image, path)
    return _upright(image).astype(np.uint16) << 8 | low


def _decoded_as(layout: str, image: Any, path: Path) -> np.ndarray:
    if image.format == "PNG" and image.tell():
        raise ValueError("only the first frame of a 16-bit colour PNG can be read: save it as TIFF")
    with _opened(path) as twin:
        twin.seek(image.tell())
        _set_layout(twin, layout)
        return _upright(twin)
