import numpy as np
import pytest
from scipy.signal import correlate

from pllay_ref import check_gradient, nn


def normal(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def with_random_bias(stage):
    stage.params["bias"] = normal(*stage.params["bias"].shape)
    return stage


STAGES = {
    "dense": lambda: (with_random_bias(nn.Dense(4, 3, rng=0)), normal(2, 5, 4)),
    "dense on a list": lambda: (nn.Dense(4, 3, rng=0), list(normal(2, 4))),
    "relu": lambda: (nn.ReLU(), normal(3, 4)),
    "standardize": lambda: (nn.Standardize.fit(normal(9, 2, 3)), normal(4, 2, 3)),
    "widening convolution": lambda: (nn.Conv2D(2, 3, 4, rng=0), normal(2, 2, 5, 6)),
    "narrowing convolution": lambda: (nn.Conv2D(3, 2, 4, rng=0), normal(2, 3, 5, 6)),
    "odd convolution": lambda: (nn.Conv2D(2, 1, 3, rng=0), normal(2, 1, 4)),
    "pointwise convolution": lambda: (nn.Conv2D(2, 1, 1, rng=0), normal(3, 2, 2, 2)),
}


@pytest.mark.parametrize("name", STAGES)
def test_gradients(name):
    stage, x = STAGES[name]()
    y, pullback = stage.vjp(x)
    grads = pullback(normal(*y.shape))
    assert all(np.any(g) for g in [grads.input, *grads.params.values()])
    check_gradient(stage, x)


@pytest.mark.parametrize("name", STAGES)
def test_later_writes_do_not_reach_a_pullback(name):
    stage, x = STAGES[name]()
    y, pullback = stage.vjp(x)
    dy = normal(*y.shape)
    before = pullback(dy)
    for array in [y, *x, *stage.params.values()]:
        array[...] = -7
    np.testing.assert_equal(tuple(pullback(dy)), tuple(before))


def test_dense_is_affine():
    dense = nn.Dense(2, 1)
    dense.params.update(weight=[[2], [3]], bias=[0.5])
    assert dense([[1, 10], [0, 0]]).tolist() == [[32.5], [0.5]]


def test_relu_keeps_a_ragged_batch_and_has_slope_zero_at_zero():
    y, pullback = nn.ReLU().vjp([np.array([-1.0, 0, 2]), np.array([3.0])])
    np.testing.assert_equal(y, [[0, 0, 2], [3]])
    np.testing.assert_equal(pullback([np.ones(3), np.ones(1)]).input, [[0, 0, 1], [1]])


@pytest.mark.parametrize("channels, filters", [(1, 3), (3, 1), (2, 2), (3, 2)])
@pytest.mark.parametrize("size", [1, 2, 3, 4])
@pytest.mark.parametrize("sides", [(5, 7), (1, 2)])
def test_convolution_equals_scipy(channels, filters, size, sides):
    conv = with_random_bias(nn.Conv2D(channels, filters, size, rng=0))
    images = normal(2, channels, *sides)
    padded = np.pad(images, [(0, 0)] * 2 + [((size - 1) // 2, size // 2)] * 2)
    filters_and_biases = list(zip(conv.params["weight"], conv.params["bias"], strict=True))
    expected = [[correlate(x, w, "valid")[0] + b for w, b in filters_and_biases] for x in padded]
    np.testing.assert_allclose(conv(images), expected, atol=1e-13)


@pytest.mark.parametrize(
    "stage, shape",
    [
        (nn.Dense(3, 2), (0, 3)),
        (nn.Conv2D(1, 2, 3), (0, 1, 4, 4)),
        (nn.Conv2D(2, 1, 3), (0, 2, 4, 4)),
    ],
)
def test_an_empty_batch_is_ordinary(stage, shape):
    y, pullback = stage.vjp(np.empty(shape))
    assert len(y) == 0
    assert pullback(y).input.shape == shape
    assert not pullback(y).params["weight"].any()


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_standardizing_features_of_different_sizes(unit):
    x = (normal(50, 3) + 4) * [1e-4, 1, 1e4] * unit
    y = nn.Standardize.fit(x)(x)
    np.testing.assert_allclose([y.mean(axis=0), y.std(axis=0)], [[0] * 3, [1] * 3], atol=1e-12)


def test_a_pooled_spread_keeps_relative_sizes():
    x = np.array([[-1.0, 3], [1, 17]])
    np.testing.assert_allclose(nn.Standardize.fit(x, pooled=True)(x), [[-0.2, -1.4], [0.2, 1.4]])


def test_nearly_constant_features_do_not_blow_up():
    x = normal(100, 4)
    x[:, 1] = 0.1  # constant
    x[:, 2] = 0.3 + 1e-16 * x[:, 0]  # constant but for rounding
    x[:, 3] = 1e-6 * (np.arange(100) == 7)  # seen once, and faintly
    assert np.abs(nn.Standardize.fit(x)(np.ones(4))).max() < 3


@pytest.mark.parametrize("rare", [2, 8])
def test_a_rare_feature_keeps_its_size_beside_any_other(rare):
    x = np.column_stack([normal(100), 0.05 * (np.arange(100) < rare)])
    y = nn.Standardize.fit(x)(x)
    assert 3 < y[0, 1] < 5
    for unit in 2e4, 1e-200, 1e200:
        np.testing.assert_allclose(nn.Standardize.fit(x * [unit, 1])(x * [unit, 1]), y)


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize("wild", [2, 6, 25, 45])
@pytest.mark.parametrize("values", [(-999, -999), (1e3, 1e9)])
def test_wild_samples_do_not_decide_the_statistics(pooled, wild, values):
    x = normal(100, 3)
    x[:wild] = np.geomspace(*values, wild)[:, None]
    fitted, clean = (nn.Standardize.fit(rows, pooled) for rows in (x, x[wild:]))
    np.testing.assert_allclose(fitted(x[wild:]), clean(x[wild:]))


def test_a_unit_that_one_class_excites_is_not_blown_up():
    x = np.random.default_rng(0).uniform(0.5, 1, (90, 4))
    x[30:, 0] *= 1e-30
    assert np.abs(nn.Standardize.fit(x)(x)).max() < 5


@pytest.mark.parametrize(("wild", "columns"), [(12, 4), (25, 1), (25, 4), (45, 1)])
def test_nor_do_wild_values_in_one_feature_or_scattered_over_all(wild, columns):
    x = normal(100, 4)
    x[np.arange(wild), np.arange(wild) % columns] = -999
    assert np.abs(nn.Standardize.fit(x).spread - 1).max() < 0.3


def test_the_outputs_of_narrow_gaussians_are_not_taken_for_outliers():
    x = np.exp(-np.square(3 * (normal(200, 1) - np.linspace(-3, 3, 30))))
    assert np.abs(nn.Standardize.fit(x)(x)).max() < np.sqrt(200)


@pytest.mark.parametrize("value", [0, 0.1])
def test_data_that_is_all_constant_becomes_zero(value):
    x = np.full((7, 2), value)
    np.testing.assert_allclose(nn.Standardize.fit(x)(x), 0, atol=1e-14)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: nn.Dense(3, 2)(np.ones((5, 4))), r"must have shape \(3,\)"),
        (lambda: nn.Dense(0, 2), "inputs must be at least 1"),
        (lambda: nn.Dense(10**7, 10**7), "GiB"),
        (lambda: nn.ReLU()([1, np.nan]), "holds nan"),
        (lambda: nn.Conv2D(1, 2, 3)(np.ones((5, 8, 8))), r"must have shape \(1, 8, 8\)"),
        (lambda: nn.Conv2D(1, 2, 3)(np.ones((1, 0, 8))), "needs a pixel"),
        (lambda: nn.Conv2D(1, 1, 1000)(np.ones((1, 1000, 1000))), "GiB"),
        (lambda: nn.Standardize([0, 0], [1, 0]), "spread must be positive"),
        (lambda: nn.Standardize([0, 0], [1, 1, 1]), "a spread for each"),
        (lambda: nn.Standardize.fit(np.ones(3)), "samples, features"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("layer", [nn.ReLU(), nn.Conv2D(1, 1, 3, rng=0)], ids=repr)
def test_one_entry_that_is_not_finite_is_named_even_where_nothing_passes(layer, bad):
    x, spoilt = -np.ones((1, 2, 40)), np.ones((1, 2, 40))
    spoilt[0, 1, 7] = bad
    for call in (layer, layer.vjp(x)[1]):
        with pytest.raises(ValueError, match=rf"holds {bad} at \[0, 1, 7\]"):
            call(spoilt)


@pytest.mark.parametrize("layer", [nn.ReLU(), nn.Conv2D(2, 2, 3, rng=0)], ids=repr)
def test_the_layout_and_the_type_of_an_array_change_nothing(layer):
    x = np.random.default_rng(0).integers(-9, 9, (4, 3, 2)).T
    (y, pullback), (z, back) = layer.vjp(x), layer.vjp(plain := x.astype(float, order="C"))
    assert y.tolist() == z.tolist() and pullback(x).input.tolist() == back(plain).input.tolist()
