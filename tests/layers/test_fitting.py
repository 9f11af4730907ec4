"""Every `fit` follows the bulk of its data, in each dimension that was computed."""

import numpy as np
import pytest
from numpy import inf
from numpy.testing import assert_allclose, assert_array_equal

from pllay_ref import (
    Diagrams,
    Landscape,
    PersistenceImage,
    PersLay,
    PLLay,
    Rips,
    Sequential,
    SLay,
    StructureElements,
    nn,
)
from pllay_ref._core.description import settings

FIXED = Landscape(np.linspace(0, 1, 9), 2)
FITS = {
    "Landscape": Landscape.fit,
    "PLLay": lambda d: PLLay.fit(d, 4, rng=0, landscape=FIXED),
    "log map": lambda d: StructureElements.fit(FIXED(d), 4, "log", rng=0),
    "PersLay": lambda d: PersLay.fit(d, 4, rng=0, phi="tent"),
    "PersistenceImage": PersistenceImage.fit,
    "SLay": lambda d: SLay.fit(d, 4, rng=0),
    "essential SLay": lambda d: SLay.fit(d, 4, rng=0, bars="essential"),
}


def padded(samples, dims=2):
    bars = np.sort(np.random.default_rng(0).random((samples, dims, 6, 2)))
    bars[:, 0, 0, 1] = inf
    return bars


@pytest.mark.parametrize("name", FITS)
@pytest.mark.parametrize(
    ("samples", "wild", "far"),
    [(10, 1, 999), (100, 5, 999), (100, 6, 1e6), (100, 25, 1e6), (100, 45, 1e6)],
)
def test_a_minority_of_wild_samples_changes_nothing(name, samples, wild, far):
    bars = padded(samples)
    bars[:wild] = far * (bars[:wild] - 0.5)
    fitted, clean = (FITS[name](Diagrams.from_padded(b)) for b in (bars, bars[wild:]))
    np.testing.assert_equal(settings(fitted), settings(clean))
    np.testing.assert_equal(dict(fitted.params), dict(clean.params))


@pytest.mark.parametrize("far", [10, 30, 90, 999])
@pytest.mark.parametrize(("wild", "g"), [(1, "affine"), (7, "affine"), (30, "affine"), (30, "log")])
def test_clouds_with_a_far_point_do_not_spoil_a_model(far, wild, g):
    random, labels = np.random.default_rng(0), np.arange(160) % 2
    angles = random.uniform(0, 2 * np.pi, (160, 35))
    shifts = 2 * (np.arange(35) % (1 + labels[:, None]))
    clouds = np.stack([np.cos(angles) + shifts, np.sin(angles)], axis=-1)
    clouds[3 : 3 + wild, 0] = far
    diagrams = Rips()(clouds)
    model = Sequential(PLLay.fit(diagrams[:120], 8, g, rng=0), nn.ReLU(), nn.Dense(8, 2, rng=0))
    nn.fit(model, diagrams[:120], labels[:120], optimizer=nn.Adam(0.01), epochs=20, rng=0)
    assert nn.accuracy(model(diagrams[120:]), labels[120:]) >= 0.95


def test_short_loops_are_seen_beside_long_components():
    diagrams = Rips()(np.random.default_rng(0).normal(size=(20, 60, 768)))
    landscape = Landscape.fit(diagrams)
    births, deaths = diagrams.bars[diagrams.dim == 1].T[..., None]
    assert ((births < landscape.t) & (landscape.t < deaths)).any(axis=1).mean() > 0.9
    finite = diagrams.bars[np.isfinite(diagrams.bars[:, 1])]
    assert finite.min() < landscape.t[0] < landscape.t[-1] < finite.max()


@pytest.mark.parametrize(
    ("loops", "counts"), [([(0.1, 0.11), (0.5, 1.7)], [97, 3]), ([(1, 2), (1000, 2000)], [50, 50])]
)
def test_a_rare_long_bar_and_a_small_class_both_get_samples(loops, counts):
    kinds = [Diagrams.from_intervals([[(0, 1)], [loop]]) for loop in loops]
    t = Landscape.fit(Diagrams.stack(kinds)[np.repeat([0, 1], counts)]).t
    assert all(((birth < t) & (t < death)).sum() >= 10 for birth, death in loops)


def test_bars_of_rounding_length_draw_no_samples():
    plain, noisy = (Diagrams.from_intervals([[(0, 1)], h1]) for h1 in ([], [(0.5, 0.5 + 1e-15)]))
    assert_array_equal(Landscape.fit(noisy).t, Landscape.fit(plain).t)
    assert_allclose(Landscape.fit(plain, samples=5).t, [0.1, 0.3, 0.5, 0.7, 0.9])


