"""The stability of diagrams, on which Theorem 4.2 builds.

For cubical filtrations d_B is at most the sup-norm change (Cohen-Steiner, Edelsbrunner and Harer,
2007). For Rips with no threshold it is at most twice the Hausdorff distance (Chazal, de Silva and
Oudot, 2014).
"""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pllay_ref import Cubical, Rips
from property_tests.evidence import assert_at_most, assert_attains, non_trivial
from property_tests.inputs import bottlenecks, generators, hausdorff, nearby, tables


@st.composite
def images(draw, shapes):
    """Few levels or many, and sometimes a mask."""
    rng, shape = draw(generators), draw(st.sampled_from(shapes))
    levels = draw(st.sampled_from([1000, 2, 5]))
    image = rng.integers(0, levels + 1, shape) / levels
    return np.where(rng.random(shape) < draw(st.sampled_from([0, 0, 0.15])), np.inf, image)


@pytest.mark.parametrize("construction", ["T", "V"])
@pytest.mark.parametrize(
    "shapes", [[(5, 6), (8, 7), (9,), (1, 7)], [(4, 4, 4), (3, 5, 4)]], ids=["plane", "space"]
)
@non_trivial(0.7)
@given(data=st.data())
def test_cubical_diagrams_move_no_more_than_the_values(construction, shapes, data):
    first = data.draw(images(shapes))
    second = data.draw(nearby(first))
    stage = Cubical(first.ndim, construction=construction)
    change = np.abs(first[first < np.inf] - second[first < np.inf]).max(initial=0)
    assert_at_most(bottlenecks(stage(first), stage(second), range(first.ndim)), change, size=2)


def test_deepening_a_hole_attains_the_cubical_bound():
    ring = np.array([[0, 0, 0], [0, 1, 0], [0, 0, 0]])
    assert_attains(bottlenecks(Cubical(2)(ring), Cubical(2)(1.25 * ring), [1]), [0.25], size=2)


@st.composite
def clouds(draw):
    """Points anywhere, near a circle, or near an octahedron's corners: bars in H0, H1 and H2."""
    n, rng = draw(st.integers(6, 12)), draw(generators)
    angles = 2 * np.pi * np.arange(n) / n
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    corners = np.concatenate([np.eye(3), -np.eye(3)])[np.arange(n) % 6]
    shapes = [st.just(x + rng.uniform(-0.2, 0.2, x.shape)) for x in (circle, corners)]
    return draw(st.one_of(*shapes, tables((n, 2)), st.just(rng.uniform(-1, 1, (2 * n, 3)))))


@pytest.mark.parametrize("max_dim", [1, 2])
@non_trivial(0.4)
@given(data=st.data(), first=clouds(), extra=st.integers(0, 3))
def test_rips_diagrams_move_no_more_than_twice_the_hausdorff_distance(max_dim, data, first, extra):
    second = data.draw(nearby(np.concatenate([first[::-1], first[:extra]])))
    second *= data.draw(st.sampled_from([1.01, 1, 0.9]))
    distances = bottlenecks(Rips(max_dim)(first), Rips(max_dim)(second), range(max_dim + 1))
    assert_at_most(distances, 2 * hausdorff(first, second), size=4)


def test_widening_a_square_attains_the_rips_bound():
    square = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])
    distance = bottlenecks(Rips()(square), Rips()(1.125 * square), [1])
    assert_attains(distance, [2 * hausdorff(square, 1.125 * square)], size=4)


def test_a_threshold_voids_the_rips_bound():
    stage = Rips(threshold=1)
    assert bottlenecks(stage([[0], [1]]), stage([[0], [1.000001]]), [0]) == np.inf
