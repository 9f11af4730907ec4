import numpy as np
import pytest

from pllay_ref import check_gradient
from pllay_ref.nn.maxout import Maxout


def test_values_and_gradients():
    random, stage = np.random.default_rng(0), Maxout(3, 4, rng=0)
    stage.params["bias"] = random.normal(size=4)
    x = random.normal(size=(2, 5, 3, 6))
    mixes = np.einsum("fc,abcn->abnf", stage.params["weight"], x) + stage.params["bias"]
    np.testing.assert_allclose(stage(x), mixes.max(axis=-1))
    assert min(check_gradient(stage, x).norms.values()) > 0.1
    assert stage(x[:0]).shape == (0, 5, 6)


def test_the_wrong_number_of_channels():
    with pytest.raises(ValueError, match=r"must have shape \(3, 6\)"):
        Maxout(3, 4)(np.ones((2, 6)))
