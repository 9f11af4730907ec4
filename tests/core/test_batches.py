"""Ragged batches as other libraries hold them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from pllay_ref import Height, LowerStar, Negate, Rips, Sequential, check_gradient

POINTS = np.random.default_rng(0).random((20, 2))
CLOUDS = np.split(POINTS, [8])


def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize("stage", [Rips(), Sequential(Negate(), Rips())])
@pytest.mark.parametrize(
    "make",
    [
        lambda: [pd.DataFrame(cloud, columns=["x", "y"]) for cloud in CLOUDS],
        lambda: tuple(CLOUDS),
        lambda: [torch().tensor(cloud) for cloud in CLOUDS],
        lambda: torch().tensor(POINTS).split([8, 12]),
    ],
    ids=["data frames", "a tuple", "tensors", "Tensor.split"],
)
def test_they_give_what_a_list_of_arrays_gives(stage, make):
    x = make()
    (ours, pullback), (expected, back) = stage.vjp(x), stage.vjp(CLOUDS)
    assert ours.shape == (2,)
    assert_array_equal(ours.bars, expected.bars)
    dy = np.ones_like(ours.bars)
    assert type(pullback(dy).input) is type(x)
    assert_array_equal(np.vstack(pullback(dy).input), np.vstack(back(dy).input))
    assert check_gradient(stage, x).norms["input"] > 0


def test_a_tuple_of_samples_of_one_size_is_a_batch_too():
    stage = Sequential(Height([1, 2]), LowerStar([(0,), (1,), (0, 1)]))
    assert_array_equal(
        stage((POINTS[:2], POINTS[2:4])).bars, stage(POINTS[:4].reshape(2, 2, 2)).bars
    )


def test_a_tensor_that_needs_a_gradient_is_pointed_to_the_bridge():
    tensor = torch().tensor(POINTS, requires_grad=True)
    for x in tensor, tensor.split([8, 12]), [tensor]:
        with pytest.raises(TypeError, match="StageModule"):
            Rips()(x)
