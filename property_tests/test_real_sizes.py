"""On input that is large enough to cross the switches by itself, other libraries agree with us.

Bars and critical cells are compared by ranks: see `soak/witnesses.py`.
"""

import numpy as np
import pytest

from pllay_ref.persistence.simplicial.reduction import reduce_columns
from property_tests.soak.case import Size
from property_tests.soak.trials import ANY_SIZE, Trial

# So many seeds take a stage once through its main options, such as one to six axes in T and in V.
SEEDS = {"Cubical": 12, "Rips": 16, "Rips.matrices": 4, "Alpha": 4, "Extended": 4, "loops": 7}


@pytest.mark.parametrize("size", [Size.medium, Size.large], ids=lambda size: size.name)
@pytest.mark.parametrize("stage", ANY_SIZE)
def test_a_stage_agrees_with_its_witness(stage, size):
    for seed in range(16 if size == Size.medium else SEEDS.get(stage, 3)):
        Trial(stage, size, seed, {}).check()


def test_a_reduction_with_more_rows_than_one_tree_of_bits_holds():
    rng, apart = np.random.default_rng(0), 5003
    entries = np.concatenate([rng.permutation(200)[:4] for _ in range(150)])
    spans = np.arange(0, 600, 4), np.arange(4, 604, 4)
    pivots = reduce_columns(*spans, entries, 200)
    assert (pivots > entries.reshape(-1, 4).min(axis=1)).any() and 200 * apart > 3 * 64**3
    spread = reduce_columns(*spans, apart * entries, 200 * apart)
    np.testing.assert_array_equal(spread, np.where(pivots < 0, -1, apart * pivots))
