import tracemalloc

import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_array_equal

from pllay_ref import (
    DTM,
    Cubical,
    Diagrams,
    Each,
    Flatten,
    Grid,
    Landscape,
    LimitError,
    Negate,
    Parallel,
    PLLay,
    PointDTM,
    Rips,
    Sequential,
    StructureElements,
    WeightDTM,
    set_memory_limit,
    set_threads,
)
from pllay_ref._core.limits import allowance

GRID = Grid([(0, 1)] * 2, (3, 2))
LANDSCAPE = Landscape([0.5], 1)
H0 = Diagrams.from_intervals([[[0, 1]]])
ONES = np.ones((3, 2))


@pytest.mark.parametrize(
    ("stage", "value", "name"),
    [(Cubical(2), value, "values") for value in (nan, -inf)]
    + [(PointDTM(GRID, 0.5), value, "points") for value in (nan, inf, -inf)]
    + [(WeightDTM(GRID, 0.5), value, "weights") for value in (nan, inf, -1e-300)]
    + [(Negate(), value, "x") for value in (nan, -inf)],
)
def test_a_bad_entry_is_named_and_left_alone(stage, value, name):
    x = np.ones((4, 3, 2))
    x[2, 1, 0] = value
    before = x.copy()
    with pytest.raises(ValueError, match=rf"{name}: sample 2 holds {value} at \[1, 0\]: \w"):
        stage(list(x))
    with pytest.raises(ValueError, match=f"{name}: .* holds {value}"):
        stage(x)
    assert_array_equal(x, before)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Cubical(2)(ONES + 0j), "real numbers"),
        (lambda: Cubical(2)([["1", "2"]]), "real numbers"),
        (lambda: Cubical(2)(None), "real numbers"),
        (lambda: Cubical(2)(H0), "not Diagrams"),
        (lambda: Cubical(2)(np.ma.masked_equal(np.eye(2), 0)), "masked"),
        (lambda: Cubical(2)([[1, 2], [3]]), "list of NumPy arrays"),
        (lambda: Cubical(2)([1, 2]), "needs 2 axes"),
        (lambda: Cubical(2)(list(ONES)), "list of arrays is a batch"),
        (lambda: Cubical(2)([ONES, ONES[None]]), "different batch axes"),
        (lambda: Cubical(2)([ONES, ONES[:0]]), "sample 1 .* needs a pixel"),
        (lambda: Cubical(0), "ndim"),
        (lambda: Cubical(2.0), "ndim"),
        (lambda: Cubical(2, max_dim=-1), "max_dim"),
        (lambda: Cubical(2, construction="t"), "construction"),
        (lambda: Cubical(2, essential="inf"), "essential"),
        (lambda: PointDTM(GRID, 0.5)([ONES, ONES[:0]]), "sample 1 .* empty cloud"),
        (lambda: PointDTM(GRID, 0.5)(ONES.T), "2 coordinates"),
        (lambda: PointDTM([0, 1], 0.5), r"\(q, d\)"),
        (lambda: PointDTM([[nan]], 0.5), "at holds nan"),
        (lambda: PointDTM([[-1e308]], 1)([[1e308]]), "overflows"),
        *[(lambda m0=m0: PointDTM(GRID, m0), "m0") for m0 in (0, 1.01, nan, "0.5", True)],
        *[(lambda r=r: WeightDTM(GRID, 0.5, r), "r must") for r in (0.9, inf, nan)],
        (lambda: WeightDTM(GRID.nodes, 0.5), "must be a Grid"),
        (lambda: WeightDTM(GRID, 0.5)(ONES.T), r"must have shape \(3, 2\)"),
        (
            lambda: WeightDTM(GRID, 0.5)(np.array([[ONES, 0 * ONES]])),
            r"sample \(0, 1\) has no mass",
        ),
        (lambda: DTM(GRID, 0.5)([ONES, np.ones(3)]), "tuple"),
        (lambda: DTM(GRID, 0.5)((ONES, np.ones(2))), "one weight for each point"),
        (lambda: DTM(GRID, 0.5)((ONES, np.ones((2, 3)))), "batch shape"),
        (lambda: Grid([(1, 0)], (3,)), "low must be below high"),
        (lambda: Grid([(0, inf)], (3,)), "bounds"),
        (lambda: Grid([(0, 1)], (3, 3)), "each of the 2 axes"),
        (lambda: Grid([(0, 1)], (0,)), "shape"),
        (lambda: Grid.around(ONES, (3, 3)), "no extent"),
        (lambda: Landscape([], 1), "t has shape"),
        (lambda: Landscape([nan], 1), "t holds nan"),
        (lambda: Landscape([1], 0), "k_max"),
        (lambda: Landscape([1], 1, dims=(0, 0)), "repeats"),
        (lambda: Landscape([1], 1, dims=1), r"such as \(1,\)"),
        (lambda: Landscape.fit(Diagrams.from_intervals([[]])), "no range"),
        (lambda: LANDSCAPE(H0), "dimension 1 .* not computed"),
        (lambda: LANDSCAPE(ONES), "must be Diagrams"),
        (lambda: PLLay(LANDSCAPE, 0), "units"),
        (lambda: PLLay(LANDSCAPE, 1, g="exp"), "g must"),
        (lambda: PLLay(LANDSCAPE, 1, scale=0), "scale"),
        (lambda: PLLay([0.5], 1), "must be a Landscape"),
        (lambda: PLLay.fit(H0, 1, landscape=Landscape([5], 1, (0,))), "all zero"),
        (lambda: StructureElements((1, 3, 2), 1)(ONES.T[None]), "must have shape"),
        (lambda: Sequential([Negate()]), "argument 0"),
        (lambda: Sequential(Negate), "instances"),
        (lambda: Parallel(), "at least one"),
        (lambda: Parallel(Negate(), Flatten(2))(ONES), "cannot be joined"),
        (lambda: Parallel(Cubical(2))(ONES), "not Diagrams"),
        (lambda: Flatten(2)([ONES, ONES.T]), "sample 1"),
        (lambda: H0.intervals(1), "not computed"),
        (lambda: H0.critical(0), "no critical cells"),
        (lambda: Diagrams.stack([H0]).intervals(0), "pick a sample"),
        (lambda: Diagrams.stack([H0, Cubical(2)(ONES)]), "dimensions up to 1"),
        (lambda: Diagrams.from_intervals([[[2, 1]]]), r"row 0 of intervals\[0\]"),
        (lambda: Diagrams.from_intervals([[[-inf, 1]]]), "birth must be finite"),
        (lambda: Diagrams.from_intervals(ONES), r"must be \(k, 2\)"),
        (lambda: Diagrams.from_padded([[[[0, 1]]], [[[0, nan]]]]), "sample 1, dimension 0"),
        (lambda: set_threads(0), "count"),
    ],
)
def test_the_message_names_the_cause(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_a_parameter_that_has_diverged_is_named():
    layer = PLLay(Landscape([0.5], 1, (0,)), 1)
    layer.params["mu"][...] = nan
    with pytest.raises(ValueError, match="parameter 'mu'"):
        layer(H0)


@pytest.mark.parametrize(
    "call",
    [
        lambda: Cubical(2)(np.broadcast_to(0.0, (10**4, 10**4))),
        lambda: Cubical(2)(np.broadcast_to(0.0, (10**7, 28, 28))),
        lambda: Cubical(3)(np.broadcast_to(0.0, (400, 400, 400))),
        lambda: Cubical(16)(np.zeros((2,) * 16)),
        lambda: Negate()(np.broadcast_to(0.0, 10**12)),
        lambda: PointDTM(Grid([(0, 1)] * 3, (10**4,) * 3), 0.1),
        lambda: PointDTM(Grid([(0, 1)], (10**4,)), 0.1)(np.ones((10**4, 1, 1))),
        lambda: WeightDTM(Grid([(0, 1)] * 2, (10**5,) * 2), 0.1),
        lambda: WeightDTM(GRID, 0.1)(np.broadcast_to(1.0, (10**10, 3, 2))),
        lambda: Landscape([0.5], 10**12, (0,))(H0),
        lambda: PLLay(LANDSCAPE, 10**12),
    ],
)
def test_work_that_cannot_fit_is_refused_before_it_is_allocated(call):
    set_memory_limit(2**30)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"needs about .* GiB .* limit of 1 GiB: \w"):
            call()
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()
        set_memory_limit(None)


def test_a_dtm_that_would_take_hours_is_refused():
    with pytest.raises(ValueError, match=r"1\.6e\+13 neighbours, over the limit"):
        WeightDTM(Grid([(0, 1)] * 2, (2000, 2000)), 1)
    with pytest.raises(ValueError, match=r"1\.2e\+12 neighbours, over the limit"):
        PointDTM(Grid([(0, 1)], (10**5,)), 1)(np.zeros((12 * 10**6, 1)))


def test_a_distance_beyond_float64_is_refused():
    with pytest.raises(ValueError, match="overflows"):
        Rips()(np.repeat([[1e308] * 3, [-1e308] * 3], 30, 0))


def test_an_image_may_not_outgrow_the_indices():
    with allowance(1, 2**50), pytest.raises(ValueError, match=r"over 2\*\*31 cells"):
        Cubical(2)(np.broadcast_to(0.0, (50_000, 50_000)))


@pytest.mark.parametrize("stage", [Each([Cubical(2)] * 2), Negate()])
def test_a_refusal_keeps_its_type_where_its_sample_is_named(stage):
    with allowance(1, 10**5), pytest.raises(LimitError, match="sample 1"):
        stage([np.zeros((2, 2)), np.zeros((200, 200))])
