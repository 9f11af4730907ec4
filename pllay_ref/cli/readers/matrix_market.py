"""Matrix Market files, through SciPy. A sparse one is a graph, and a dense one is an array."""

from pathlib import Path

import numpy as np
from scipy.io import mminfo, mmread

from .array import from_array
from .graph import MAX_VERTICES
from .reading import Options, Reading, require_size


def read_matrix_market(path: Path, options: Options) -> Reading:
    rows, columns, entries, layout, field, _ = mminfo(path)
    require_size((entries,))
    if layout == "array":
        return from_array(np.asarray(mmread(path)), options)
    options.allow("", "distances graph", "a sparse Matrix Market file")
    if not 0 < rows == columns <= MAX_VERTICES or field == "complex":
        raise ValueError(
            f"it is a {field} Matrix Market file of {rows} × {columns}, but distances are real and "
            f"square, with at most {MAX_VERTICES:,} rows: save mmread(FILE).toarray() with np.save"
        )
    note = "a sparse Matrix Market file: a missing entry is no edge"
    if field == "pattern":
        note += ", and each edge has length 1"
    matrix = mmread(path).astype(np.float64)
    places, counts = np.unique(matrix.row.astype(np.int64) * rows + matrix.col, return_counts=True)
    if (counts > 1).any():  # SciPy would add their lengths up
        i, j = divmod(int(places[counts.argmax()]), rows)
        raise ValueError(
            f"it gives the entry ({i + 1}, {j + 1}) twice: list each once, and in a symmetric "
            "file only those of one triangle"
        )
    return Reading("distances", matrix, [f"the distances between {rows} points", note])
