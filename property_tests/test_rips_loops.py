"""Each of the `loops` of `Rips` and `DTMRips` represents its bar, as `test_loops.py` defines it."""

import math
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform

from pllay_ref import DTMRips, Rips, literal
from pllay_ref.persistence.rips import route
from property_tests.evidence import non_trivial
from property_tests.inputs import generators
from property_tests.test_loops import assert_simplicial

SHARES = st.sampled_from([1, 1, 0.2, 0.35])


def assert_loops(stage, x, lengths):
    """`lengths` is the condensed matrix. Edges enter by length, and then in C order."""
    pairs = list(combinations(range(len(x)), 2))
    order = [i for i in np.argsort(lengths, kind="stable") if lengths[i] <= stage.threshold]
    times = {pairs[i]: time for time, i in enumerate(order)}
    for triangle in combinations(range(len(x)), 3):
        times[triangle] = max(times.get(edge, math.inf) for edge in combinations(triangle, 2))
    cells = zip(*(part.tolist() for part in stage(x).critical(1)), strict=True)
    spans = [(times[tuple(birth)], times.get(tuple(death), math.inf)) for birth, death in cells]
    assert_simplicial(stage.loops(x), spans, times)


def between(lengths, share):
    """A threshold that keeps about this share of the edges, and is not within rounding of any."""
    return np.quantile(lengths, share, method="lower") + 1e-9


@non_trivial(0.6)
@given(rng=generators, levels=st.sampled_from([4, 10**6]), share=SHARES, dim=st.integers(1, 2))
def test_loops_of_a_matrix(rng, levels, share, dim):
    lengths = rng.integers(levels, size=14 * 13 // 2)
    assert_loops(Rips(dim, between(lengths, share), "precomputed"), squareform(lengths), lengths)


@non_trivial(0.6)
@given(rng=generators, side=st.sampled_from([4, 1000]), share=SHARES)
def test_loops_from_the_faces_of_a_cloud_in_the_plane(rng, side, share):
    cloud = rng.integers(2 * side, size=(24, 2))
    lengths = pdist(cloud)
    with route._FEW.forced(0), route._PLANE_FROM.forced(0):
        assert_loops(Rips(threshold=between(lengths[lengths < 3 * side], share)), cloud, lengths)


@non_trivial(0.5)
@given(rng=generators)
def test_loops_of_dtm_rips(rng):
    cloud = rng.normal(size=(14, 4))
    cloud /= np.linalg.norm(cloud, axis=1, keepdims=True)
    f = literal.dtm(cloud, np.ones(14), cloud, 0.2)
    assert_loops(DTMRips(0.2), cloud, pdist(cloud) + squareform(f[:, None] + f, checks=False))


@pytest.mark.parametrize(
    ("n", "d", "threshold"), [(700, 2, math.inf), (700, 3, 0.15), (150, 30, 9)]
)
def test_the_loops_of_some_rows_are_those_among_all(n, d, threshold):
    cloud, stage = np.random.default_rng(0).random((n, d)), Rips(threshold=threshold)
    every, births = stage.loops(cloud), stage(cloud).critical(1)[0]
    assert [loop[0].tolist() for loop in every] == births.tolist()
    some = stage.loops(cloud, [-1, 3])
    assert [loop.tolist() for loop in some] == [every[-1].tolist(), every[3].tolist()]
    assert stage.loops(cloud, []) == []
