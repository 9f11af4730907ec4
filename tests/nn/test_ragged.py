import numpy as np
import pytest
from numpy.testing import assert_allclose

from pllay_ref import (
    Each,
    Landscape,
    LowerStar,
    PLLay,
    Rips,
    Sequential,
    check_gradient,
    closure,
    nn,
)

LANDSCAPE = Landscape(np.linspace(0, 2, 9), 2)


@pytest.mark.parametrize(
    ("layer", "shapes"),
    [
        (nn.Dense(2, 3, rng=0), [(8, 2), (9, 2)]),
        (nn.Standardize([1, 2], [3, 4]), [(8, 2), (9, 2)]),
        (nn.Conv2D(1, 2, 3, rng=0), [(1, 5, 6), (1, 8, 4)]),
        (nn.Maxout(2, 3, rng=0), [(2, 5), (2, 7)]),
    ],
)
def test_samples_of_different_sizes_pass_through(layer, shapes):
    random = np.random.default_rng(0)
    x = [random.standard_normal(shape) for shape in shapes]
    for y, sample in zip(layer(x), x, strict=True):
        assert_allclose(y, layer(sample))
    assert min(check_gradient(layer, x).norms.values()) > 0
    x[1].flat[0] = np.nan
    with pytest.raises(ValueError, match="sample 1"):
        layer(x)


def test_a_layer_before_persistence_learns_from_ragged_clouds():
    random = np.random.default_rng(0)
    clouds = [random.random((n, 2)) for n in range(5, 13)]
    model = Sequential(nn.Dense(2, 2, rng=0), Rips(), PLLay(LANDSCAPE, 2, rng=0))
    before = model.params["0.weight"].copy()
    nn.fit(model, clouds, np.arange(8) % 2, validation=None, epochs=1)
    assert (model.params["0.weight"] != before).all()


@pytest.mark.parametrize("holder", ["tensors", "split", "frames"])
def test_tensors_and_data_frames_train_as_arrays_do(holder):
    sizes = [5, 6, 7, 7, 9, 5]
    clouds = np.split(np.random.default_rng(0).random((39, 2)), np.cumsum(sizes)[:-1])
    if holder == "frames":
        held = list(map(pytest.importorskip("pandas").DataFrame, clouds))
    else:
        held = pytest.importorskip("torch").tensor(np.concatenate(clouds)).split(sizes)
        held = list(held) if holder == "tensors" else held
    scores = []
    for x in clouds, held:
        model = Sequential(nn.Dense(2, 2, rng=0), Rips(), PLLay(LANDSCAPE, 2, rng=0))
        nn.fit(model, x, np.arange(6) % 2, validation=(x[:2], [0, 1]), epochs=1)
        scores.append(nn.predict(model, x, chunk=4))
    assert_allclose(*scores)


def test_samples_are_never_shuffled_against_their_complexes():
    stages = Each([LowerStar(closure(edges)) for edges in ([(0, 1), (1, 2)], [(0, 2), (1, 2)])])
    model = Sequential(nn.Dense(3, 3, rng=0), stages, PLLay(LANDSCAPE, 2, rng=0))
    with pytest.raises(ValueError, match="apply Each first"):
        nn.fit(model, np.eye(2, 3), [0, 1], validation=None)


def test_only_different_sizes_make_a_list_ragged():
    mixed = [np.array([1.0, 2.0]), [3.0, 6.0]]
    y = nn.Standardize.fit(mixed)(mixed)
    assert isinstance(y, np.ndarray)
    assert_allclose(y, [[-1, -1], [1, 1]])
    with pytest.raises(ValueError, match=r"np\.concatenate"):
        nn.Standardize.fit([np.ones((2, 2)), np.ones((3, 2))])
