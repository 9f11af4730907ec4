"""Folders of silhouettes, and the diagrams of their height functions."""

import io
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..._core.extras import require
from ..._core.types import Index, Mask
from ...compose import Sequential
from ...diagrams import Diagrams
from ...filtrations.height import ImageHeight
from ...persistence.cubical.stage import Cubical

DIRECTIONS = 32
SIDE = 128  # larger objects are shrunk to this many pixels
SHORTEST = 0.02  # shorter bars are the staircase of the pixels


class Shapes(NamedTuple):
    """Image files as they are on disk, and their classes from 0."""

    names: list[str]
    files: list[bytes]
    labels: Index


def read_shapes(folder: Path) -> Shapes:
    """The images `CLASS/NAME` in `folder` or, if there are none, the images `CLASS-N`."""
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder: check the path given to --data")
    endings = require("PIL.Image", "images").registered_extensions()
    paths = [p for p in sorted(folder.glob("[!._]*/[!.]*")) if p.suffix.lower() in endings]
    classes = [path.parent.name for path in paths]
    if not paths:
        paths = [p for p in sorted(folder.glob("[!.]*-[0-9]*")) if p.suffix.lower() in endings]
        classes = [path.stem.rpartition("-")[0] for path in paths]
    if not paths:
        raise ValueError(f"{folder} holds no images named like apple/1.png, or like apple-1.png")
    labels = np.unique(classes, return_inverse=True)[1]
    names = [path.relative_to(folder).as_posix() for path in paths]
    return Shapes(names, [path.read_bytes() for path in paths], labels)


def silhouette(name: str, file: bytes) -> Mask:
    """The largest 4-connected piece of the object, cropped, and at most `SIDE` pixels across."""
    pillow = require("PIL.Image", "images")
    try:
        with pillow.open(io.BytesIO(file)) as image:
            grey = np.asarray(image.convert("F"))
            if image.has_transparency_data:  # clear is darker than any ink
                grey = (grey + 1) * (np.asarray(image.convert("RGBA"))[..., 3] > 127)
    except (OSError, SyntaxError, pillow.DecompressionBombError) as error:
        raise ValueError(f"{name} is damaged, or too large an image: remove it") from error
    white = grey > (grey.min() + grey.max()) / 2
    # The object is white, but a picture whose whole frame is white is drawn in black.
    frame = np.concatenate([white[0], white[-1], white[:, 0], white[:, -1]])
    shape = ~white if frame.mean() > 0.9 else white
    if not shape.any():
        raise ValueError(f"{name} is blank: remove it")
    shape = _largest_piece(shape)
    if max(shape.shape) > SIDE:
        size = [max(1, round(n * SIDE / max(shape.shape))) for n in reversed(shape.shape)]
        cover = np.asarray(pillow.fromarray(shape.astype(np.float32)).resize(size, pillow.BOX))
        shape = _largest_piece(cover >= cover.max() / 4)  # a low bar keeps thin limbs attached
    return shape


def _largest_piece(shape: Mask) -> Mask:
    pieces = ndimage.label(shape)[0]
    largest = np.bincount(pieces[shape]).argmax()
    return pieces[ndimage.find_objects(pieces)[largest - 1]] == largest


def height_diagrams(silhouettes: Iterable[Mask]) -> Diagrams:
    """H0 along each direction, `(shapes, DIRECTIONS)`, the essential bar closed at the top."""
    stage = Sequential(ImageHeight(DIRECTIONS), Cubical(2, 0, "V", essential="max"))
    diagrams = Diagrams.stack(map(stage, silhouettes))
    long = np.diff(diagrams.bars)[:, 0] >= SHORTEST
    bars, sample, dim = diagrams.bars[long], diagrams.sample[long], diagrams.dim[long]
    return replace(diagrams, bars=bars, sample=sample, dim=dim, cells=None)
