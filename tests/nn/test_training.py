import ast
import copy
import threading
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from pllay_ref import (
    Diagrams,
    Flatten,
    Gradients,
    Landscape,
    Parallel,
    PLLay,
    Sequential,
    Stage,
    nn,
)
from pllay_ref.stage import snapshot


class Counting(Stage):
    """A fixed stage that notes the size of each batch."""

    def __init__(self, function=lambda x: x):
        self.function, self.batches = function, []

    def vjp(self, x):
        y = self.function(x)
        self.batches.append(len(y))
        return y, lambda dy: Gradients(dy, {})


def quadrants(count=200):
    x = np.random.default_rng(0).standard_normal((count, 2))
    return x, x[:, 0] * x[:, 1] > 0


def mlp():
    return Sequential(nn.Dense(2, 16, rng=0), nn.ReLU(), nn.Dense(16, 2, rng=1))


def long_and_short_bars(count=150):
    labels = np.arange(count) % 2
    lengths = 0.3 + 0.4 * labels + 0.1 * np.random.default_rng(0).random(count)
    bars = ([[[0.1, 0.1 + length]] * (1 + i % 3)] for i, length in enumerate(lengths))
    return Diagrams.stack(map(Diagrams.from_intervals, bars)), labels


@pytest.mark.parametrize("optimizer", [nn.SGD(0.05), nn.RMSprop(0.01), nn.Adam(0.01)])
@pytest.mark.parametrize("loss", [nn.cross_entropy, nn.hinge])
def test_it_learns(optimizer, loss):
    (x, labels), model = quadrants(400), mlp()
    nn.fit(model, x[:200], labels[:200], optimizer=optimizer, loss=loss, epochs=20)
    assert nn.accuracy(model(x[200:]), labels[200:]) > 0.9


