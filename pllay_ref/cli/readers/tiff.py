"""The frames of a TIFF, as tifffile's series and their axes describe them.

A page of the file is not always a frame: it may be a thumbnail or one channel, hold a whole volume,
or stand for all the frames of an ImageJ stack.
"""

import math
from typing import Any

import numpy as np

from ..._core.extras import require
from .pixels import ORIENTATION, Frame, upright
from .reading import Options, require_size, sides


def tiff_frames(tiff: Any, options: Options, notes: list[str]) -> list[Frame]:
    """The chosen frames of the chosen channel. Frames are counted through all the series."""
    images = [series for series in tiff.series if not series.keyframe.is_reduced] or tiff.series
    if not images:
        raise OSError("it has no page")
    places = [_places(series, options, notes) for series in images]
    ends = np.cumsum([table.size for table in places])
    areas = [series.keyframe.imagelength * series.keyframe.imagewidth for series in images]
    if options.frame is None and (largest := int(np.argmax(areas))):
        shapes = [sides(images[i].keyframe.shaped[2:4]) for i in (0, largest)]
        raise ValueError(
            f"its first image, of {shapes[0]}, may be a thumbnail: give --frame "
            f"{ends[largest - 1]} for the one of {shapes[1]}, or --frame 0"
        )
    axes = (len(images) > 1) + max(sum(n > 1 for n in table.shape) for table in places)
    if options.frame == "all" and axes > 1:
        raise ValueError(
            f"its frames, of {sides(images[0].shape)} values along {images[0].axes}, are several "
            "volumes: save one, from tifffile.imread(FILE), with np.save, and give --as image"
        )
    chosen, frames = options.frames(int(ends[-1]), notes, stackable=axes < 2), []
    decoded: dict[tuple[int, int], np.ndarray] = {}  # a page of a volume serves all its frames
    for frame in chosen:
        i = int(np.searchsorted(ends, frame, side="right"))
        planes, depth, rows, columns, _ = images[i].keyframe.shaped
        require_size((max(len(chosen), depth) * planes, rows, columns))
        page, level = divmod(int(places[i].flat[frame - ends[i]]), depth)
        if (i, page) not in decoded:
            decoded = {(i, page): _page(images[i], page)}
        pixels = np.moveaxis(decoded[i, page][:, level], 0, -1).reshape(rows, columns, -1)
        frames.append(_shown(pixels, images[i].keyframe))
    return frames


def _places(series: Any, options: Options, notes: list[str]) -> np.ndarray:
    """Where each frame of the chosen channel lies among the planes of a series."""
    _, _, rows, columns, _ = shaped = series.keyframe.shaped
    if series.dtype.kind == "c" or "Y" not in series.axes:
        raise ValueError("it is no image of real numbers: save such an array with np.save")
    count = series.size // math.prod(shaped) * shaped[1]
    require_size((count,))
    named = [(axis, n) for axis, n in zip(series.axes, series.shape, strict=True) if axis != "S"]
    outer = [(axis, n) for axis, n in named[: [axis for axis, _ in named].index("Y")] if n > 1]
    if math.prod(n for _, n in outer) != count or dict(named)["Y"] != rows:
        raise ValueError(
            f"its axes {series.axes} do not fit its pages of {rows} × {columns}: "
            "save one image or volume, from tifffile.imread(FILE), with np.save"
        )
    places = np.arange(count).reshape([n for _, n in outer])
    channels, channel = dict(outer).get("C", 1), options.channel
    if channels == 1 and not isinstance(channel, int):
        return places
    if isinstance(channel, str) or (channel or 0) >= channels:
        raise ValueError(f"there is no channel {channel}: --channel takes 0 to {channels - 1}")
    if channels == 1:
        return places
    if (note := f"this is channel {channel or 0} of {channels} (--channel N)") not in notes:
        notes.append(note)
    return np.asarray(places.take(channel or 0, axis=[axis for axis, _ in outer].index("C")))


def _page(series: Any, index: int) -> np.ndarray:
    """One page, as `(planes, depth, rows, columns, samples)`."""
    shaped = series.keyframe.shaped
    if series.is_truncated:  # only the first page has a directory
        return series.asarray(out="memmap").reshape(-1, *shaped)[index]
    if series[index] is None:
        raise OSError("a page that it lists is missing")
    return series[index].asarray().reshape(shaped)


def _shown(pixels: np.ndarray, page: Any) -> Frame:
    """The samples of one frame as grey or RGB, with or without alpha."""
    meaning = require("tifffile", "images").PHOTOMETRIC(page.photometric).name
    has_white = page.dtype.kind in "ub"
    white = 2.0**page.bitspersample - 1 if has_white else None
    bands, alpha = pixels.shape[-1], page.extrasamples == (2,)  # 2 is alpha, not premultiplied
    meaning = "RGB" if meaning == "YCBCR" and page.compression == 7 else meaning  # JPEG converts it
    match meaning, bands - alpha:
        case ("MINISBLACK", 1) | ("RGB", 3):
            pass
        case "RGB", 4 if page.extrasamples == (0,):  # the fourth band is padding
            pixels = pixels[..., :3]
        case "MINISWHITE", 1 if not alpha:
            pixels = white - pixels if white else pixels
        case "PALETTE", 1 if not alpha:
            # A palette has 16 bits. Many programs write 8, in its high or its low byte.
            palette = page.colormap.T
            white = 255.0 if palette.max() < 256 else 65535.0 if (palette & 255).any() else 65280.0
            pixels = palette[pixels[..., 0].astype(int)]
        case "SEPARATED", 4 if white and not alpha:
            pixels = (white - pixels[..., :3]) * (white - pixels[..., 3:]) / white
        case _:
            raise ValueError(f"it has {bands} bands of {meaning}: save it as plain grey or RGB(A)")
    white = white if page.bitspersample <= 16 else None
    return upright(pixels, page.tags.valueof(ORIENTATION)), white
