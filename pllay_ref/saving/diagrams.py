"""The saved form of `Diagrams`: the columns of their table, as they are."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.checks import integer
from .._core.intervals import first_invalid, invalid_bar
from ..diagrams import Diagrams

FORMAT = "pllay_ref diagrams"
VERSION = 1
MANIFEST = "diagrams.json"


def pack(diagrams: Diagrams) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The manifest's entries, and the arrays by their names."""
    manifest = {
        "shape": [int(length) for length in diagrams.shape],
        "max_dim": int(diagrams.max_dim),
        "complete": bool(diagrams.complete),
        "cells": diagrams.cells is not None,
        "simplicial": bool(diagrams.simplicial),
    }
    arrays = {"bars": diagrams.bars, "sample": diagrams.sample, "dim": diagrams.dim}
    if diagrams.cells is not None:
        arrays["cells"] = diagrams.cells
    try:  # a file that would not load must not replace one that does
        arrays = {name: _column(name, array) for name, array in arrays.items()}
        unpack(manifest, arrays.__getitem__)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"these diagrams cannot be saved, as they would not load: {error}"
        ) from error
    return manifest, arrays


def unpack(manifest: dict[str, Any], array: Callable[[str], np.ndarray]) -> Diagrams:
    """The diagrams. Kernels trust their columns, so all that those rely on is checked here."""
    shape = tuple(integer(length, "each entry of shape", 0) for length in manifest["shape"])
    max_dim = integer(manifest["max_dim"], "max_dim", 0)
    bars, sample, dim = (_column(name, array(name)) for name in ("bars", "sample", "dim"))
    cells = _column("cells", array("cells")) if manifest["cells"] else None
    if not bars.shape == (*sample.shape, 2) == (*dim.shape, 2) == (len(bars), 2):
        raise ValueError("bars, sample and dim must have the shapes (n, 2), (n,) and (n,)")
    if cells is not None and (cells.ndim != 3 or cells.shape[:2] != bars.shape):
        raise ValueError(f"cells has shape {cells.shape}: it must be ({len(bars)}, 2, width)")
    if (row := first_invalid(bars)) is not None:
        raise invalid_bar(f"row {row}", bars[row])
    flags = bool(manifest["simplicial"]), bool(manifest["complete"])
    diagrams = Diagrams(bars, sample, dim, shape, max_dim, cells, *flags)
    if ((sample < 0) | (sample >= diagrams.size) | (dim < 0) | (dim > max_dim)).any():
        raise ValueError(f"a row lies outside the shape {shape} or the dimensions 0 to {max_dim}")
    steps = np.diff(sample)
    if ((steps < 0) | ((steps == 0) & (np.diff(dim) < 0))).any():
        raise ValueError("the rows are not in order of sample and dimension")
    return diagrams


def _column(name: str, array: np.ndarray) -> np.ndarray:
    """In this machine's byte order and in C order. No cast may change a value."""
    dtype = np.float64 if name == "bars" else np.int64
    return array.astype(dtype, order="C", casting="safe", copy=False)
