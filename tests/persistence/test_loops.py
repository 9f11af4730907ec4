"""The form and the length of loops. Their definition is a property test."""

import tracemalloc

import numpy as np
import pytest

from pllay_ref import Alpha, Cubical, LimitError, LowerStar, Rips, Simplicial, closure
from pllay_ref._core.limits import allowance
from pllay_ref.persistence import cycles

NOISE = np.random.default_rng(0).random((9, 9))


def test_rows_pick_loops():
    every = [loop.tolist() for loop in Cubical(2).loops(NOISE)]
    assert len(every) == len(Cubical(2)(NOISE).intervals(1)) > 3
    for rows in ([2, 0, 2], [-1], [], range(3), np.arange(len(every)) % 2 == 0):
        chosen = np.arange(len(every))[rows] if len(rows) else []
        assert [a.tolist() for a in Cubical(2).loops(NOISE, rows)] == [every[i] for i in chosen]


@pytest.mark.parametrize(
    ("stage", "x", "rows", "error", "message"),
    [
        (Cubical(2), NOISE[None], None, ValueError, "one sample, not a batch"),
        (Cubical(2), NOISE, [99], ValueError, "bars of H1"),
        (Cubical(2), NOISE, 0, TypeError, "such as"),
        (Cubical(2), NOISE, [0.5], TypeError, "whole numbers"),
        (Alpha(0), NOISE[:, :2], None, ValueError, "was not computed"),
    ],
)
def test_bad_arguments(stage, x, rows, error, message):
    with pytest.raises(error, match=message):
        stage.loops(x, rows)


def test_no_bars_give_no_loops():
    assert Cubical(1, max_dim=1).loops([0, 1, 0]) == []
    assert Alpha().loops([[0.0], [1.0]]) == []
    assert LowerStar([(0,)]).loops([0]) == Simplicial([(0,)]).loops([0]) == []


def test_each_of_two_holes_gets_its_own_rim_in_walking_order():
    image = np.zeros((7, 11))
    image[1:6, 1:6] = image[3, 6:10] = 9
    image[3, 0] = 1
    image[3, 6] = 0
    loops = Cubical(2, construction="V").loops(image)
    assert [len(loop) for loop in loops] == [12, 24]
    for loop in loops:
        assert (loop[:, 1] == np.roll(loop[:, 0], -1, axis=0)).all()


def test_a_loop_around_an_island_with_a_deeper_hole_has_two_pieces():
    rings = np.abs(np.indices((7, 7)) - 3).max(axis=0)
    image = np.array([9.0, 0, 5, 1])[rings]
    assert Cubical(2)(image).intervals(1).tolist() == [[0, 9], [1, 5]]
    inner, moat = Cubical(2).loops(image)
    assert set(rings[tuple(inner[:, 0].T)]) == {1}
    assert set(rings[tuple(moat[:, 0].T)]) == {1, 3}


def test_an_essential_loop_is_the_shortest_that_its_birth_closes():
    edges = [(i, i + 1) for i in range(9)] + [(1, 8), (0, 9)]
    stage = Simplicial([(v,) for v in range(10)] + edges)
    assert [len(loop) for loop in stage.loops(np.arange(21))] == [8, 4]
    assert stage.loops(np.arange(21))[1].tolist() == [[0, 9], [9, 8], [8, 1], [1, 0]]
    assert len(LowerStar(closure(edges)).loops(np.arange(10))) == 2


@pytest.mark.parametrize("block", [1, 20])
def test_blocks_change_no_loop(block):
    cloud = np.random.default_rng(0).random((250, 2))
    for stage, x in (Cubical(2), NOISE), (Rips(), cloud), (Alpha(), cloud):
        whole = [loop.tolist() for loop in stage.loops(x)]
        with cycles._BLOCK.forced(block):
            assert [loop.tolist() for loop in stage.loops(x)] == whole


def ladder(rungs):
    """Each loop holds the one after it, so their edges are quadratic in the points."""
    x, y = np.linspace(1, 0.6, rungs).cumsum(), np.linspace(0.55, 0.6, rungs)
    return np.r_[np.c_[x, y], np.c_[x, -y], [[x[-1] + 0.3, 0]]]


def test_loops_that_fill_several_blocks_equal_those_of_one():
    loops = Rips().loops(ladder(400))
    assert sum(map(len, loops)) > 2 * cycles._BLOCK.value
    with cycles._BLOCK.forced(cycles._BLOCK.high):
        for ours, whole in zip(loops, Rips().loops(ladder(400)), strict=True):
            np.testing.assert_array_equal(ours, whole)


def test_nested_loops_keep_to_the_memory_limit():
    Rips().loops(ladder(150))  # compiling is not counted
    tracemalloc.start()
    try:
        with allowance(1, 2**25):
            assert sum(map(len, Rips().loops(ladder(600)))) > 600**2
            with pytest.raises(LimitError, match="pass fewer rows"):
                Rips().loops(ladder(3000))
        assert tracemalloc.get_traced_memory()[1] < 2**25
    finally:
        tracemalloc.stop()


def test_too_many_loops_of_a_complex_are_refused():
    ring = LowerStar.on_closure([(v, (v + 1) % 1000) for v in range(1000)])
    with allowance(1, 2**22), pytest.raises(LimitError, match="pass fewer rows"):
        ring.loops(np.arange(1000), rows=[0] * 100)