def test_an_essential_bar_that_is_born_last_is_seen():
    ring, path = (Diagrams.from_intervals([[[0, inf], [1, 2]], h1]) for h1 in ([[2, inf]], []))
    diagrams = Diagrams.stack([ring, path])
    assert Landscape.fit(diagrams)(diagrams)[:, 1].any(axis=(1, 2)).tolist() == [True, False]


@pytest.mark.parametrize("dims", [1, 3])
def test_every_computed_dimension_counts(dims):
    diagrams = Diagrams.from_padded(padded(3, dims))
    for layer in (
        PLLay.fit(diagrams, 2).landscape,
        SLay.fit(diagrams, 2),
        PersLay.fit(diagrams, 2),
        PersistenceImage.fit(diagrams),
    ):
        assert layer.dims == tuple(range(dims))


def test_slay_tells_apart_long_bars_that_are_nearly_alike():
    diagrams = Diagrams.stack(Diagrams.from_intervals([[(0, 1000 + i)]]) for i in range(9))
    assert np.ptp(SLay.fit(diagrams, 8, rng=0)(diagrams), axis=0).min() > 0.5


@pytest.mark.parametrize(
    "fit",
    [
        Landscape.fit,
        PersistenceImage.fit,
        lambda d: PersLay.fit(d, 4, 0, phi="gaussian"),
        lambda d: PersLay.fit(d, 4, 0),
    ],
)
@pytest.mark.parametrize("rare", [(0, 2), (5, 9), (0, 30)])
def test_the_bar_of_a_rare_class_is_seen(fit, rare):
    kinds = Diagrams.stack(Diagrams.from_intervals([bars]) for bars in ([(0, 1)], [(0, 1), rare]))
    common, scarce = fit(kinds[np.repeat([0, 1], [96, 4])])(kinds)
    assert np.abs(scarce - common).sum() > 0.1


def test_perslay_starts_a_tent_on_a_rare_class_far_out():
    kinds = Diagrams.stack(Diagrams.from_intervals([bars]) for bars in ([(0, 1)], [(0, 1), (5, 9)]))
    common, scarce = FITS["PersLay"](kinds[np.repeat([0, 1], [96, 4])])(kinds)
    assert common[0] == 0 < scarce[0]


@pytest.mark.parametrize("rare", [(0, 8), (0, 30), (20, 20.5), (40, 50)])
@pytest.mark.parametrize("kind", ["finite", "essential"])
def test_slay_starts_elements_on_a_rare_class_far_out(rare, kind):
    random = np.random.default_rng(0)
    bars = np.sort(random.random((100, 1, 4, 2)))
    bars[:4, 0, 0] = (rare if kind == "finite" else rare[1]) * random.uniform(0.95, 1.05, (4, 1))
    if kind == "essential":
        bars[..., 1] = inf
    diagrams = Diagrams.from_padded(bars)
    layer = SLay.fit(diagrams, 16, rng=0, bars=kind)
    y = layer(diagrams)
    assert y[:4, :2].max(axis=1).min() > 10 * y[4:, :2].max()
    assert (np.ptp(y[4:, 2:], axis=0) > 0.1).all() and layer.lipschitz()[:2].max() < 100


LAYERS = {
    "PLLay": lambda d: PLLay.fit(d, 8, rng=0),
    "SLay": lambda d: SLay.fit(d, 8, rng=0),
    "PersistenceImage": PersistenceImage.fit,
    **{
        f"PersLay {phi}": lambda d, phi=phi: PersLay.fit(d, 8, 0, phi=phi)
        for phi in ("linear", "tent", "gaussian")
    },
}


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("unit", [1e-3, 1e3])
@pytest.mark.parametrize(
    "pair",
    [
        ([[(0, inf), (0, 1)], []], [[(0, inf), (0, 1)], [(1, inf)]]),
        ([[(0, inf), (0, 1)], [(1, inf)]], [[(0, inf), (0, 1)], [(1, inf), (1, inf)]]),
        ([[(0, inf), (0.5, 1)]], [[(0.4, inf), (0.5, 1)]]),
        ([[(1, inf)], []], [[(1, inf)], [(1, inf)]]),
        ([[(1, inf)]], [[(1, inf), (1, inf)]]),
    ],
    ids=["a cycle", "a second cycle", "the least value", "no finite bar", "a second component"],
)
def test_every_fitted_layer_sees_essential_bars(name, unit, pair):
    bars = Diagrams.stack(map(Diagrams.from_intervals, pair)).padded()
    diagrams = Diagrams.from_padded(unit * bars)
    first, second = LAYERS[name](diagrams)(diagrams)
    assert np.abs(first - second).sum() > 0.1


def test_an_essential_bar_hides_no_finite_bar_from_the_maximum():
    diagrams = Diagrams.stack(Diagrams.from_intervals([[(0, inf), (0.1, d)]]) for d in (0.6, 1))
    first, second = PersLay.fit(diagrams, 8, 0, phi="tent", pool="max")(diagrams)
    assert np.abs(first - second).max() > 0.1
