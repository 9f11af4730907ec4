import numpy as np
import pytest

from pllay_ref import Diagrams, Flatten, Landscape, Sequential, bar_influence

BARS = Diagrams.from_intervals([[(0, 6), (0, 5), (0, 1)], [(2, 4)]])
HEAD = Sequential(Landscape([3], k_max=1), Flatten(3))  # it gives the scores 3 and 1


@pytest.mark.parametrize(("direction", "expected"), [(None, [0, 0, 1, -1]), ([0, 2], [0, 0, 0, 2])])
def test_influence_is_what_the_score_loses_without_the_bar(direction, expected):
    assert bar_influence(HEAD, BARS, direction).tolist() == expected


def test_only_the_longest_of_each_dimension_are_tried():
    head = Landscape([0.5], k_max=3)
    assert bar_influence(head, BARS, np.ones((2, 3, 1)), top=2).tolist() == [0, 0.5, 0.5, 0]


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="pick a sample"):
        bar_influence(HEAD, Diagrams.stack([BARS]))
    with pytest.raises(ValueError, match="direction has shape"):
        bar_influence(HEAD, BARS, [1])


def test_the_component_that_every_sample_has_is_not_tried():
    bars = Diagrams.from_intervals([[(0, np.inf), (1, np.inf)], [(1, np.inf)]])
    assert bar_influence(Landscape([3], k_max=2), bars, np.ones((2, 2, 1))).tolist() == [0, 2, 2]
