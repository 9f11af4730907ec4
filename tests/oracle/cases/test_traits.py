"""Faults of real libraries that only some kinds of input show. Each must fail on every seed."""

from types import SimpleNamespace

import gudhi
import numpy as np
import pytest

from pllay_ref import Diagrams, bottleneck, oracle
from pllay_ref.oracle import RECORDS
from pllay_ref.oracle.cases.coverage import draw_cases, words_of
from pllay_ref.oracle.cases.traits import TOGETHER
from pllay_ref.oracle.record import changed
from pllay_ref.oracle.suite.causes import CAUSES
from tests.oracle.backends import Shaken


def values_only(function):
    """A stage of a backend, from the diagrams of one sample."""

    def make(stage):
        def candidate(x):
            shape = stage(x).shape
            if len(shape) != 1 or not shape[0]:
                raise oracle.Unsupported("it takes one batch axis")
            return Diagrams.stack(function(stage, sample) for sample in x).padded(), None

        return candidate

    return make


def lengths(x):
    return np.linalg.norm(x[:, None] - x, axis=-1)


def on_matrix(stage, matrix):
    return changed(stage, metric="precomputed")(matrix)


def squares_past_25_points(stage, x):
    if stage.metric == "precomputed" or len(x) <= 25:
        return stage(x)
    own = np.square(x).sum(-1)
    upper = np.triu(np.sqrt((own[:, None] + own - 2 * x @ x.T).clip(0)), 1)
    return on_matrix(stage, upper + upper.T)


def paired_in_float32(stage, x):
    """The values are exact, but come from the edges that float32 chose."""
    if stage.metric == "precomputed":
        return stage(x)
    exact = lengths(x.astype(float))
    found = on_matrix(stage, exact.astype(np.float32))
    edges = (np.stack(found.critical(k), 1) for k in range(found.max_dim + 1))
    return Diagrams.from_intervals(
        np.sort(np.where(e[..., 0] < 0, np.inf, exact[e[..., 0], e[..., 1]])) for e in edges
    )


def only_the_first_essential_bar_dropped(stage, x):
    if stage.essential != "drop":
        return stage(x)
    kept = changed(stage, essential="keep")(x)
    bars = [kept.intervals(k) for k in range(kept.max_dim + 1)]
    bars[0] = np.delete(bars[0], np.flatnonzero(bars[0][:, 1] == np.inf)[:1], 0)
    return Diagrams.from_intervals(bars)


def witness(name, stage, x):
    if name == "Cubical":
        cells = "top_dimensional_cells" if stage.construction == "T" else "vertices"
        return gudhi.CubicalComplex(**{cells: x})
    if name == "Rips":
        matrix = x if stage.metric == "precomputed" else lengths(x)
        rips = gudhi.RipsComplex(distance_matrix=matrix, max_edge_length=stage.threshold)
        return rips.create_simplex_tree(2)
    if name == "Alpha":
        return gudhi.AlphaComplex(points=x).create_simplex_tree(output_squared_values=False)
    tree = gudhi.SimplexTree()
    for i, simplex in sorted(enumerate(stage.simplices), key=lambda pair: len(pair[1])):
        tree.insert(simplex, x[i] if name == "Simplicial" else x[list(simplex)].max())
    return tree


def loops_over(field, name, stage, x):
    found = witness(name, stage, x)
    top = {} if name == "Cubical" else {"persistence_dim_max": True}  # a simplex tree omits it
    found.compute_persistence(homology_coeff_field=field, **top)
    return np.reshape(found.persistence_intervals_in_dimension(1), (-1, 2))


def over_z11(stage, x):
    if stage.max_dim != 1 or stage.essential != "keep" or np.isinf(x).any():
        return stage(x)
    return Diagrams.from_intervals([stage(x).intervals(0), loops_over(11, "Rips", stage, x)])


FAULTS = [
    ("Rips", squares_past_25_points, np.float64, {"translated", "large"}, "cancellation"),
    ("Rips", squares_past_25_points, np.float32, {"translated", "large"}, "cancellation"),
    ("Rips", paired_in_float32, np.float64, {"near-ties"}, "float32 inside"),
    ("Rips", over_z11, np.float64, {"torsion"}, "another field"),
    ("Cubical", only_the_first_essential_bar_dropped, np.float64, {"masks", "essential=drop"}, ""),
]


