"""`diagrams.pllay` holds the `Diagrams` of two filtrations of a triangle, in format version 1."""

from pathlib import Path

from numpy import inf

from pllay_ref import load


def test_saved_diagrams_open_whole():
    diagrams = load(Path(__file__).parent / "diagrams.pllay")
    assert (diagrams.shape, diagrams.max_dim, diagrams.complete) == ((2,), 2, True)
    assert diagrams.bars.tolist() == [[0, inf], [1, 3], [2, 4], [5, 6], [0, inf], [0.5, 7]]
    assert diagrams.sample.tolist() == [0, 0, 0, 0, 1, 1]
    assert diagrams.dim.tolist() == [0, 0, 0, 1, 0, 1]
    assert [cells.tolist() for cells in diagrams[0].critical(1)] == [[[1, 2]], [[0, 1, 2]]]