def test_the_seed_decides_everything():
    models = [mlp() for _ in range(3)]
    histories = [nn.fit(m, *quadrants(), epochs=2, rng=i // 2) for i, m in enumerate(models)]
    assert histories[0] == histories[1] != histories[2]
    np.testing.assert_equal(snapshot(models[0]), snapshot(models[1]))


def test_it_stops_early_and_keeps_the_best_parameters():
    (x, labels), model = quadrants(), mlp()
    history = nn.fit(model, x, labels, validation=(x, ~labels), patience=3, optimizer=nn.Adam(0.01))
    assert len(history.loss) == history.best_epoch + 4 < 100
    best = min(history.validation_loss)
    assert nn.cross_entropy(model(x), ~labels)[0] == pytest.approx(best)
    assert best < history.validation_loss[-1]


def test_small_gains_do_not_renew_patience_but_are_kept():
    history = nn.fit(mlp(), *quadrants(), patience=2, min_gain=10)
    assert (len(history.loss), history.best_epoch) == (3, 2)


def test_the_last_epoch_can_be_kept():
    (x, labels), model = quadrants(), mlp()
    history = nn.fit(model, x, labels, validation=(x, ~labels), patience=3, keep="last")
    assert history.best_epoch == len(history.loss) - 1 > np.argmin(history.validation_loss)
    assert nn.cross_entropy(model(x), ~labels)[0] == pytest.approx(history.validation_loss[-1])


def test_training_batches_alone_are_augmented_before_the_fixed_prefix():
    (x, labels), prefix = quadrants(), Counting()
    model = Sequential(prefix, mlp())
    options = {"optimizer": nn.Adam(0.03), "epochs": 8, "batch_size": 60}
    history = nn.fit(model, x, labels, augment=lambda batch, _: batch * [1, -1], **options)
    assert prefix.batches == [20, 1] + [60] * 24
    assert history.loss[-1] < 0.5 < history.validation_loss[-1]


@pytest.mark.parametrize(
    "loss",
    [
        lambda scores, labels: (np.nan, np.zeros_like(scores)),
        lambda scores, labels: (1.0, np.full_like(scores, np.inf)),
        lambda scores, labels: (np.nan if len(labels) == 20 else 1.0, scores),  # in validation
    ],
)
def test_a_loss_that_is_not_finite_is_named(loss):
    with pytest.raises(ValueError, match="the loss gave"):
        nn.fit(mlp(), *quadrants(), loss=loss)


@pytest.mark.parametrize("validation", [0.1, None])
@pytest.mark.parametrize("loss", [nn.cross_entropy, nn.quadratic])
@pytest.mark.parametrize("optimizer", [nn.SGD(1e3), nn.SGD(1e300), nn.Adam(1e4)])
def test_a_rate_that_diverges_is_named(optimizer, loss, validation):
    with pytest.raises(ValueError, match=r"diverged.*rate"):
        nn.fit(mlp(), *quadrants(), loss=loss, optimizer=optimizer, validation=validation, epochs=3)


def test_one_wild_target_is_not_taken_for_divergence():
    x, model = quadrants()[0], nn.Dense(2, 1, rng=0)
    targets = np.where(np.arange(200) == 7, 1e6, x[:, 0])
    options = {"validation": None, "optimizer": nn.SGD(), "epochs": 3}
    history = nn.fit(model, x, targets, loss=nn.squared_error, **options)
    assert history.loss[-1] == pytest.approx(1e12 / 200, rel=0.1)
    assert nn.squared_error(model(x[8:]), targets[8:])[0] > 1e3


def test_blas_has_one_thread_during_training_alone(request):
    def threads():
        return min(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")

    during = []
    request.addfinalizer(threadpool_limits(2).restore_original_limits)
    before = threads()
    nn.fit(mlp(), *quadrants(), epochs=1, on_epoch=lambda _: during.append(threads()))
    assert (during, threads()) == ([1], before)
    # The limit is lifted even if the thread that set it is not the last to finish.
    entered, left = threading.Event(), threading.Event()

    def outlast(history):
        entered.set()
        left.wait(60)

    def start(history):
        other.start()
        entered.wait(60)

    options = {"epochs": 1, "on_epoch": outlast}
    other = threading.Thread(target=nn.fit, args=(mlp(), *quadrants()), kwargs=options)
    nn.fit(mlp(), *quadrants(), epochs=1, on_epoch=start)
    left.set()
    other.join()
    assert threads() == before


@pytest.mark.parametrize("class_weight", ["balanced", {1: 9}, [0.5, 4.5]])
def test_class_weights_move_the_prior(class_weight):
    model, labels = nn.Dense(1, 2, rng=0), np.arange(40) < 4
    options = {"validation": None, "optimizer": nn.SGD(0.3), "batch_size": 40, "epochs": 200}
    history = nn.fit(model, np.zeros((40, 1)), labels, class_weight=class_weight, **options)
    assert np.ptp(model([0])) < 1e-3  # unweighted, the scores would differ by log(9)
    mean_weight = {str: 1, dict: 1.8, list: 0.9}[type(class_weight)]
    assert history.loss[-1] == pytest.approx(mean_weight * np.log(2))


def test_the_squared_error_finds_the_least_squares_line():
    x, model = quadrants()[0], nn.Dense(2, 1, rng=0)
    nn.fit(model, x, x @ [2, -3] + 5, loss=nn.squared_error, optimizer=nn.SGD(), epochs=30)
    np.testing.assert_allclose(
        [*model.params["weight"][:, 0], *model.params["bias"]], [2, -3, 5], 1e-4
    )


def test_an_interruption_keeps_the_best_parameters():
    (x, labels), model, seen = quadrants(), mlp(), []

    def interrupt(history):
        seen.append(snapshot(model))
        if len(seen) == 4:
            assert history.best_epoch == 0
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        nn.fit(model, x, labels, validation=(x, ~labels), optimizer=nn.SGD(), on_epoch=interrupt)
    np.testing.assert_equal(snapshot(model), seen[0])


def test_held_out_samples_are_not_trained_on():
    x, labels = quadrants()
    _, held = nn.hold_out(labels, 0.1, 0)
    other = x.copy()
    other[held] *= 5
    first, second = (nn.fit(mlp(), data, labels, epochs=2, rng=0) for data in (x, other))
    assert first.loss == second.loss
    assert first.validation_loss != second.validation_loss


def test_annealing_follows_half_a_cosine():
    def constant_slope(scores, labels):
        return 0.0, np.ones_like(scores)

    model, options = nn.Dense(1, 1), {"validation": None, "optimizer": nn.SGD(1, momentum=0)}
    nn.fit(model, [[0]], [0], loss=constant_slope, epochs=3, anneal=True, **options)
    assert model.params["bias"] == pytest.approx(-(1 + 0.75 + 0.25))


def nested_model():
    fixed, late = [Counting() for _ in range(4)], Counting()
    inner = Parallel(Sequential(fixed[1], nn.Dense(2, 3, rng=0), late), fixed[2])
    outer = Parallel(Sequential(Sequential(inner), nn.ReLU()), Sequential(fixed[3], mlp()))
    return Sequential(fixed[0], outer, nn.Dense(7, 2, rng=1)), fixed, late


def test_each_fixed_prefix_runs_once_and_in_chunks():
    model, fixed, late = nested_model()
    nn.fit(model, *quadrants(), epochs=3)
    assert [stage.batches for stage in fixed] == [[64, 64, 64, 8]] * 4
    assert sum(late.batches) == 1 + 3 * 200  # one sample is tried before the first epoch


def test_splitting_does_not_change_what_is_learned():
    (x, labels), model = quadrants(), nested_model()[0]
    whole = copy.deepcopy(model)
    nn.fit(model, x, labels, validation=None, epochs=3, batch_size=200, optimizer=nn.SGD())
    step = nn.SGD().start(whole.params)
    for _ in range(3):
        scores, pullback = whole.vjp(x)
        step(pullback(nn.cross_entropy(scores, labels)[1]).params)
    for name, array in whole.params.items():
        np.testing.assert_allclose(model.params[name], array, atol=1e-14)


def test_a_subclass_of_sequential_is_not_taken_apart():
    class Doubled(Sequential):
        def __call__(self, x):
            return 2 * super().__call__(x)

    model = Doubled(Flatten(1), nn.Dense(2, 2))
    assert nn.split(model)[1] is model


def test_the_landscape_inside_a_pllay_is_computed_once(monkeypatch):
    (diagrams, labels), batches, vjp = long_and_short_bars(), [], Landscape.vjp
    layer = PLLay(Landscape(np.linspace(0, 1, 9), 2, dims=(0,)), 4, rng=0, scale=10)
    model = Sequential(layer, nn.Dense(4, 2, rng=0))
    monkeypatch.setattr(Landscape, "vjp", lambda self, x: batches.append(len(x)) or vjp(self, x))
    nn.fit(model, diagrams, labels, epochs=10, optimizer=nn.Adam(0.03))
    assert sum(batches) == 150
    assert layer.params["logits"].any()
    assert nn.accuracy(model(diagrams), labels) == 1


def test_ragged_lists_and_pairs():
    labels = np.arange(100) % 2
    clouds = [np.ones((3 + i % 4, 2)) for i in range(100)]
    weights = [
        np.full(len(cloud), 2.0 * label - 1) for cloud, label in zip(clouds, labels, strict=True)
    ]
    sums = Counting(lambda pair: np.array([w @ c for c, w in zip(*pair, strict=True)]))
    model = Sequential(sums, nn.Dense(2, 2, rng=0))
    nn.fit(model, (clouds, weights), labels, epochs=10, optimizer=nn.SGD())
    assert nn.accuracy(model((clouds, weights)), labels) == 1


@pytest.mark.parametrize("chunk", [1, 7, 15, 30, 64])
def test_chunks_join_to_the_whole(chunk):
    diagrams, labels = long_and_short_bars(30)
    ragged = [np.arange(i) for i in range(30)]
    joined = nn.predict(Sequential(), (diagrams, ragged, labels), chunk)
    np.testing.assert_equal(vars(joined[0]), vars(diagrams))
    np.testing.assert_equal(joined[1:], (ragged, labels))


def test_an_error_in_a_later_chunk_locates_the_sample():
    x = quadrants()[0]
    x[70] = np.nan
    with pytest.raises(ValueError, match=r"from sample 64 as sample 0, x: sample 6 holds nan"):
        nn.predict(mlp(), x)


def test_each_class_is_held_out_alike():
    labels = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [100, 50, 10]))
    kept, held = nn.hold_out(labels, 0.3, 0)
    assert np.bincount(labels[held]).tolist() == [30, 15, 3]
    assert sorted([*kept, *held]) == list(range(160))


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"labels": [0, 1]}, "each with a label"),
        ({"labels": np.arange(200)}, "classes 0 to 1"),
        ({"x": np.empty((0, 2)), "labels": []}, "one or more samples"),
        ({"x": np.ones((1, 2)), "labels": [0]}, "leaves none"),
        ({"x": (np.ones(3), np.ones(4))}, "the same number"),
        ({"x": Diagrams.from_intervals([[]])}, "no batch axis"),
        ({"model": nn.ReLU()}, "no parameters"),
        ({"model": [nn.Dense(2, 2)]}, "must be a Stage"),
        ({"validation": 1}, "validation must lie"),
        ({"optimizer": nn.Adam}, "such as Adam"),
        ({"epochs": 0}, "epochs"),
        ({"keep": "first"}, "keep"),
        ({"loss": nn.squared_error}, r"\(samples, outputs\)"),
        ({"class_weight": "even"}, "balanced"),
        ({"class_weight": [1]}, "each class up to 1"),
        ({"class_weight": {"1": 2}}, "classes are 0 to 1"),
        ({"class_weight": {0: -1}}, "must lie"),
        ({"class_weight": [0, 0]}, "0 for every class"),
        ({"class_weight": "balanced", "labels": np.full(200, 0.5)}, "labels that are classes"),
    ],
)
def test_bad_input(changes, message):
    x, labels = quadrants()
    with pytest.raises((ValueError, TypeError), match=message):
        nn.fit(**{"model": mlp(), "x": x, "labels": labels, **changes})


def test_nn_imports_no_topology():
    outside = {
        node.module
        for path in Path(nn.__file__).parent.glob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom) and node.level == 2
    }
    assert {name for name in outside if name[0] != "_"} == {"compose", "stage"}


def test_the_helpers_name_bad_input():
    with pytest.raises(ValueError, match="one output a sample"):
        nn.predict(np.ravel, np.ones((3, 2)))
    with pytest.raises(TypeError, match="use the whole model"):
        nn.split(Parallel(mlp(), mlp()))[0].vjp(np.ones((3, 2)))
    with pytest.raises(TypeError, match="array of floats"):
        nn.SGD().start({"x": [1.0]})
