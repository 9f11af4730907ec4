import pickle

import numpy as np
import pytest
from hypothesis import given

from pllay_ref import Extended, LowerStar, Simplicial, check_gradient, load, save
from pllay_ref.literal.simplicial import lower_star, simplicial
from pllay_ref.persistence.simplicial.complex import closure
from pllay_ref.persistence.simplicial.reduction import reduce_columns
from tests.persistence.complexes import (
    POLICIES,
    PROJECTIVE_PLANE,
    assert_same,
    monotone,
    random_complex,
    valued_complexes,
    vertex_count,
)

TRIANGLE = [(0, 1, 2), (0,), (1,), (2,), (0, 1), (1, 2), (2, 0)]
PATH = closure([(0, 1), (1, 2), (2, 3)])


@given(valued_complexes(on="simplices"), POLICIES)
def test_simplicial_equals_its_twin(case, essential):
    simplices, values = case
    assert_same(Simplicial(simplices, essential)(values), simplicial(*case, essential))


@given(valued_complexes(on="vertices"), POLICIES)
def test_lower_star_equals_its_twin(case, essential):
    simplices, values = case
    assert_same(LowerStar(simplices, essential)(values), lower_star(*case, essential))


@pytest.mark.parametrize("seed", range(6))
def test_both_equal_gudhi(seed):
    gudhi = pytest.importorskip("gudhi")
    rng = np.random.default_rng(seed)
    simplices = random_complex(rng, vertices=25, tops=400, size=3 + seed % 3)
    heights = rng.integers(15, size=vertex_count(simplices))
    on_simplices = np.array([heights[list(simplex)].max() for simplex in simplices])
    later = on_simplices + [len(simplex) + rng.random() for simplex in simplices]
    for diagrams, values in [
        (LowerStar(simplices)(heights), on_simplices),
        (Simplicial(simplices)(later), later),
    ]:
        tree = gudhi.SimplexTree()
        for i in np.argsort(values):
            tree.insert(simplices[i], values[i])
        tree.compute_persistence(homology_coeff_field=2, persistence_dim_max=True)
        for dim in range(5):
            expected = sorted(tree.persistence_intervals_in_dimension(dim).tolist())
            assert diagrams.intervals(dim).tolist() == expected


def test_a_triangle_by_hand():
    diagrams = Simplicial(TRIANGLE)([9, 0, 1, 2, 3, 4, 5])
    assert diagrams.intervals(0).tolist() == [[0, np.inf], [1, 3], [2, 4]]
    assert diagrams.critical(0)[1].tolist() == [[-1, -1], [0, 1], [1, 2]]
    assert diagrams.intervals(1).tolist() == [[5, 9]]
    assert [cells.tolist() for cells in diagrams.critical(1)] == [[[0, 2]], [[0, 1, 2]]]


def test_of_equal_simplices_the_one_listed_last_closes_the_cycle():
    for edges in ([(0, 1), (1, 2), (0, 2)], [(0, 2), (1, 2), (0, 1)]):
        births, _ = Simplicial([*edges, (0,), (1,), (2,)])(np.zeros(6)).critical(1)
        assert births.tolist() == [list(edges[-1])]


def test_homology_is_over_z2_and_in_all_dimensions():
    diagrams = LowerStar(PROJECTIVE_PLANE)(np.zeros(6))
    assert [len(diagrams.intervals(dim)) for dim in range(5)] == [1, 1, 1, 0, 0]


def test_a_value_that_belongs_to_no_vertex_is_ignored():
    diagrams = LowerStar([(0,), (2,), (0, 2)], essential="max")([0, 9, 1])
    assert diagrams.bars.tolist() == [[0, 1]]


@pytest.mark.parametrize("essential", ["keep", "drop", "max"])
@pytest.mark.parametrize("seed", range(3))
def test_gradients(essential, seed):
    rng = np.random.default_rng(seed)
    simplices = closure([rng.permutation(12)[: 2 + i % 2] for i in range(12)])
    heights = rng.random((4, vertex_count(simplices)))
    assert check_gradient(LowerStar(simplices, essential), heights).norms["input"] > 0
    tied = np.array([monotone(simplices, rng.random(len(simplices))) for _ in range(2)])
    assert check_gradient(Simplicial(simplices, essential), tied).norms["input"] > 0


@given(valued_complexes(on="simplices"))
def test_a_step_along_the_tangent_is_a_filtration(case):
    simplices, values = case
    direction = np.random.default_rng(0).normal(size=len(values))
    step = Simplicial(simplices).tangent(values, direction)
    assert step.any()
    for moved in (values + step / 2, values - step / 2):
        np.testing.assert_array_equal(moved, monotone(simplices, moved))


@pytest.mark.parametrize(
    "stage",
    [LowerStar(PATH), Simplicial([(7,), (10**18,), (3,), (0,)]), Extended(PATH, "ordinary")],
)
class TestEveryStage:
    values = np.array([[0, 3, 1, 2], [1, 1, 1, 1], [np.inf] * 4, [2, 5, 0, 4]])

    def test_a_batch_is_its_samples(self, stage):
        diagrams, pullback = stage.vjp(self.values.reshape(2, 2, 4))
        gradient = pullback(np.ones_like(diagrams.bars)).input
        assert gradient.any()
        for index, sample in zip(np.ndindex(2, 2), self.values, strict=True):
            alone, back = stage.vjp(sample)
            np.testing.assert_array_equal(diagrams[index].bars, alone.bars)
            np.testing.assert_array_equal(diagrams[index].cells, alone.cells)
            np.testing.assert_array_equal(gradient[index], back(np.ones_like(alone.bars)).input)

    @pytest.mark.parametrize("x", [[], np.empty((0, 4))])
    def test_an_empty_batch(self, stage, x):
        diagrams, pullback = stage.vjp(x)
        assert diagrams.shape == (0,)
        assert len(pullback(diagrams.bars).input) == 0

    def test_it_is_saved_and_pickled(self, stage, tmp_path):
        save(stage, tmp_path / "stage")
        for copy in (load(tmp_path / "stage"), pickle.loads(pickle.dumps(stage))):
            assert repr(copy) == repr(stage)
            np.testing.assert_array_equal(copy(self.values).bars, stage(self.values).bars)

    @pytest.mark.parametrize(
        ("x", "message"),
        [
            ([0, 1, 2], r"must have shape \(4,\)"),
            ([[0, 1, 2, 3], [0, np.nan, 2, 3]], "sample 1 holds nan"),
            ([0, 1, -np.inf, 3], "holds -inf"),
        ],
    )
    def test_bad_values_are_refused(self, stage, x, message):
        with pytest.raises(ValueError, match=message):
            stage(x)


@pytest.mark.parametrize("late", [10, np.inf])
def test_a_face_later_than_its_coface_is_named(late):
    with pytest.raises(ValueError, match=r"sample 1 .* \(0, 1, 2\) the value 9.* face \(1, 2\)"):
        Simplicial(TRIANGLE)([[9, 0, 1, 2, 3, 4, 5], [9, 0, 1, 2, 3, late, 5]])


def test_a_large_complex_has_a_short_repr():
    stage = LowerStar(closure([range(6)]), "drop")
    assert repr(stage) == "LowerStar(simplices=<63 items>, essential='drop')"


def test_a_pivot_far_below_the_last_one_is_found():
    far = 3 * 2**18  # past whole words at the top of the bit tree
    pivots = reduce_columns(np.array([0, 2]), np.array([2, 3]), np.array([0, far, 0]), far + 1)
    assert pivots.tolist() == [far, 0]
