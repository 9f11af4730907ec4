"""The MNIST digits of LeCun, Cortes and Burges: their files, and the paper's noise."""

import gzip
import math
import struct
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pooch

from .._core.checks import number
from .._core.limits import require_memory
from .._core.types import Array, Seed

URL = "https://ossci-datasets.s3.amazonaws.com/mnist/"
CHECKSUMS = {
    "train-images-idx3-ubyte.gz": "md5:f68b3c2dcbeaaa9fbdd348bbdeb94873",
    "train-labels-idx1-ubyte.gz": "md5:d53e105ee54ea40749a09fcbcd1e9432",
    "t10k-images-idx3-ubyte.gz": "md5:9fb629c4189551a2d022fa330f9573f3",
    "t10k-labels-idx1-ubyte.gz": "md5:ec29112dd5afa0611ce80d1b7f02629c",
}


class Digits(NamedTuple):
    """Images `(n, 28, 28)` and labels `(n,)`, both as bytes."""

    images: np.ndarray
    labels: np.ndarray


def download(url: str, checksums: Mapping[str, str], folder: Path) -> Path:
    """`folder`, with every file that it lacked, or held damaged, fetched and checked."""
    store = pooch.create(path=folder, base_url=url, registry=dict(checksums))
    try:
        for name in checksums:
            store.fetch(name)
    except (OSError, ValueError) as error:  # pooch reports a wrong checksum as a ValueError
        raise OSError(
            f"could not download MNIST from {url} to {folder}: pass --data DIR, a folder with its "
            f"four IDX files, gzipped or not ({error})"
        ) from error
    return folder


def read_digits(folder: Path, part: str) -> Digits:
    """The digits of `part`, "train" or "t10k", from the IDX files in `folder`."""
    images = read_idx(_find(folder, f"{part}-images", 3), 3)
    labels = read_idx(_find(folder, f"{part}-labels", 1), 1)
    if images.shape != (len(labels), 28, 28) or labels.max(initial=0) > 9:
        raise ValueError(
            f"the {part} files in {folder} hold images of shape {images.shape} and {len(labels)} "
            f"labels up to {labels.max(initial=0)}: MNIST has a label, 0 to 9, for each 28×28 image"
        )
    return Digits(images, labels)


def _find(folder: Path, stem: str, ndim: int) -> Path:
    # The official archives store the name with a dot, and some programs unpack them to that.
    paths = [
        Path(folder, f"{stem}{dash}idx{ndim}-ubyte{gz}") for dash in "-." for gz in ("", ".gz")
    ]
    for path in paths:
        if path.is_file():
            return path
    raise FileNotFoundError(
        f"there is no file {paths[0]}, with or without .gz: "
        "--data must name the folder that holds MNIST's four IDX files"
    )


def read_idx(path: Path, ndim: int) -> np.ndarray:
    """The array of bytes, with `ndim` axes, in an IDX file that may be gzipped."""
    with open(path, "rb") as raw:
        # Browsers unpack downloads without renaming them, so the name says nothing.
        file = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
        try:
            magic, *shape = struct.unpack(f">{ndim + 1}I", file.read(4 * ndim + 4))
            if magic != 0x800 + ndim:
                raise ValueError(f"{path} is not an IDX file of bytes with {ndim} axes: replace it")
            size = math.prod(shape)
            require_memory(size, f"{path}, whose header gives the shape {shape},", "replace it")
            data = file.read(size + 1)
        except (struct.error, EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ValueError(f"{path} is damaged or cut short ({error}): replace it") from error
    if len(data) != size:
        raise ValueError(f"{path} does not hold the {size} bytes that its header gives: replace it")
    return np.frombuffer(data, np.uint8).reshape(shape)


def corrupt(images: Array, noise: float, rng: Seed = None) -> Array:
    """Images in [0, 1], with the paper's corruption and noise, each of probability `noise`.

    Any pixel may be set to 0, and one that was below 0.01 may be set to a uniform value.
    """
    noise, random = number(noise, "noise", "[0, 1]"), np.random.default_rng(rng)
    noisy = np.where(random.random(images.shape) < noise, 0.0, images)
    lit = (random.random(images.shape) < noise) & (images < 0.01)
    noisy[lit] = random.random(lit.sum())
    return noisy
