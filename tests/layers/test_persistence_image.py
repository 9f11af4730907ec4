import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import norm

from pllay_ref import Diagrams, Grid, PersistenceImage, check_gradient, literal
from tests.layers.samples import batches, dims, generic

GRID = Grid([(0, 1), (0.1, 0.7)], (4, 3))


@given(
    batches,
    dims,
    st.sampled_from([0.02, 0.3]),
    st.sampled_from([0.25, 1]),
    st.sampled_from([np.inf, 0, 0.2]),
)
def test_equals_the_literal_twin(diagrams, dims, sigma, cap, reach):
    twin = [
        [
            literal.persistence_image(one.intervals(dim), *GRID.axes, sigma, cap, reach)
            for dim in dims
        ]
        for one in diagrams
    ]
    assert_allclose(PersistenceImage(GRID, sigma, cap, dims, reach)(diagrams), twin, atol=1e-13)


def test_agrees_with_persim():
    persim = pytest.importorskip("persim")
    bars = np.sort(np.random.default_rng(0).random((30, 2)))
    witness = persim.PersistenceImager(
        birth_range=(0, 1),
        pers_range=(0, 0.75),
        pixel_size=0.25,
        weight="linear_ramp",
        weight_params={"low": 0, "high": 1, "start": 0, "end": 0.4},
        kernel_params={"sigma": 0.2**2},
    )
    image = PersistenceImage(Grid([(0.125, 0.875), (0.125, 0.625)], (4, 3)), 0.2, 0.4, (0,))
    assert_allclose(image(Diagrams.from_intervals([bars]))[0], witness.transform(bars), rtol=1e-12)


def test_small_masses_keep_their_digits_on_both_sides():
    image = PersistenceImage(Grid([(-2, 2), (1, 101)], (5, 2)), 0.1, dims=(0,))
    y = image(Diagrams.from_intervals([[(0, 1)]]))[0, :, 0]
    assert_allclose(y[[0, -1]], norm.sf(15), rtol=1e-12)


@pytest.mark.parametrize("reach", [np.inf, 0])
def test_gradients(reach):
    assert (
        check_gradient(PersistenceImage(GRID, 0.2, 0.4, reach=reach), generic()).norms["input"]
        > 0.1
    )


@pytest.mark.parametrize("unit", [1e-150, 1e6])
def test_fit_gives_the_same_images_in_any_unit(unit):
    y = PersistenceImage.fit(generic())(generic())
    assert y.sum(axis=(2, 3)).min() > 1
    assert_allclose(PersistenceImage.fit(generic(unit))(generic(unit)), y, atol=1e-13)


def test_fit_takes_equal_births():
    diagrams = Diagrams.from_intervals([[(5, 7), (5, np.inf)]])
    assert PersistenceImage.fit(diagrams).grid.bounds == ((4, 6), (0, 2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: PersistenceImage((4, 4), 1), "must be a Grid"),
        (lambda: PersistenceImage(Grid([(0, 1)] * 2, (1, 4)), 1), "two nodes or more"),
        (lambda: PersistenceImage(GRID, 0), "sigma"),
        (lambda: PersistenceImage.fit(generic(), (10**6, 10**6))(generic()), "memory"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_blocks_of_bars_change_no_bit():
    bars = np.sort(np.random.default_rng(0).random((6, 2, 50, 2)))
    bars[::2, :, 7:] = 0
    diagrams = Diagrams.from_padded(bars)
    stage = PersistenceImage(Grid([(0, 1)] * 2, (2, 800)), 0.1, dims=(1, 0))  # 21 bars a block
    np.testing.assert_array_equal(stage(diagrams), [stage(one) for one in diagrams])
    twin = literal.persistence_image(diagrams[1].intervals(0), *stage.grid.axes, 0.1, 1)
    assert_allclose(stage(diagrams)[1, 1], twin, atol=1e-13)
    check_gradient(stage, diagrams)
