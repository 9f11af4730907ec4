"""NIfTI volumes, through nibabel."""

import zlib
from pathlib import Path

import numpy as np

from ..._core.extras import require
from .array import interpret
from .reading import Options, Reading, require_size


def read_nifti(path: Path, options: Options) -> Reading:
    options.allow("frame", "image", "a NIfTI file")
    nibabel, notes = require("nibabel", "images"), ["its axes are the voxel indices i, j and k"]
    damage = nibabel.filebasedimages.ImageFileError, nibabel.spatialimages.HeaderDataError
    try:
        voxels = nibabel.load(path).dataobj  # reads the header alone
        if voxels.dtype.kind not in "biuf":
            raise ValueError(f"it holds {voxels.dtype}: save one real channel with np.save")
        if options.frame == "all":
            raise ValueError("each of its frames is a whole volume: pick one with --frame N")
        require_size(voxels.shape[:3])
        later = voxels.shape[3:]  # time, and then the components of a vector
        frame = options.frames(int(np.prod(later)), notes, stackable=False)[0]
        values = np.array(voxels[(..., *np.unravel_index(frame, later))], np.float64, order="C")
    except (*damage, OSError, EOFError, zlib.error) as error:
        raise ValueError(f"it is damaged, or no NIfTI file ({error})".replace("\n", "")) from error
    if missing := np.count_nonzero(np.isnan(values)):
        notes.append(f"{missing} voxels are NaN, as outside a scan's field, and never enter")
        values[np.isnan(values)] = np.inf
    return interpret(values, "image", notes)
