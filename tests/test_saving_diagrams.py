import io
import json
import os
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from pllay_ref import (
    Alpha,
    Cubical,
    Diagrams,
    LimitError,
    LowerStar,
    Rips,
    closure,
    load,
    save,
    set_memory_limit,
)

POINTS = np.random.default_rng(0).random((2, 3, 12, 2))
SMALL = Diagrams(
    np.array([[0.0, 1.0], [2.0, np.inf]]),
    np.arange(2),
    np.array([1, 0]),
    (2,),
    1,
    np.ones((2, 2, 1), int),
)
MADE = {
    "images": lambda: Cubical(2)(POINTS),
    "one cloud": lambda: Rips(2)(POINTS[0, 0]),
    "simplices": lambda: Alpha()(POINTS[0]),
    "complete": lambda: LowerStar(closure([(0, 1), (1, 2), (0, 2)]))([0, 2, 1]),
    "no cells": lambda: Diagrams.from_intervals([[], [(0, 1)], []]),
    "no samples": lambda: Cubical(2)(POINTS[:0]),
    "no bars": lambda: Diagrams.from_padded(np.zeros((4, 2, 0, 2))),
    "moved": lambda: SMALL.with_bars([[3, 3], [-0.0, 5e-324]]),
    "the largest floats": lambda: Cubical(1)([0, np.finfo(float).max, 1]),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "bars.pllay"


def bits(diagrams):
    return {
        name: (x.shape, x.dtype, x.tobytes(), x.flags.writeable) if isinstance(x, np.ndarray) else x
        for name, x in vars(diagrams).items()
    }


def rewrite(path, **changes):
    with np.load(path) as file:
        arrays = {
            name: changes.pop(name, file[name]) for name in ("bars", "sample", "dim", "cells")
        }
        manifest = json.loads(file["diagrams.json"]) | changes
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("diagrams.json", json.dumps(manifest))
        for name, array in arrays.items():
            np.save(member := io.BytesIO(), array)
            archive.writestr(f"{name}.npy", member.getvalue())


@pytest.mark.parametrize("name", MADE)
def test_diagrams_come_back_bit_for_bit(name, path):
    diagrams = MADE[name]()
    save(diagrams, path)
    assert bits(load(path)) == bits(diagrams)


def test_no_damaged_byte_and_no_truncation_gives_other_diagrams(path):
    save(SMALL, path)
    good, refused = path.read_bytes(), 0
    for i in range(len(good)):
        for content in good[:i], good[:i] + bytes([good[i] ^ 1]) + good[i + 1 :]:
            path.write_bytes(content)
            try:
                assert bits(load(path)) == bits(SMALL)
            except ValueError as error:
                assert "damaged" in str(error)
                refused += 1
    assert refused > 1.5 * len(good)


def test_another_writer_may_use_other_layouts(path):
    save(SMALL, path)
    rewrite(path, bars=np.asfortranarray(SMALL.bars, ">f4"), dim=SMALL.dim.astype(np.uint8))
    assert bits(load(path)) == bits(SMALL) and load(path).bars.flags.c_contiguous


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 2}, "newer pllay_ref.*upgrade"),
        ({"format": "pllay_ref stage"}, "another format"),
        ({"bars": [[0, 1], [2, np.nan]]}, "row 1 has the bar"),
        ({"bars": [[0, 1]]}, "shapes"),
        ({"bars": SMALL.bars.astype(object)}, "allow_pickle"),
        ({"sample": [0.0, 0.5]}, "cast"),
        ({"sample": [1, 0]}, "not in order"),
        ({"sample": [0, 0]}, "not in order"),
        ({"sample": [-1, 0]}, "outside"),
        ({"shape": [1]}, "outside"),
        ({"shape": [-2, -1]}, "at least 0"),
        ({"max_dim": 0}, "outside"),
        ({"cells": np.ones((2, 2), int)}, "cells has shape"),
    ],
)
def test_a_table_that_is_no_diagrams_does_not_load(changes, message, path):
    save(SMALL, path)
    rewrite(path, **changes)
    with pytest.raises(ValueError, match=message):
        load(path)


def test_what_would_not_load_leaves_the_old_file(path):
    path.write_bytes(b"old")
    with pytest.raises(ValueError, match="would not load"):
        save(replace(SMALL, shape=(1,)), path)
    with pytest.raises(TypeError, match=r"Diagrams\.stack"):
        save([SMALL], path)
    assert path.read_bytes() == b"old" and os.listdir(path.parent) == [path.name]


def test_a_file_past_the_memory_limit_is_refused(path):
    save(Diagrams.from_intervals([np.tile([0, 1], (2**14, 1))]), path)
    set_memory_limit(2**20)
    try:
        with pytest.raises(LimitError, match="loading"):
            load(path)
    finally:
        set_memory_limit(None)
