"""Complexes to test on, and the comparison of a stage with its literal twin."""

import numpy as np
from hypothesis import strategies as st

from pllay_ref.persistence.simplicial.complex import closure

POLICIES = st.sampled_from(["keep", "drop", "max"])

# Six vertices, ten triangles. Its homology over Z/2 differs from that over any other field.
PROJECTIVE_PLANE = closure(
    [tuple(map(int, word)) for word in ["012", "023", "034", "045", "015"]]
    + [tuple(map(int, word)) for word in ["124", "235", "134", "245", "135"]]
)


def random_complex(rng, vertices=8, tops=12, size=4):
    """Up to `tops` simplices and their faces, in any order. Some vertices may be left out."""
    count = rng.integers(1, tops + 1)
    spanning = [rng.permutation(vertices)[: rng.integers(1, size + 1)] for _ in range(count)]
    simplices = closure(spanning)
    shuffled = [simplices[i] for i in rng.permutation(len(simplices))]
    return [tuple(rng.permutation(simplex).tolist()) for simplex in shuffled]


def vertex_count(simplices):
    return max(map(max, simplices)) + 1


def monotone(simplices, values):
    """Each simplex raised to the largest value among its faces."""
    return np.array(
        [
            max(value for face, value in zip(simplices, values, strict=True) if {*face} <= {*s})
            for s in simplices
        ]
    )


@st.composite
def valued_complexes(draw, on):
    """A complex, and values on its `"vertices"` or `"simplices"`, with ties and masks."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    simplices = random_complex(
        rng, tops=draw(st.sampled_from([3, 20])), size=draw(st.integers(2, 5))
    )
    count = vertex_count(simplices) if on == "vertices" else len(simplices)
    levels = draw(st.sampled_from([3, 8, 1000]))
    values = (rng.integers(levels, size=count) - 1) * draw(st.sampled_from([1.0, 1e-320, 1e305]))
    values[rng.random(count) < draw(st.sampled_from([0, 0, 0.1, 0.7]))] = np.inf
    return simplices, values if on == "vertices" else monotone(simplices, values)


def assert_same(diagrams, twin):
    """Equal bars and equal critical cells."""
    assert diagrams.max_dim == len(twin) - 1
    for dim, (intervals, births, deaths) in enumerate(twin):
        np.testing.assert_array_equal(diagrams.intervals(dim), intervals, strict=True)
        np.testing.assert_array_equal(diagrams.critical(dim)[0], births, strict=True)
        np.testing.assert_array_equal(diagrams.critical(dim)[1], deaths, strict=True)
