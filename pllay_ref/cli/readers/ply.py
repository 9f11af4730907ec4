"""PLY files of points, through trimesh."""

from pathlib import Path

import numpy as np

from ..._core.extras import require
from .array import interpret
from .reading import Options, Reading, require_size
from .refusals import MESH


def read_ply(path: Path, options: Options) -> Reading:
    options.allow("", "points", "a PLY file")
    require_size((path.stat().st_size // 8,))
    load = require("trimesh.exchange.ply", "ply").load_ply
    try:
        with path.open("rb") as file:
            content = load(file, skip_materials=True)
        points = np.array(content["vertices"], np.float64)
    except (ValueError, LookupError, TypeError) as error:
        raise ValueError(
            f"it is a damaged PLY file ({error}): save its vertices alone, as a table"
        ) from error
    elements = content["metadata"]["_ply_raw"]
    if elements.get("face", {}).get("length"):
        raise ValueError(f"{MESH}, such as trimesh.load(FILE).vertices")
    if len(points) != (announced := elements["vertex"]["length"]):
        raise ValueError(f"it announces {announced} points, but {len(points)} follow")
    return interpret(points, "points", ["the x, y and z of a PLY file without faces"])
