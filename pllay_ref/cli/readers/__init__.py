"""A user's file as one array, with an account of how it was read."""

from pathlib import Path

from . import mesh
from .array import read_array
from .image import read_image
from .reading import Options, Reading
from .table import read_table

__all__ = ["Options", "Reading", "read"]

_IMAGES = {
    ".bmp",
    ".gif",
    ".jpeg",
    ".jpg",
    ".pbm",
    ".pgm",
    ".png",
    ".ppm",
    ".tif",
    ".tiff",
    ".webp",
}


def read(path: Path, options: Options) -> Reading:
    """An image or a `.npy` array by its extension; any other file is a table in text."""
    suffix = path.suffix.lower()
    reader = read_image if suffix in _IMAGES else read_array if suffix == ".npy" else read_table
    if not path.is_file():
        raise FileNotFoundError(f"{path} is not a file: name an image, a .npy array or a table")
    try:
        if not path.stat().st_size:
            raise ValueError("the file is empty")
        if suffix in mesh.SUFFIXES:
            raise ValueError(mesh.REFUSAL)
        return reader(path, options)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
