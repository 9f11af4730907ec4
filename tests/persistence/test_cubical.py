import tracemalloc

import gudhi
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy import inf
from numpy.testing import assert_array_equal

from pllay_ref import Cubical, Negate, check_gradient, literal
from pllay_ref._core.limits import allowance
from pllay_ref.persistence.cubical import flow, volume
from pllay_ref.persistence.cubical.stage import _BLOCK

TIED = st.sampled_from([0.0, -0.0, 1.0, 2.0, 3.0, inf])
EXTREME = st.sampled_from([-1.7e308, -1.0, -5e-324, 0.0, 5e-324, 1e-200, 1.0, 1 + 2e-16, 1.7e308])
POLICIES = st.sampled_from(["keep", "drop", "max"])


def assert_literal(image, max_dim=None, construction="T", essential="keep"):
    diagrams = Cubical(image.ndim, max_dim, construction, essential)(image)
    twin = literal.cubical(image, max_dim, construction, essential)
    assert len(diagrams.bars) == sum(len(part.intervals) for part in twin)
    for dim, part in enumerate(twin):
        assert_array_equal(diagrams.intervals(dim), part.intervals)
        assert_array_equal(diagrams.critical(dim), (part.births, part.deaths))


@pytest.mark.parametrize("construction", "TV")
@pytest.mark.parametrize(("ndim", "longest"), [(1, 12), (2, 7), (3, 4)])
@given(data=st.data(), essential=POLICIES)
def test_equals_the_literal_twin(data, ndim, longest, construction, essential):
    shape = data.draw(st.tuples(*[st.integers(1, longest)] * ndim))
    values = data.draw(st.sampled_from([TIED, EXTREME, st.floats(-9, 9)]))
    image = data.draw(arrays(float, shape, elements=values, fill=st.nothing()))
    assert_literal(image, data.draw(st.integers(0, ndim)), construction, essential)


@pytest.mark.parametrize("construction", "TV")
@pytest.mark.parametrize("shape", [(14, 11), (5, 6, 5), (3, 3, 4, 3), (4, 1, 5), (1, 1, 6)])
@pytest.mark.parametrize("levels", [2, 5, 10**6])
def test_cells_of_larger_images_equal_the_twins(shape, construction, levels):
    random = np.random.default_rng(levels)
    image = np.where(random.random(shape) < 0.1, inf, random.integers(0, levels, shape))
    assert_literal(image, construction=construction)


@pytest.mark.parametrize("construction", "TV")
def test_every_neighbourhood_and_the_most_bars(construction):
    rings = (np.arange(256)[:, None] >> np.arange(8)) & 1
    for image in np.insert(2.0 * rings, 4, 1.0, axis=1).reshape(-1, 3, 3):
        assert_literal(image, construction=construction)
    for shape in [(1, 9), (2, 7), (7, 7)]:
        board = np.indices(shape).sum(axis=0) % 2 * 1.0
        assert_literal(board, construction=construction)
        assert_literal(1 - board, construction=construction)


@pytest.mark.parametrize("construction", "TV")
@pytest.mark.parametrize("dark", [0.3, 0.5, 0.7])
def test_binary_noise_whose_flows_are_cut_short_agrees_with_gudhi(construction, dark, monkeypatch):
    unmatched = []

    def counting(matching, columns, rows, way):
        matrix = flow.morse_matrix(matching, columns, rows, way)
        unmatched.append(len(matrix.columns) - len(columns))
        return matrix

    monkeypatch.setattr(volume, "morse_matrix", counting)
    random = np.random.default_rng(0)
    # A slope in C order keeps the order of the plateaus, and makes every pair a bar.
    image = (random.random((24, 24, 24)) > dark) + np.arange(24**3).reshape(24, 24, 24) / 1e5
    assert_gudhi(image, construction)
    assert sum(unmatched) > 0


