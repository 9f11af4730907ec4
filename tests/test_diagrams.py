import pickle

import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_array_equal

from pllay_ref import Cubical, Diagrams, bottleneck

IMAGES = np.random.default_rng(0).random((3, 4, 5, 6))


def assert_same(a, b):
    assert a.shape == b.shape
    for column in ("bars", "sample", "dim", "cells"):
        assert_array_equal(getattr(a, column), getattr(b, column))


@pytest.mark.parametrize(
    "index",
    [
        1,
        -1,
        (2, 3),
        np.s_[::-1],
        np.s_[:, 1:3],
        np.s_[:0],
        np.s_[None, 1],
        [2, 0, 2],
        ([0, 1], [3, 3]),
        np.array([True, False, True]),
        np.eye(3, 4, dtype=bool),
    ],
    ids=str,
)
def test_indexing_follows_numpy(index):
    assert_same(Cubical(2)(IMAGES)[index], Cubical(2)(IMAGES[index]))


def test_length_iteration_and_stacking():
    diagrams = Cubical(2)(IMAGES)
    assert len(diagrams) == 3
    assert_same(Diagrams.stack(diagrams), diagrams)
    assert_same(diagrams[..., 0], diagrams[:, 0])
    assert len(Diagrams.stack([])) == 0
    with pytest.raises(IndexError):
        diagrams[3]
    with pytest.raises(TypeError, match="no len"):
        len(diagrams[0, 0])


def test_the_padded_form_comes_back_in_any_order():
    diagrams = Cubical(2)(IMAGES)
    padded = diagrams.padded()
    assert padded.shape[:3] == (3, 4, 2)
    filling = np.broadcast_to([[nan, nan], [7, 7], [inf, inf]], (3, 4, 2, 3, 2))
    found = Diagrams.from_padded(np.concatenate([padded, filling], axis=-2)[..., ::-1, :])
    assert found.shape == (3, 4)
    for column in ("bars", "sample", "dim"):
        assert_array_equal(getattr(found, column), getattr(diagrams, column))


def test_intervals_are_sorted_and_lose_length_zero():
    diagrams = Diagrams.from_intervals([[[1, 2], [0, inf], [3, 3], [0, 1]], []])
    assert diagrams.intervals(0).tolist() == [[0, 1], [0, inf], [1, 2]]
    assert diagrams.intervals(1).shape == (0, 2)
    empty = Diagrams.from_intervals([[], []])
    assert Diagrams.from_padded(empty.padded()).max_dim == 1


def test_diagrams_cannot_be_written_to():
    diagrams = Cubical(2)(IMAGES)
    for copy in (diagrams, diagrams[0], pickle.loads(pickle.dumps(diagrams))):
        with pytest.raises(ValueError, match="read-only"):
            copy.bars[0] = 0


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_largest_float_stands_for_no_death(dtype):
    largest = np.finfo(dtype).max
    bars = np.array([[0, largest], [1, 2], [largest, largest]], dtype)
    for diagrams in Diagrams.from_intervals([bars]), Diagrams.from_padded(bars[None]):
        assert diagrams.bars.tolist() == [[0, np.inf], [1, 2]]
    assert bottleneck(bars[:2], [[0.5, np.inf], [1, 2]]) == 0.5


def test_diagrams_need_a_dimension():
    with pytest.raises(ValueError, match="intervals is empty"):
        Diagrams.from_intervals([])


def test_new_bars_must_be_as_many_as_the_old():
    with pytest.raises(ValueError, match="it must be"):
        Diagrams.from_intervals([[(0, 1), (0, 2)]]).with_bars([[0, 1]])


def test_chunks_join_to_the_whole():
    images = np.random.default_rng(0).random((7, 2, 5, 5))
    whole = Cubical(2)(images)
    joined = Diagrams.concatenate(map(Cubical(2), np.split(images, [3, 3, 4])))
    np.testing.assert_equal(vars(joined), vars(whole))
    np.testing.assert_equal(
        vars(Diagrams.concatenate([Diagrams.stack([]), whole[:, 0]])), vars(whole[:, 0])
    )
    assert Diagrams.concatenate([]).shape == (0,)


def test_batches_that_do_not_join():
    batch = Cubical(2)(np.zeros((3, 2, 4, 4)))
    with pytest.raises(ValueError, match=r"batches\[1\] has batch shape \(3,\)"):
        Diagrams.concatenate([batch, batch[:, 0]])
    with pytest.raises(ValueError, match="with dimensions up to 1"):
        Diagrams.concatenate([batch, Cubical(1)(np.zeros((3, 2, 4)))])
    with pytest.raises(ValueError, match=r"Diagrams\.stack"):
        Diagrams.concatenate([batch[0, 0]] * 2)
    with pytest.raises(TypeError, match="each of batches"):
        Diagrams.concatenate([batch.padded()])
