"""Faults of state, strides, size and settings. Each fails on every seed, with its cause named."""

import io
import sys
import time
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from pllay_ref import Cubical, Landscape, oracle
from pllay_ref.oracle.cases.coverage import Recipe, draw_cases, traits_of
from pllay_ref.oracle.suite.row import Row
from tests.oracle.faults import altered
from tests.oracle.kernel_faults import KERNEL_FAULTS

IMAGES = np.random.default_rng(0).random((2, 5, 4))
INPUTS = {"Cubical": (Cubical(2), IMAGES)}
INPUTS["Landscape"] = Landscape(np.linspace(0.1, 0.9, 7), 2), Cubical(2)(IMAGES)


@pytest.fixture(scope="module")
def recipes():
    """Those of the default suite, by stage."""
    stages = {fault.stage for fault in KERNEL_FAULTS.values()}
    drawn = {name: draw_cases(name, dtype=np.float32, in_process=True) for name in stages}
    return {name: [(d.traits, d.recipe) for d in own] for name, own in drawn.items()}


@pytest.mark.parametrize("name", KERNEL_FAULTS)
def test_a_fault_fails_on_every_seed(recipes, name):
    fault = KERNEL_FAULTS[name]
    row = Row(fault.backend(), fault.stage, None)
    own = [recipe for words, recipe in recipes[fault.stage] if fault.trait in words]
    for seed in range(1 if fault.trait in ("many-pixels", "many-weights", "big-batch") else 3):
        assert any(row.judge_drawn(replace(r, seed=seed).draw()).findings for r in own)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("backward_reads_the_last_forward", "a second call comes before the pullback"),
        ("gradient_is_reused", "changed the gradient of the first"),
        ("input_strides_are_ignored", "wrong on a transposed view"),
        ("cotangent_strides_are_ignored", "wrong on a transposed view"),
    ],
)
def test_compare_names_a_fault_of_state_or_strides(name, text):
    fault = KERNEL_FAULTS[name]
    stage, x = INPUTS[fault.stage]
    assert text in " ".join(str(oracle.compare(stage, fault.make(stage), x)).split())


def test_a_second_call_on_a_complex_gets_another_valid_filtration():
    stage, x = oracle.RECORDS["Simplicial"].case(oracle.Draw(0))
    assert oracle.compare(
        stage, KERNEL_FAULTS["backward_reads_the_last_forward"].make(stage), x
    ).findings


def test_a_size_is_narrowed_to_its_limit_and_its_script_draws_the_case_again():
    def first_256(stage):
        return altered(
            stage, y=lambda y: y * (np.arange(y.size).reshape(y.shape) < 256 * y.shape[-1])
        )

    class Backend:
        Standardize = staticmethod(first_256)

    result = oracle.check(Backend)
    (failure,) = result.failures
    assert "fails with 257 samples in the batch" in failure.cause and "with 256" in failure.cause
    assert result.suggested == {"Standardize": ["big-batch values"]}
    with pytest.raises(AssertionError, match="257 samples: WRONG"):
        exec(failure.reproduce, {"backend": Backend()})


@pytest.mark.parametrize("name", oracle.RECORDS)
def test_a_record_gets_a_big_batch_without_listing_it(name):
    assert "big-batch" in traits_of(Recipe(oracle.RECORDS[name]))


def test_a_backend_may_run_out_of_memory_only_at_a_grown_size():
    def at_most(count):
        def watch(x):
            if x.size > count:
                raise MemoryError
            return x

        return type("Backend", (), {"Dense": lambda _, stage: altered(stage, x=watch)})

    result = oracle.check(at_most(500))
    assert result.ok and set(result.declined["Dense"]) == {"it ran out of memory"}
    assert not oracle.check(at_most(0), cases=1).ok


def on_the_largest_image(candidate):
    backend = SimpleNamespace(WeightDTM=lambda stage: candidate)
    drawn = Recipe(oracle.RECORDS["WeightDTM"], traits=("many-weights",)).draw()
    return Row(backend, "WeightDTM", None).judge_drawn(drawn)


def test_a_slow_dtm_gets_the_largest_image_and_is_told_how_to_decline_it(monkeypatch):
    monkeypatch.setattr("pllay_ref.oracle.suite.guard._PATIENCE", 0)
    monkeypatch.setattr(sys, "stderr", said := io.StringIO())

    def candidate(x):
        for _ in range(1000):
            time.sleep(0 if said.getvalue() else 0.01)
        raise oracle.Unsupported(f"{x[0].size // 1000} thousand pixels")

    assert on_the_largest_image(candidate).declined == "84 thousand pixels"
    assert "WeightDTM" in said.getvalue() and "raise oracle.Unsupported" in said.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_a_table_of_all_pairs_of_pixels_is_refused_its_memory():
    before = psutil.Process().rlimit(psutil.RLIMIT_DATA)
    report = on_the_largest_image(lambda x: np.empty((x[0].size,) * 2, np.float16))
    assert report.declined == "it ran out of memory"
    assert psutil.Process().rlimit(psutil.RLIMIT_DATA) == before


def test_another_process_gets_the_largest_image_too():
    assert any("many-weights" in drawn.traits for drawn in draw_cases("WeightDTM"))


@pytest.mark.parametrize(
    "accepts",
    [
        lambda grid: len(set(grid.spacing)) == 1,
        lambda grid: len(set(grid.shape)) == 1 and np.array_equal(grid.bounds, [(0, 1)] * 2),
        lambda grid: np.array_equal(grid.spacing, [1, 1]),
    ],
)
def test_common_restrictions_leave_all_the_generic_cases(accepts):
    taken = 0
    for drawn in draw_cases("WeightDTM"):
        if drawn.kind != "generic":
            break
        stage = drawn.case.stage
        drawn.declined = not (stage.grid.ndim == 2 and stage.r == 2 and accepts(stage.grid))
        taken += not drawn.declined
    assert taken == 40
