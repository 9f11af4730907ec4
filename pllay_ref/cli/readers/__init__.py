"""A user's file as one array, with an account of how it was read."""

from pathlib import Path

from .array import read_array
from .image import read_image
from .reading import Options, Reading
from .table import read_table

__all__ = ["Options", "Reading", "read"]

_IMAGES = ".bmp .gif .jpeg .jpg .pbm .pgm .png .ppm .tif .tiff .webp"
_READERS = {".npy": read_array, **dict.fromkeys(_IMAGES.split(), read_image)}


def read(path: Path, options: Options) -> Reading:
    """An image or a `.npy` array by its extension; any other file is a table in text."""
    if not path.is_file():
        raise FileNotFoundError(f"{path} is not a file: name an image, a .npy array or a table")
    try:
        if not path.stat().st_size:
            raise ValueError("the file is empty")
        return _READERS.get(path.suffix.lower(), read_table)(path, options)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
