import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pllay_ref.persistence.order import lexsort

LIMITS = np.iinfo(np.int64)


@pytest.mark.parametrize("rows", [0, 1, 24, 25, 1000, 70_000])
@pytest.mark.parametrize("kind", ["wide", "tied", "geometric", "extreme", "ascending"])
def test_equals_numpys_stable_sort(rows, kind):
    random, shape = np.random.default_rng(rows), (rows, 3)
    keys = {
        "wide": random.integers(LIMITS.min, LIMITS.max, shape),
        "tied": random.integers(-1, 2, shape),
        "geometric": 1 << random.integers(0, 63, shape),
        "extreme": random.choice([LIMITS.min, -1, 0, LIMITS.max], shape),
        "ascending": np.sort(random.integers(0, [3, 40, 9], shape), axis=0) * [1, 1, -1],
    }[kind]
    assert_array_equal(lexsort(keys), np.lexsort(keys.T[::-1]))