def test_flows_start_again_when_their_sets_run_out_of_room(monkeypatch):
    follow, counts = flow._follow, []
    monkeypatch.setattr(flow, "_follow", lambda *given: counts.append(follow(*given)) or counts[-1])
    with flow._ROOM.forced(0):
        assert_gudhi(np.random.default_rng(0).random((12, 12, 12)), "V")
    assert -1 in counts


def test_four_axes_whose_flows_are_cut_short():
    image = np.random.default_rng(45).random((6, 6, 6, 6))
    assert len(Cubical(4)(image).intervals(1)) == 107
    assert_gudhi(image, "T")


@pytest.mark.parametrize("construction", "TV")
@pytest.mark.parametrize("shape", [(7, 7, 7), (4, 4, 4, 4), (3, 3, 4, 3, 3)])
def test_unmatching_changes_no_pair_of_critical_blocks(shape, construction, monkeypatch):
    def critical_pairs(longest):
        found = []

        def noting(matching, columns, rows, downward):
            pairs = reduced(matching, columns, rows, downward)
            critical = np.isin(pairs[:, 0], columns)
            assert_array_equal(np.isin(pairs[:, 1], rows), critical)
            found.extend(pairs[critical].tolist())
            unmatched[longest] += np.sum(~critical)
            return pairs

        monkeypatch.setattr(volume, "_reduced", noting)
        with flow._LONGEST.forced(longest):
            Cubical(len(shape), construction=construction)(images)
        return sorted(found)

    reduced, unmatched = volume._reduced, {1: 0, 4096: 0}
    images = np.random.default_rng(0).random((5, *shape))
    assert critical_pairs(1) == critical_pairs(4096)
    assert unmatched[1] > unmatched[4096] == 0


@pytest.mark.parametrize("construction", "TV")
@pytest.mark.parametrize("shape", [(900,), (90, 130), (17, 20, 15), (6, 7, 6, 5), (3, 4, 3, 4, 3)])
@pytest.mark.parametrize("levels", [3, 10**9])
def test_agrees_with_gudhi(shape, construction, levels):
    image = np.random.default_rng(1).integers(0, levels, shape) / levels
    assert_gudhi(image, construction)


def assert_gudhi(image, construction):
    cells = "top_dimensional_cells" if construction == "T" else "vertices"
    witness = gudhi.CubicalComplex(**{cells: image})
    witness.compute_persistence(homology_coeff_field=2)
    diagrams = Cubical(image.ndim, construction=construction)(image)
    for dim in range(image.ndim):
        expected = sorted(witness.persistence_intervals_in_dimension(dim).tolist())
        assert diagrams.intervals(dim).tolist() == expected


@pytest.mark.parametrize(
    ("construction", "values", "h0", "h1"),
    [
        (
            "T",
            [[0, 2, 1, 3, 2], [0, 0, 2, 2, 1], [0, 2, 3, 3, 1], [0, 0, 1, 0, 3]],
            [[0, 1], [0, inf]],
            [[2, 3]],
        ),
        ("T", [[0, 1]], [[0, inf]], []),
        ("T", [[7, 7, 7], [7, 7, 7]], [[7, inf]], []),
        ("T", [[-2, 0, -1]], [[-2, inf], [-1, 0]], []),
        ("T", [[0, 1], [1, 0]], [[0, inf]], []),
        ("V", [[0, 1], [1, 0]], [[0, 1], [0, inf]], []),
        ("T", [[1, 1, 1], [1, inf, 2], [1, 1, 1]], [[1, inf]], [[2, inf]]),
        ("T", [[inf, inf]], [], []),
    ],
)
def test_known_diagrams(construction, values, h0, h1):
    diagrams = Cubical(2, construction=construction)(values)
    assert [diagrams.intervals(dim).tolist() for dim in (0, 1)] == [h0, h1]


