"""Diagrams on which the tests of several layers run."""

import numpy as np
from hypothesis import strategies as st

from pllay_ref import Diagrams

_ends = st.integers(-4, 12).map(lambda i: i / 8) | st.integers(-500, 1500).map(lambda i: i / 997)
finite_bars = st.lists(st.tuples(_ends, _ends).map(sorted), max_size=5)
_bars = st.builds(list.__add__, finite_bars, st.lists(_ends.map(lambda b: [b, np.inf]), max_size=2))
_samples = st.lists(_bars, min_size=3, max_size=3).map(Diagrams.from_intervals)
batches = st.lists(_samples, min_size=1, max_size=3).map(Diagrams.stack)
dims = st.sampled_from([(0, 1), (1,), (2, 0)])


def generic(scale=1.0):
    """Three samples with two dimensions, each of six bars, of which one is essential."""
    random = np.random.default_rng(0)
    births = random.random((3, 2, 6))
    deaths = births + random.uniform(0.02, 0.7, births.shape)
    deaths[..., 0] = np.inf
    return Diagrams.from_padded(scale * np.stack([births, deaths], axis=-1))
