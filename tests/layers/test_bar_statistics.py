import numpy as np
import pytest
from numpy import inf
from numpy.testing import assert_allclose, assert_array_equal

from pllay_ref import (
    BarStatistics,
    Cubical,
    Diagrams,
    Sequential,
    StandardizeBars,
    check_gradient,
    literal,
)

IMAGES = np.random.default_rng(0).random((3, 2, 30, 30))


def test_each_name_says_what_its_column_holds():
    stage = BarStatistics((0,), quantiles=[0.25], groups=3)
    row = stage(Diagrams.from_intervals([[(0, 4), (1, 3), (2, 4), (5, inf), (7, inf)]]))[0]
    spread = np.sqrt(2) / 3
    expected = {
        "finite bars": 3,
        "essential bars": 2,
        "total length": 8,
        "entropy": 1.5 * np.log(2),
        "lengths 1 to 1": 4,
        "lengths 2 to 2": 2,
        "lengths 3 to 4": 1,
    }
    for kind, mean, deviation, quartile in [
        ("birth", 1, np.sqrt(2 / 3), 0.5),
        ("death", 11 / 3, spread, 3.5),
        ("midpoint", 7 / 3, spread, 2),
        ("length", 8 / 3, 2 * spread, 2),
        ("essential birth", 6, 1, 5.5),
    ]:
        expected |= {f"mean {kind}": mean, f"deviation of {kind}": deviation}
        expected[f"{kind} at 0.25"] = quartile
    assert dict(zip(stage.names, row, strict=True)) == pytest.approx(expected)


def test_hundreds_of_bars_equal_the_twin_whatever_the_batch():
    diagrams, stage = Cubical(2)(IMAGES), BarStatistics((1, 0), groups=7)
    y = stage(diagrams)
    for index in np.ndindex(diagrams.shape):
        bars = [diagrams[index].intervals(dim) for dim in stage.dims]
        twin = [literal.bar_statistics(own, stage.quantiles, 7) for own in bars]
        assert_allclose(y[index], twin, rtol=1e-12)
        assert_array_equal(y[index], stage(diagrams[index]))


@pytest.mark.parametrize("unit", [2.0**-700, 2.0**700])
def test_no_square_overflows_or_underflows(unit):
    stage = BarStatistics()
    factor = np.where(np.isin(stage.names, ["finite bars", "essential bars", "entropy"]), 1, unit)
    assert_allclose(stage(Cubical(2)(unit * IMAGES)), factor * stage(Cubical(2)(IMAGES)))


def test_lengths_that_differ_by_rounding_have_no_deviation_and_no_slope():
    stage = BarStatistics((0,))
    y, pullback = stage.vjp(Diagrams.from_intervals([[(0.1, 0.4), (0.2, 0.5), (0.3, 0.6)]]))
    column = np.equal(stage.names, "deviation of length")[None]
    assert not y[column].any() and not pullback(column).input.any()


def test_channels_in_other_units_become_alike_despite_wild_samples():
    series = np.random.default_rng(1).random((20, 1, 12)) * [[1], [1e3]] + [[0], [5e4]]
    clean = StandardizeBars.fit(Cubical(1)(series))
    alike = clean(Cubical(1)(series))
    assert_allclose(alike[:, 0].bars, alike[:, 1].bars, atol=1e-12)
    check_gradient(Sequential(Cubical(1), clean, BarStatistics((0,))), series[0])
    series[:5, :, 3] = -1e9
    assert_allclose(StandardizeBars.fit(Cubical(1)(series)).unit, clean.unit, rtol=0.2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: BarStatistics(quantiles=[50]), "shares from 0 to 1"),
        (lambda: BarStatistics(groups=-1), "groups"),
        (lambda: BarStatistics((0,))(Diagrams.from_intervals([[(-1e308, 1e308)]])), "overflows"),
        (lambda: StandardizeBars([0], [0]), "positive unit"),
        (lambda: StandardizeBars([0] * 3, [1] * 3)(Cubical(2)(IMAGES)), r"end in \(3,\)"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