@pytest.mark.parametrize(
    "view",
    [
        np.transpose,
        np.asfortranarray,
        lambda a: a[::-2, ::3],
        lambda a: a.astype(">f4"),
        lambda a: a.astype(np.uint8),
        lambda a: a > 3,
        lambda a: np.broadcast_to(a[0], (3, 12)),
        lambda a: a.astype(object),
    ],
)
def test_layout_and_dtype_change_nothing(view):
    image = view(np.random.default_rng(0).integers(0, 8, (9, 12)).astype(float))
    found, plain = Cubical(2)(image), Cubical(2)(image.tolist())
    assert_array_equal(found.bars, plain.bars)
    assert_array_equal(found.cells, plain.cells)


@pytest.mark.parametrize("shapes", [[(5, 4), (1, 7), (6, 6)], [(3, 4, 3), (1, 5, 4), (4, 4, 4)]])
def test_a_ragged_batch_is_its_samples(shapes):
    random = np.random.default_rng(0)
    images = [random.random(shape) for shape in shapes]
    stage = Cubical(len(shapes[0]))
    diagrams, pullback = stage.vjp(images)
    gradients = pullback(np.ones_like(diagrams.bars)).input
    for image, found, gradient in zip(images, diagrams, gradients, strict=True):
        alone, back = stage.vjp(image)
        assert_array_equal(found.cells, alone.cells)
        assert_array_equal(gradient, back(np.ones_like(alone.bars)).input)
        assert_array_equal(image[tuple(found.critical(0)[0].T)], found.intervals(0)[:, 0])


@pytest.mark.parametrize("essential", ["keep", "drop", "max"])
@pytest.mark.parametrize("shape", [(9,), (5, 6), (4, 4, 4)])
def test_gradient(shape, essential):
    images = np.random.default_rng(0).random((2, *shape))
    images[0].flat[3] = inf
    check = check_gradient(Cubical(len(shape), essential=essential), images)
    assert check.norms["input"] > 0
    assert not check.kinks


@pytest.mark.parametrize("shape", [(60, 60), (16, 16, 16)])
def test_the_planned_memory_covers_a_batch_that_is_full_of_bars(shape):
    places = np.indices(shape)
    board = places.sum(axis=0) % 2 * (1 + places[0] % 2)
    images = board + np.random.default_rng(0).random((50, *shape)) / 2
    stage = Cubical(len(shape), construction="V")
    stage(images[:1])  # compiling is not counted
    tracemalloc.start()
    try:
        with allowance(1, None):
            assert len(stage(images).bars) > 0.7 * images.size
        assert tracemalloc.get_traced_memory()[1] < sum(stage._plan(images))
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("shape", [(784,), (28, 28)])
def test_a_batch_that_fills_several_blocks_equals_each_sample_alone(shape):
    x, stage = np.random.default_rng(0).random((300, *shape)), Cubical(len(shape))
    assert x.size > 3 * _BLOCK.value
    with allowance(1, None):
        together = stage(x)
    for ours, alone in zip(together, map(stage, x), strict=True):
        for name in "bars", "dim", "cells":
            assert_array_equal(getattr(ours, name), getattr(alone, name))


def test_a_pixel_that_ends_two_bars_gets_both_gradients():
    diagrams, pullback = Cubical(2, essential="max").vjp([[0, 5, 1]])
    assert diagrams.bars.tolist() == [[0, 5], [1, 5]]
    assert pullback([[1, 10], [100, 1000]]).input.tolist() == [[1, 1010, 100]]


def test_an_essential_death_takes_no_gradient():
    diagrams, pullback = Cubical(1).vjp([3, 4])
    assert diagrams.critical(0)[1].tolist() == [[-1]]
    assert pullback(diagrams.bars).input.tolist() == [3, 0]


def test_negate_gives_superlevel_sets_and_keeps_masks():
    assert Negate()(np.array([200, 0], np.uint8)).tolist() == [-200, 0]
    y, pullback = Negate().vjp([1, inf, 3])
    assert Cubical(1)(y).bars.tolist() == [[-3, inf], [-1, inf]]
    assert pullback([1, 1, 1]).input.tolist() == [-1, 0, -1]