@pytest.mark.parametrize(("name", "fault", "dtype", "traits", "cause"), FAULTS)
def test_a_fault_fails_on_every_seed(name, fault, dtype, traits, cause):
    for seed in range(10):
        drawn = next(d for d in draw_cases(name, 40, seed, dtype) if set(d.unusual) == traits)
        stage, x = drawn.case
        assert oracle.compare(stage, values_only(fault)(stage), x, dtype).findings
    assert cause in "".join(CAUSES[trait].text for trait in traits if trait in CAUSES)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_coordinates_a_rounding_off_raise_no_alarm_far_from_the_origin(dtype):
    for seed in range(5):
        for name in ("Rips", "RipsLandscape"):
            stage, x = RECORDS[name].case(oracle.Draw(seed, ["translated"], dtype=dtype))
            oracle.compare(stage, Shaken(dtype).candidate(stage), x, dtype).require()


def test_the_suite_names_the_cause():
    result = oracle.check(SimpleNamespace(Rips=values_only(over_z11)), cases=8)
    assert [failure.traits for failure in result.failures] == [("torsion", "values")]
    assert "likely cause: homology over another field" in str(result)


@pytest.mark.parametrize("name", ["Cubical", "Rips", "Alpha", "Simplicial", "LowerStar"])
def test_torsion_makes_the_field_matter(name):
    for seed in range(3):
        stage, x = RECORDS[name].case(oracle.Draw(seed, ["torsion"]))
        ours = stage(x[0]).intervals(1)
        two, eleven = (loops_over(field, name, stage, x[0]) for field in (2, 11))
        assert bottleneck(ours, two) < 1e-9 and bottleneck(ours, eleven) > 0.01


def test_a_nearby_matrix_has_no_negative_distance():
    stage, x = RECORDS["Rips"].case(oracle.Draw(0, ["large"], {"metric": "precomputed"}))

    def candidate(matrices):
        assert matrices.min() == 0
        return stage(matrices).padded(), None

    oracle.compare(stage, candidate, x).require()


def test_a_hollow_cloud_has_a_loop_and_no_triangle():
    stage, x = RECORDS["Rips"].case(oracle.Draw(0, ["hollow"], {"threshold": "finite"}))
    assert witness("Rips", stage, x[0]).dimension() == 1 and len(stage(x[0]).intervals(1)) == 1


def test_a_finite_threshold_leaves_a_loop_open():
    for seed in range(50):
        stage, x = RECORDS["Rips"].case(oracle.Draw(seed, [], {"threshold": "finite"}))
        assert np.inf in stage(x[0]).intervals(1)


@pytest.mark.parametrize("offered", ["construction=T", "construction=V"])
def test_each_trait_meets_each_option_that_is_offered(offered):
    met = set()
    for drawn in draw_cases("Cubical", seed=5, in_process=True):
        drawn.declined = offered not in drawn.traits
        met |= {(a, b) for a in drawn.traits for b in drawn.traits if not drawn.declined}
    options = [offered, "essential=keep", "essential=drop", "essential=max", "max_dim=fewer"]
    options += ["dimension=1", "dimension=2", "dimension=3"]
    traits = {word for word in words_of(RECORDS["Cubical"]) if "=" not in word}
    lacking = {(a, b) for a in traits - {"ragged", "paper"} for b in options} - met
    others = {("four-axes", f"dimension={n}") for n in (1, 2, 3)}
    others |= {("long-side", "dimension=1"), ("checkerboard", "dimension=1")}
    assert len(traits) > 12
    assert lacking == {("torsion", "dimension=1"), ("torsion", "dimension=2"), *others}


def test_every_pair_and_cause_is_of_traits_that_exist():
    known = {
        word for name in ("PointDTM", "Rips", "PLLay", "Negate") for word in words_of(RECORDS[name])
    }
    assert {*CAUSES, *(trait for pair in TOGETHER for trait in pair)} <= known


def test_cases_have_few_shapes():
    drawn = [
        d for d in draw_cases("PLLay", shape=(2, 2, 16, 2), grown=False) if "dims=0,1" in d.traits
    ]
    assert len(drawn) > 50
    assert len({(d.case.stage.shape, d.case.stage.units) for d in drawn}) == 2
