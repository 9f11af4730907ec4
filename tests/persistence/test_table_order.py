import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pllay_ref.persistence import table_order as module
from pllay_ref.persistence.bars import BAR
from pllay_ref.persistence.table_order import DIMS, table_order

VALUES = {
    "spread": lambda random, n: random.normal(size=n) * 10.0 ** random.integers(-300, 300, n),
    "last bits": lambda random, n: -1 + random.integers(-n, n + 1, n) * 2.0**-52,
    "tied": lambda random, n: random.choice([-np.inf, -1, -5e-324, 0, 5e-324, 1, np.inf], n),
    "a few ties": lambda random, n: random.integers(-n, n + 1, n) / 7,
}


def draw(rows, kind, samples):
    random, table = np.random.default_rng(rows), np.empty(rows, BAR)
    table["dim"] = np.sort(random.choice(samples, rows)) * DIMS + random.integers(0, 3, rows)
    table["birth"], table["death"] = VALUES[kind](random, rows), VALUES["tied"](random, rows)
    table["birth_cell"], table["death_cell"] = random.choice([-1, 0, 1, 2**62], (2, rows))
    return table, np.lexsort([table[name] for name in BAR.names[::-1]])


@pytest.mark.parametrize("samples", [[7], range(5, 100), [0, 2**54]], ids=str)
@pytest.mark.parametrize("rows", [0, 1, 2, 3, 64, 65, 5000])
@pytest.mark.parametrize("kind", VALUES)
def test_equals_numpys_stable_sort(rows, kind, samples):
    table, expected = draw(rows, kind, samples)
    assert_array_equal(table_order(table, 3), expected)


@pytest.mark.parametrize("bits", [0, 1, 12, 62])
@pytest.mark.parametrize("moves", [0, 2**20])
@pytest.mark.parametrize("kind", VALUES)
def test_insertion_and_the_full_sort_agree(kind, moves, bits):
    table, expected = draw(500, kind, range(3))
    with module._VALUE_BITS.forced(bits), module._MOVES_A_ROW.forced(moves):
        assert_array_equal(table_order(table, 3), expected)
