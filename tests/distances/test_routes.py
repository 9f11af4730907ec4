"""The routes for small diagrams, for large ones and for bars on a line give the same distances."""

from contextlib import ExitStack

import gudhi
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pllay_ref import bottleneck, literal, wasserstein
from pllay_ref._core.switches import Switch
from pllay_ref.distances import (
    bottleneck_search,
    pricing,
    problems,
    relabelling,
    simplex,
    transport,
)

from .samples import INF, KINDS, by_assignment, grounds, random_bars, tiny

SWITCHES = {
    f"{module.__name__}.{name}": switch
    for module in (bottleneck_search, pricing, relabelling, simplex, transport)
    for name, switch in vars(module).items()
    if isinstance(switch, Switch)
}


@pytest.fixture
def as_if_large():
    """Small diagrams take the way of large ones, where the other switches count."""
    with ExitStack() as stack:
        for switch in problems._FEW_FOR_BOTTLENECK, problems._FEW_FOR_WASSERSTEIN:
            stack.enter_context(switch.forced(switch.low))
        stack.enter_context(transport._AT_ONCE.forced(1))
        stack.enter_context(transport._KEPT.forced(1))
        stack.enter_context(bottleneck_search._VISITS_A_BAR.forced(0.2))
        yield


@pytest.mark.parametrize("end", ["low", "high"])
@pytest.mark.parametrize("name", SWITCHES)
def test_each_switch_of_the_large_route(name, end, as_if_large):
    with SWITCHES[name].forced(getattr(SWITCHES[name], end)):
        for seed, kind in enumerate(KINDS.values()):
            a, b = kind(random_bars(40, seed), random_bars(20 + 6 * seed, seed + 9))
            assert bottleneck(a, b) == pytest.approx(gudhi.bottleneck_distance(a, b, 0), abs=1e-14)
            for q, ground in (1, INF), (2.5, 2):
                expected = by_assignment(a, b, q, ground)
                assert wasserstein(a, b, q, ground) == pytest.approx(expected, rel=1e-13)


def test_the_search_for_pairs_ends_beside_a_single_bar(as_if_large):
    a, b = random_bars(4, 0) * (0, 0.1), np.array([[0.2, 0.4]])
    with transport._KEPT.forced(0):
        assert wasserstein(a, b) == pytest.approx(by_assignment(a, b, 1, INF), rel=1e-13)


@given(tiny, tiny, st.sampled_from([1, 2, 40, INF]), grounds, st.sampled_from([None, 0, 1]))
def test_the_large_route_against_the_enumeration(a, b, q, ground, shared):
    a, b = a.copy(), b.copy()
    if shared is not None:  # the bars share their birth or their death
        a[:, shared] = b[:, shared] = (-3, 12)[shared]
    with (
        problems._FEW_FOR_BOTTLENECK.forced(0),
        problems._FEW_FOR_WASSERSTEIN.forced(0),
        bottleneck_search._VISITS_A_BAR.forced(0.0),
    ):
        found = wasserstein(a, b, q, ground)
    assert found == pytest.approx(literal.wasserstein(a, b, q, ground), rel=1e-13, abs=0)


@pytest.mark.parametrize("seed", range(12))
def test_bottleneck_on_a_line_against_the_search_and_gudhi(seed):
    a = random_bars(300, seed) * (0, 1)
    b = random_bars(300 - 9 * (seed % 4), seed + 20) * (0, 1 + seed / 20)
    if seed % 3 == 1:
        a, b = -a[:, ::-1], -b[:, ::-1]
    if seed % 3 == 2:
        a, b = a.round(1), b.round(1)
    found = bottleneck(a, b), wasserstein(a, b, INF, 2)
    assert found[0] == pytest.approx(gudhi.bottleneck_distance(a, b, 0), rel=1e-14)
    with bottleneck_search._LINE.forced(bottleneck_search._LINE.high):
        assert found == (bottleneck(a, b), wasserstein(a, b, INF, 2))


@pytest.mark.parametrize("kind", KINDS)
def test_guesses_change_no_bottleneck_distance_at_a_size_that_needs_them(kind):
    a, b = KINDS[kind](random_bars(1500, 0), 1.1 * random_bars(1400, 1))
    found = bottleneck(a, b), wasserstein(a, b, INF, 2)
    with bottleneck_search._VISITS_A_BAR.forced(1e9):
        assert found == (bottleneck(a, b), wasserstein(a, b, INF, 2))


def test_bottleneck_of_many_scattered_bars_that_all_must_move():
    """The latest death must move by the shift, and no bar need move further."""
    a = np.round(2**30 * random_bars(5000, 0)) / 2**30 + (0, 3)
    assert bottleneck(a, np.add(a[::-1], (0, 0.125))) == 0.125


def test_bottleneck_of_many_bars_that_are_born_together():
    a = np.column_stack([np.zeros(200_000), 5 + np.random.default_rng(0).random(200_000)])
    b = a[::-1] * 1.2
    assert bottleneck(a, b) == b.max() - a.max()
