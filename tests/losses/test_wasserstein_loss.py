import numpy as np
import pytest

from pllay_ref import Cubical, Diagrams, Rips, WassersteinLoss, check_gradient, literal


def random_diagrams(shape, seed, rows=3):
    return Diagrams.from_padded(np.random.default_rng(seed).random((*shape, 2, rows, 2)).cumsum(-1))


def one(*bars):
    return Diagrams.from_intervals([bars])


@pytest.mark.parametrize(("q", "ground"), [(1, np.inf), (2, np.inf), (1, 2), (2.5, 2)])
@pytest.mark.parametrize(("first", "second"), [((), ()), ((3,), ()), ((2, 1), (3,)), ((2,), (2,))])
def test_values_and_gradients(q, ground, first, second):
    pair = random_diagrams(first, 0), random_diagrams(second, 1, rows=2)
    shape = np.broadcast_shapes(first, second)
    a, b = (np.broadcast_to(d.padded(), (*shape, *d.padded().shape[-3:])) for d in pair)
    loss = WassersteinLoss(q, ground=ground)(pair)
    assert loss.shape == shape
    for index in np.ndindex(shape):
        expected = literal.wasserstein_loss(a[index], b[index], q, ground=ground)
        assert loss[index] == pytest.approx(expected, rel=1e-13)
    assert check_gradient(WassersteinLoss(q, ground=ground), pair).norms["input"] > 0


@pytest.mark.parametrize("q", [1, 2, 3])
def test_against_an_empty_target_it_is_total_persistence(q):
    diagrams = random_diagrams((), 0)
    total = (np.diff(diagrams.intervals(1)) ** q).sum()
    loss = WassersteinLoss(q, dims=(1,))((diagrams, Diagrams.from_intervals([[], []])))
    assert loss == pytest.approx(total / 2**q, rel=1e-14)


def test_essential_bars_pair_off_and_cost():
    loss, pullback = WassersteinLoss().vjp((one([0, np.inf], [1, 9]), one([1, 6], [2, np.inf])))
    assert loss == 4 + 9
    np.testing.assert_array_equal(pullback(1).input[0], [[-4, 0], [0, 6]])
    np.testing.assert_array_equal(pullback(1).input[1], [[0, -6], [4, 0]])


def test_a_blank_prediction_is_not_free():
    mask = np.pad(np.ones((3, 3)), 2)
    assert WassersteinLoss()((Cubical(2)(0 * mask), Cubical(2)(-mask))) == 1


def test_a_cavity_counts_by_default():
    hollow = np.pad(np.ones((1, 1, 1)), 1)
    assert WassersteinLoss()((Cubical(3)(0 * hollow), Cubical(3)(hollow))) == 0.25


def test_a_loop_that_outlives_the_threshold_is_not_free():
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    clouds = np.column_stack([np.cos(angles), np.sin(angles)]), np.outer(angles, [1, 0])
    with pytest.raises(ValueError, match=r"1 essential bars in dimension 1.*from_padded"):
        WassersteinLoss()(tuple(map(Rips(threshold=1), clouds)))
    closed = (Diagrams.from_padded(np.minimum(Rips(threshold=1)(x).padded(), 2)) for x in clouds)
    assert WassersteinLoss()(tuple(closed)) > 0.01


def test_kinks():
    stage = WassersteinLoss(q=1, dims=(0,))
    np.testing.assert_array_equal(stage.vjp((one([0, 9]), one([0, 9])))[1](1).input, 0)
    np.testing.assert_array_equal(stage.vjp((one([0, 9]), one([1, 10])))[1](1).input[0], [[-1, 0]])
    euclidean = WassersteinLoss(q=1, ground=2)
    np.testing.assert_array_equal(euclidean.vjp((one([0, 9]), one([0, 9])))[1](1).input, 0)


@pytest.mark.parametrize("shape", [(0,), (2,)])
def test_empty_batches_and_diagrams(shape):
    nothing = random_diagrams(shape, 0, rows=0)
    loss, pullback = WassersteinLoss().vjp((nothing, random_diagrams((), 0, rows=0)))
    np.testing.assert_array_equal(loss, np.zeros(shape), strict=True)
    assert [gradient.shape for gradient in pullback(np.ones(shape)).input] == [(0, 2), (0, 2)]


def test_descent_pulls_a_cloud_to_the_target():
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    points = np.column_stack([np.cos(angles), np.sin(angles)])
    points += np.random.default_rng(0).normal(0, 0.05, points.shape)
    target, losses = Diagrams.from_intervals([[], [[0.8, 2]]]), []
    for _ in range(150):
        diagrams, to_points = Rips().vjp(points)
        loss, to_bars = WassersteinLoss(dims=(1,)).vjp((diagrams, target))
        points -= 0.2 * to_points(to_bars(1).input[0]).input
        losses.append(loss)
    assert losses[-1] < losses[0] / 1000


@pytest.mark.parametrize(
    ("x", "error", "message"),
    [
        (one(), TypeError, "pair"),
        ((random_diagrams((), 0), [[0, 1]]), TypeError, "targets must be Diagrams"),
        ((random_diagrams((), 0), one()), ValueError, "dimension 1 of targets"),
        ((random_diagrams((2,), 0), random_diagrams((3,), 0)), ValueError, "one for each sample"),
        (
            (Diagrams.from_intervals([[[0, 1e200]], []]), random_diagrams((), 0)),
            ValueError,
            "lower q",
        ),
    ],
)
def test_bad_input(x, error, message):
    with pytest.raises(error, match=message):
        WassersteinLoss()(x)


@pytest.mark.parametrize("q", [0.5, np.inf, np.nan])
def test_q_out_of_range(q):
    with pytest.raises(ValueError, match="q must lie in"):
        WassersteinLoss(q)


def test_a_channel_axis_on_one_side_alone_does_not_compare_all_pairs():
    diagrams = Diagrams.from_padded(np.sort(np.random.default_rng(0).random((3, 1, 2, 4, 2))))
    with pytest.raises(ValueError, match="one for each sample"):
        WassersteinLoss()((diagrams, diagrams[:, 0]))
    assert WassersteinLoss()((diagrams, diagrams[None, :, 0])).shape == (3, 3)
