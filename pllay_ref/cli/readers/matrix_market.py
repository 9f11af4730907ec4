"""Matrix Market files, through SciPy. A sparse one is a graph, and a dense one is an array."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import mminfo, mmread

from .array import from_array
from .graph import MAX_VERTICES
from .reading import Options, Reading, require_size

_WHOLE, _REAL = r"[-+]?\d+", r"[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)"
_VALUES = {"pattern": [], "integer": [_WHOLE], "unsigned-integer": [_WHOLE], "complex": [_REAL] * 2}


def read_matrix_market(path: Path, options: Options) -> Reading:
    rows, columns, entries, layout, field, _ = mminfo(path)
    require_size((entries,))
    if layout == "array":
        return from_array(np.asarray(_entries(path, layout, field)), options)
    options.allow("", "distances graph", "a sparse Matrix Market file")
    if not 0 < rows == columns <= MAX_VERTICES or field == "complex":
        raise ValueError(
            f"it is a {field} Matrix Market file of {rows} × {columns}, but distances are real and "
            f"square, with at most {MAX_VERTICES:,} rows: save mmread(FILE).toarray() with np.save"
        )
    note = "a sparse Matrix Market file: a missing entry is no edge"
    if field == "pattern":
        note += ", and each edge has length 1"
    matrix = _entries(path, layout, field).astype(np.float64)
    places, counts = np.unique(matrix.row.astype(np.int64) * rows + matrix.col, return_counts=True)
    if (counts > 1).any():  # SciPy would add their lengths up
        i, j = divmod(int(places[counts.argmax()]), rows)
        raise ValueError(
            f"it gives the entry ({i + 1}, {j + 1}) twice: list each once, and in a symmetric "
            "file only those of one triangle"
        )
    return Reading("distances", matrix, [f"the distances between {rows} points", note])


def _entries(path: Path, layout: str, field: str) -> Any:
    """`mmread`, once each line is checked: it drops what follows a number, and takes 1,5 for 1."""
    numbers = [_WHOLE] * 2 * (layout == "coordinate") + _VALUES.get(field, [_REAL])
    is_entry = re.compile(r"\s+".join(numbers), re.IGNORECASE).fullmatch
    with path.open(encoding="latin-1") as file:
        lines = (
            (n, text) for n, line in enumerate(file, 1) if (text := line.partition("%")[0].strip())
        )
        next(lines, None)  # the sizes
        for n, text in lines:
            if not is_entry(text):
                raise ValueError(
                    f"line {n}, {text[:40]!r}, is no entry of its header's kind, {layout} {field}: "
                    "correct the header or the line, and write numbers as 15, 1.5 or 1.5e3"
                )
    return mmread(path)
