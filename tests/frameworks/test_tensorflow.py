import numpy as np
import pytest

from pllay_ref import DTM, Cubical, Grid, Landscape, Negate, nn, oracle

tf = pytest.importorskip("tensorflow")

from pllay_ref.frameworks.tensorflow import candidate  # noqa: E402

RNG = np.random.default_rng(0)
STAGE, BARS = Landscape(np.linspace(0.1, 0.9, 7), 2), Cubical(2)(RNG.random((3, 6, 6)))


def landscape(x):
    t, bars = tf.constant(STAGE.t, x.dtype)[:, None], x[..., None, :, :]
    tents = tf.nn.relu(tf.minimum(t - bars[..., 0], bars[..., 1] - t))
    return tf.linalg.matrix_transpose(tf.math.top_k(tents, STAGE.k_max).values)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("wrap", [lambda f: f, tf.function], ids=["eager", "graph"])
def test_a_right_function_passes(wrap, dtype):
    oracle.compare(STAGE, candidate(wrap(landscape)), BARS, dtype).require()


@pytest.mark.parametrize(
    ("function", "check"),
    [
        (lambda x: 2**0.5 * landscape(x), "values"),
        (lambda x: tf.stop_gradient(landscape(x)), "gradient"),
        (lambda x: landscape(x).numpy(), "gradient"),
    ],
)
def test_a_wrong_function_is_a_finding_and_no_crash(function, check):
    assert oracle.compare(STAGE, candidate(function), BARS).findings[0].check == check


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_parameters_gradients_are_checked(dtype):
    stage, x = nn.Dense(3, 2, rng=0), RNG.random((4, 3))
    right = candidate(lambda x, p: x @ p["weight"] + p["bias"], stage.params)
    wrong = candidate(lambda x, p: x @ p["weight"] + tf.stop_gradient(p["bias"]), stage.params)
    oracle.compare(stage, right, x, dtype).require()
    assert oracle.compare(stage, wrong, x, dtype).findings[0].check == "parameters"


def test_pairs_ragged_batches_and_the_sparse_gradient_of_a_gather():
    def mean_distance(x):
        points, weights = x
        return tf.reduce_sum(weights * abs(points[:, 0]))[None] / tf.reduce_sum(weights)

    def negate(x):
        return [tf.gather(a, range(len(a))) - 2 * tf.gather(a, range(len(a))) for a in x]

    dtm, pair = DTM(Grid([(0, 1)], (1,)), m0=1, r=1), (RNG.random((5, 1)), RNG.random(5))
    oracle.compare(dtm, candidate(mean_distance), pair).require()
    oracle.compare(Negate(), candidate(negate), [RNG.random(3), RNG.random(5)]).require()
