"""A user's file as one array, with an account of how it was read.

Each format is decoded by its own library. `refusals.py` names those that are not read, so that none
passes for a table, and `text.py` decides what the numbers of a table stand for.
"""

import codecs
from pathlib import Path

from .array import read_array
from .image import read_image
from .matrix_market import read_matrix_market
from .nifti import read_nifti
from .ply import read_ply
from .reading import Options, Reading
from .refusals import refuse_by_name
from .text import read_text

__all__ = ["Options", "Reading", "read"]

_IMAGES = ".bmp .btf .gif .jpeg .jpg .pbm .pgm .png .ppm .tif .tiff .webp"
_BY_ENDING = {
    ".npy": read_array,
    ".nii": read_nifti,
    ".nii.gz": read_nifti,
    **dict.fromkeys(_IMAGES.split(), read_image),
}
_BY_START = {b"%%MatrixMarket": read_matrix_market, b"ply\n": read_ply, b"ply\r": read_ply}


def read(path: Path, options: Options) -> Reading:
    """The file, by the ending of its name or by its first bytes. Any other is a table in text."""
    if not path.is_file():
        raise FileNotFoundError(f"{path} is not a file: name an image, a .npy array or a table")
    with path.open("rb") as file:
        head = file.read(2**16)
    head = head.removeprefix(codecs.BOM_UTF8)
    readers = [reader for end, reader in _BY_ENDING.items() if path.name.lower().endswith(end)]
    readers += [reader for start, reader in _BY_START.items() if head.startswith(start)]
    try:
        if not head:
            raise ValueError("the file is empty")
        if readers:
            return readers[0](path, options)
        refuse_by_name(path, head)
        return read_text(path, options)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{path}: {error}") from error
